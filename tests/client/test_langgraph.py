import asyncio
from typing import TypedDict

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.config import get_store
from langgraph.graph import START, StateGraph
from langgraph.store.base import GetOp, PutOp
from langgraph.store.memory import InMemoryStore

from stilltrue_client import Stilltrue
from stilltrue_client.langgraph import StilltrueStore
from tests.client.support import ago, inputs_of

NAMESPACES = [
    *[("acme",), ("acme", "ana"), ("acme", "ana", "notes"), ("acme", "ben", "notes")],
    *[("acme-corp",), ("ACME", "ana"), ("acme/ana",), ("acme%2Fana",), ("acme", "/"), ("%",)],
    *[("a_me",), ("acme ",), ("日本", "😀 ?&#+\\\n"), ("*", "notes")],
]
FILTERS = [
    *[{"n": 1}, {"n": "1"}, {"n": {"$gt": 0, "$lte": 1}}, {"n": {"$gte": 2}}, {"n": {"$lt": 1}}],
    *[{"n": {"$ne": 1}}, {"n": {"$eq": 2}, "tags": ["t", 2]}, {"tags": ["t"]}, {"absent": None}],
    *[{"deep": {"odd": True}}, {"deep": {"n": {"$gt": 1}}}, {"n": {"odd": True}}],
]


@pytest.fixture
def memory(client):
    return StilltrueStore(client)


@pytest.fixture
def both(memory):
    stores = memory, InMemoryStore()
    for store in stores:
        for namespace in NAMESPACES:
            for n in range(3):
                value = {"n": n, "tags": ["t", n], "deep": {"odd": n == 1, "n": n}}
                store.put(namespace, f"k{n}", value)
    return stores


def plain(items):
    return [item and (item.namespace, item.key, item.value) for item in items]


def test_gets_and_searches_agree_with_langgraphs_own_store(both):
    ours, theirs = both
    for namespace in [*NAMESPACES, (), ("acm",), ("acme", "an"), ("_",)]:
        assert plain([ours.get(namespace, "k1")]) == plain([theirs.get(namespace, "k1")])
        assert plain(ours.search(namespace, limit=99)) == plain(theirs.search(namespace, limit=99))
    windows = [{"limit": 0}, {"offset": 4, "limit": 3}, {"offset": 11}, {"offset": 50}]
    for options in [*windows, *({"filter": each, "offset": 1} for each in FILTERS)]:
        assert plain(ours.search(("acme",), **options)) == plain(
            theirs.search(("acme",), **options)
        )


def test_namespaces_agree_with_langgraphs_own_store(both):
    ours, theirs = both
    for options in [
        *[{}, {"max_depth": 1}, {"offset": 2, "limit": 3}, {"prefix": ("acme",)}],
        *[{"prefix": ("acm",)}, {"prefix": ("*", "ana")}, {"suffix": ("notes",)}],
        {"prefix": ("acme", "*"), "suffix": ("*", "notes"), "max_depth": 2},
    ]:
        assert ours.list_namespaces(**options) == theirs.list_namespaces(**options)


def test_deletes_and_batches_agree_with_langgraphs_own_store(memory):
    def story(store):
        store.delete(("n",), "never there")
        for value in ({"v": 1}, None, None, {"v": 1}, None, {"v": 2}, {"v": 1}, {}):
            store.batch([PutOp(("n",), "k", value)])
            yield plain([store.get(("n",), "k"), *store.search(("n",))])
        ops = [PutOp(("n",), "k", None), GetOp(("n",), "k"), PutOp(("n",), "k", {"v": 3})]
        yield plain([*store.batch(ops), store.get(("n",), "k")])

    assert list(story(memory)) == list(story(InMemoryStore()))


def test_a_namespace_is_an_entity_and_other_facts_are_items_too(memory, client):
    memory.put(("a/b", "100%"), "k", {"v": 1})
    assert client.lookup("a%2Fb/100%25", "k").value == {"v": 1}
    client.remember("We use pnpm")
    assert memory.search(("notes",))[0].value == {"value": "We use pnpm"}


def test_a_query_puts_its_matches_first(memory):
    for key, text in {"a": "window seats", "b": "green tea", "c": "no peanuts"}.items():
        memory.put(("ana",), key, {"text": text})
    memory.put(("ben",), "d", {"text": "tea"})

    found = memory.search(("ana",), query="tea")
    assert [(item.key, item.score) for item in found][:1] == [("b", 1)]
    assert sorted(item.key for item in found) == ["a", "b", "c"]
    for query in ("?!", "tea\0", "many words " * 500):
        assert len(memory.search(("ana",), query=query)) == 3


def test_an_ordering_passes_over_items_without_the_field(memory):
    memory.put(("n",), "undated", {})
    memory.put(("n",), "dated", {"on": "2026-03-01"})
    assert [item.key for item in memory.search((), filter={"on": {"$gt": "2026-01"}})] == ["dated"]
    with pytest.raises(ValueError, match=r"no operator \$like"):
        memory.search((), filter={"on": {"$like": "2026"}})


def test_what_has_expired_is_never_returned_and_a_ttl_belongs_to_one_put(memory, client):
    memory.put(("n",), "k", {"v": 1}, ttl=0)
    assert (memory.get(("n",), "k"), memory.search(()), memory.list_namespaces()) == (None, [], [])
    memory.put(("n",), "k", {"v": 1})
    assert client.lookup("n", "k").expires_at is None

    StilltrueStore(client, ttl={"default_ttl": 1.5}).put(("n",), "k", {"v": 1})
    fact = client.lookup("n", "k")
    assert (fact.expires_at - fact.checked_at).total_seconds() == 90


def test_staleness_shows_and_reading_renews_nothing(memory, client):
    saved = client.write("n", "k", {"at": "Porto"}, kind="location", observed_at=ago(hours=3))
    for item in (memory.get(("n",), "k", refresh_ttl=True), *memory.search(("n",))):
        assert (item.state, item.updated_at) == ("stale", saved.checked_at)
        assert "STALE" in item.sentence
        assert "state='stale'" in repr(item)
    assert client.lookup("n", "k").expires_at == saved.expires_at


def test_a_subjects_store_has_only_its_own_items(memory, client, space):
    memory.put(("n",), "k", {"whose": "shared"})
    StilltrueStore(client, subject="ana").put(("n",), "k", {"whose": "ana"})
    bound = StilltrueStore(Stilltrue(space.url, space.new_token(subject="ana")))
    assert [item.value["whose"] for item in bound.search(()) + memory.search(())] == [
        "ana",
        "shared",
    ]


def test_a_put_that_waits_for_an_operator_is_logged(client, space, caplog):
    client.write("rules", "tone", {"be": "formal"}, kind="instruction")
    agent = StilltrueStore(Stilltrue(space.url, space.new_token()))
    agent.put(("rules",), "tone", {"be": "rude"})
    assert agent.get(("rules",), "tone").value == {"be": "formal"}
    assert "This fact is pinned" in caplog.text


class Visit(TypedDict):
    item: object


def test_an_async_graph_keeps_memories_across_threads_and_items_in_checkpoints(memory):
    async def visit(state):
        item = await get_store().aget(("visits",), "count")
        await get_store().aput(("visits",), "count", {"n": item.value["n"] + 1 if item else 1})
        return {"item": item}

    builder = StateGraph(Visit).add_node(visit).add_edge(START, "visit")
    graph = builder.compile(store=memory, checkpointer=InMemorySaver())
    for thread in "abc":
        config = {"configurable": {"thread_id": thread}}
        asyncio.run(graph.ainvoke({"item": None}, config))

    item = graph.get_state(config).values["item"]
    assert (item.namespace, item.value, item.state) == (("visits",), {"n": 2}, "fresh")


def test_what_a_graph_was_given_is_an_answers_input(memory, client):
    for key in "abc":
        memory.put(("n",), key, {"key": key})
    builder = StateGraph(Visit)
    builder.add_node("one", lambda _: {"item": get_store().get(("n",), "a").value})
    builder.add_node("two", lambda _: get_store().search(("n",), filter={"key": "c"}) and None)
    graph = builder.add_edge(START, "one").add_edge(START, "two").compile(store=memory)

    with client.deriving("e", "answer") as answer:
        answer.value = graph.invoke({"item": None})
    assert inputs_of(client, "e", "answer") == ["a", "c"]
