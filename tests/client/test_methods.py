import asyncio
import pickle
from datetime import timedelta

import pytest

from stilltrue_client import (
    AsyncStilltrue,
    ConflictError,
    Fact,
    ForbiddenError,
    InvalidError,
    NotFoundError,
    NoValueError,
    Stilltrue,
    StilltrueError,
    TooLargeError,
    UnauthorizedError,
)
from tests.client.support import ago


def test_both_clients_have_the_same_methods():
    def public(client_class):
        return {name for name in dir(client_class) if not name.startswith("_")}

    assert public(Stilltrue) == public(AsyncStilltrue)


def test_the_url_and_token_come_from_the_environment_or_are_asked_for(space, monkeypatch):
    monkeypatch.delenv("STILLTRUE_URL", raising=False)
    monkeypatch.delenv("STILLTRUE_TOKEN", raising=False)
    with pytest.raises(StilltrueError, match="STILLTRUE_URL"):
        Stilltrue()
    monkeypatch.setenv("STILLTRUE_URL", space.url + "/")
    with pytest.raises(StilltrueError, match="STILLTRUE_TOKEN"):
        Stilltrue()
    monkeypatch.setenv("STILLTRUE_TOKEN", space.token + "\n")
    assert Stilltrue().whoami().scope == "admin"


def test_a_sentence_is_remembered_replaced_and_found(either):
    old = either.remember("We use npm")
    either.remember("We use pnpm", replaces=old)
    assert [fact.value for fact in either.search("use")] == ["We use pnpm"]


@pytest.mark.parametrize("value", [None, False, "8", 10**40 + 1, 0.1, {"é": [1, None]}])
def test_values_and_odd_addresses_come_back_exactly(client, value):
    client.write("a/b?c=d&e #+%", "😀 k", value)
    found = client.lookup("a/b?c=d&e #+%", "😀 k").value
    assert (found, type(found)) == (value, type(value))


def test_an_out_fact_is_never_taken_for_a_stored_null(either):
    assert either.write("e", "absent", None).value is None
    either.write("e", "old", 5, ttl=timedelta(hours=1), observed_at=ago(hours=2))
    out = either.lookup("e", "old")

    assert (out.is_in, out.has_value, out.value_or("nothing")) == (False, False, "nothing")
    with pytest.raises(NoValueError, match="no current value: it expired"):
        getattr(out, "value", None)
    assert "value" not in out.model_dump()
    assert not Fact.model_validate_json(out.model_dump_json()).has_value
    assert either.lookup("e", "old", last_known=True).value == 5
    assert either.lookup("e", "old", at=ago(minutes=90)).value == 5


def test_a_stale_fact_is_in_and_says_so(either):
    fact = either.write("e", "k", 1, kind="location", observed_at=ago(hours=3))
    assert (fact.is_in, fact.is_fresh) == (True, False)
    assert "STALE" in str(fact)


def test_each_action_has_its_effect(either):
    either.write("e", "k", 1)
    assert either.confirm("e", "k", note="looked").stamp.n == 2
    assert either.retract("e", "k").because[0].reason == "retracted"
    assert either.restore("e", "k").is_in
    assert either.pin("e", "k", valid_until=ago(days=-1)).expires_at > ago(days=0)
    assert not either.unpin("e", "k").pinned
    assert either.refute("e", "k").because[0].reason == "refuted"
    types = [each.type for each in either.history("e", "k", page_size=2)]
    assert types == ["refute", "unpin", "pin", "restore", "retract", "confirm", "value"]


def test_a_lookup_can_wait_for_the_recheck(either, space, proxy):
    proxy.says({"price": 7})
    checker = {"type": "http", "url": proxy.url, "select": "$.price"}
    space.admin.call("PUT", "checkers/shop", body=checker)
    either.write("e", "k", 1, kind="location", observed_at=ago(hours=3), check={"checker": "shop"})
    assert either.lookup("e", "k", wait=20).value == 7
    assert either.recheck("e", "k").value == 7


def test_an_answer_is_bound_to_the_facts_as_they_were_read(either):
    rate = either.write("e", "rate", 310)
    either.write("e", "fee", 5)
    either.answer("e", "quote", 625, [rate, {"entity": "e", "key": "fee"}])
    either.write("e", "rate", 320)

    edges = either.tree("e", "quote").nodes[0].inputs
    assert [(edge.key, edge.changed) for edge in edges] == [("rate", True), ("fee", False)]
    with pytest.raises(ConflictError, match="has moved since it was read"):
        either.answer("e", "quote", 625, [rate])


def test_batches_and_paging(either):
    writes = [{"entity": "e", "key": f"k{n}", "value": n, "ttl": timedelta(1)} for n in range(7)]
    assert either.batch(iter([*writes, {"text": "A note"}])).written == 8

    first = either.page(entity="e", limit=5)
    rest = either.page(entity="e", cursor=first.next)
    assert [fact.value for fact in first.items + rest.items] == list(range(7))
    assert rest.next is None
    assert [fact.value for fact in either.facts(entity="e", page_size=2)] == list(range(7))
    assert len(either.search("e", limit=3)) == 3


def test_a_proposal_is_visible(either, connect, space):
    either.write("rules", "tone", "formal", kind="instruction")
    agent = connect(token=space.new_token())
    saved = agent.write("rules", "tone", "rude")
    assert (saved.value, saved.proposal.reason) == ("formal", "pinned")
    assert agent.batch([{"entity": "rules", "key": "tone", "value": "rude"}]).proposed == 1
    assert agent.write("e", "k", 1).proposal is None


def test_refusals_are_typed_and_keep_the_servers_words(either, connect, space):
    with pytest.raises(NotFoundError, match="holds nothing at entity 'e'"):
        either.lookup("e", "k")
    assert either.get("e", "k") is None
    with pytest.raises(UnauthorizedError):
        connect(token="wrong").whoami()
    with pytest.raises(ForbiddenError):
        connect(token=space.new_token(subject="ana")).get("e", "k", subject="ben")
    with pytest.raises(InvalidError, match="no zone"):
        either.write("e", "k", 1, observed_at=ago(days=1).replace(tzinfo=None))
    with pytest.raises(InvalidError, match=r"The nearest: shipping\.rate") as refusal:
        either.write("e", "k", 1, kind="shiping.rate")
    copy = pickle.loads(pickle.dumps(refusal.value))
    assert (copy.status, copy.causes[0].field) == (422, "kind")


def test_an_oversized_request_is_refused_as_such(either):
    with pytest.raises(TooLargeError, match="16 MiB"):
        either.batch({"text": "x" * 200_000} for _ in range(90))


def test_an_async_client_outlives_its_first_event_loop(space):
    client = AsyncStilltrue(space.url, space.token, retries=0)
    asyncio.run(client.write("e", "k", 1))
    assert asyncio.run(client.lookup("e", "k")).value == 1


def test_the_blocking_client_works_inside_an_event_loop(client):
    async def main():
        client.write("e", "k", 1)
        return [fact.value for fact in client.facts()]

    assert asyncio.run(main()) == [1]
