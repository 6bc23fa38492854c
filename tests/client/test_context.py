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
