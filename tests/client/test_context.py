from tests.client.support import ago, inputs_of


def test_a_context_keeps_what_is_out_apart(either):
    either.write("ana", "allergy", "peanuts")
    either.write("ana", "city", "Porto", kind="location", observed_at=ago(days=1))
    context = either.context("ana", 500, timezone="Europe/Lisbon", weights={"freshness": 2})

    assert "peanuts" in context.text
    assert [fact.key for fact in context.items] == ["allergy"]
    assert [(fact.key, fact.has_value) for fact in context.refetch] == [("city", False)]
    assert (0 < context.tokens <= 500, context.over_budget) == (True, False)


def test_what_a_context_packs_is_an_answers_input(client):
    client.write("ana", "allergy", "peanuts")
    with client.deriving("menu", "tonight") as answer:
        answer.value = "peanuts" in client.context("allergy", 500).text
    assert inputs_of(client, "menu", "tonight") == ["allergy"]


def test_an_answer_on_a_context_that_lacked_a_value_is_not_saved(client):
    def ask(refetching=None):
        with client.deriving("team", "when is the meeting") as answer:
            if answer.needed:
                answer.value = client.context("team meeting", 500).text
                if refetching:
                    client.write("team", "meeting", refetching)
        return answer

    client.write("team", "name", "ops")
    client.write("team", "room", "withdrawn")
    client.retract("team", "room")
    client.write("team", "meeting", "10:00", kind="calendar", observed_at=ago(days=1))
    assert "team meeting" in ask().not_saved

    assert ask(refetching="11:00").fact
    assert inputs_of(client, "team", "when is the meeting") == ["meeting", "name"]

    # Now the answer is out, and so is among what its own context lacks.
    client.write("team", "meeting", "12:00")
    assert "12:00" in ask().fact.value
