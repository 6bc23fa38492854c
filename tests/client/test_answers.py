import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from multiprocessing.pool import ThreadPool

import pytest

from stilltrue_client import (
    AsyncStilltrue,
    ConflictError,
    NoValueError,
    Stilltrue,
    UnavailableError,
    carried,
    untracked,
)
from tests.client.support import PATIENCE, ago, inputs_of


@pytest.fixture(autouse=True)
def facts(client):
    client.batch({"entity": "e", "key": key, "value": 1} for key in "abcdef")


def derive(client, work, key="answer", **options):
    with client.deriving("e", key, **options) as answer:
        if answer.needed:
            answer.value = work()
    return answer


def reader(client):
    return lambda key="a": client.lookup("e", key).value


def test_an_answer_is_returned_while_in_and_recomputed_when_out(client):
    read, runs = reader(client), []

    @client.derived(entity="total")
    def total():
        runs.append(read("a") + read("b"))
        return runs[-1]

    assert [total(), total()] == [2, 2]
    client.write("e", "c", 5)
    client.write("e", "a", 5)
    client.write("e", "a", 1)
    assert total() == 2
    client.write("e", "b", 2)
    assert [total(), total(), runs] == [3, 3, [2, 3]]


def test_a_stale_answer_is_in_and_the_block_shows_its_age(client):
    client.write("e", "old", 1, kind="location", observed_at=ago(hours=3))
    first, second = (derive(client, lambda: (reader(client)("old"), 2)) for _ in range(2))
    assert (first.needed, second.needed, second.fact.state) == (True, False, "stale")
    assert first.value == second.value == [1, 2]


def test_lookups_searches_lists_and_tools_are_inputs_and_nothing_else_is(client):
    read = reader(client)
    client.write("pets", "cat", "Miso")
    tool = client.tool(ttl="1h", entity="e", key="tool")(lambda: read("c"))

    def work():
        client.search("miso")
        next(client.facts(entity="e"))
        client.get("e", "d", at=ago(days=-1))
        client.get("e", "d", at=ago(days=1))
        client.write("log", "last run", 1)
        with untracked():
            read("e")
        return read("b") + tool()

    for key in ("tool ran", "tool was saved"):
        assert derive(client, work, key).fact.is_fresh
        assert inputs_of(client, "e", key) == ["a", "b", "cat", "tool"]


def test_a_nested_answer_is_one_input_and_an_equal_result_stops_a_change(client):
    read = reader(client)
    positive = client.derived(entity="e", key="inner")(lambda: read("a") > 0)
    constant = client.derived(entity="e", key="constant")(lambda: 1)
    derive(client, lambda: positive() and read("b") + constant())
    assert inputs_of(client, "e", "answer") == ["b", "inner"]

    client.write("e", "a", 2)
    assert not client.lookup("e", "answer").is_in
    positive()
    assert client.lookup("e", "answer").is_in


@pytest.mark.parametrize(("read_again", "why"), [(False, "has moved"), (True, "between two reads")])
def test_an_input_that_moves_meanwhile_leaves_the_answer_unsaved(client, read_again, why):
    def work():
        before = reader(client)()
        client.write("e", "a", 2)
        return reader(client)() if read_again else before

    answer = derive(client, work)
    assert (answer.value, answer.fact) == (1 + read_again, None)
    assert why in answer.not_saved
    assert client.get("e", "answer") is None


def test_an_answer_that_read_nothing_is_not_saved(client, caplog):
    assert derive(client, lambda: 42).value == 42
    assert "It read no facts" in caplog.text
    assert client.get("e", "answer") is None


@pytest.mark.parametrize("key", ["missing", "b"])
def test_an_answer_made_without_a_fact_is_not_saved_unless_it_supplies_it(client, key):
    client.refute("e", "b")

    def without():
        client.get("e", key)
        return reader(client)()

    assert key in derive(client, without).not_saved
    assert (
        "which wasn't saved"
        in derive(
            client, lambda: reader(client)() + derive(client, without).value, "outer"
        ).not_saved
    )

    derive(client, lambda: without() + client.write("e", key, 7).value)
    assert inputs_of(client, "e", "answer") == ["a", key]


def test_a_fallback_for_a_failure_is_not_saved(proxied, proxy):
    broken = proxied.tool(ttl="1h", entity="broken")(lambda: 1 / 0)

    def unreachable():
        proxy.faults = [proxy.hangs_up]
        proxied.search("anything")

    for failing in (broken, unreachable):

        def work(failing=failing):
            with suppress(ZeroDivisionError, UnavailableError):
                failing()
            return reader(proxied)()

        assert derive(proxied, work).not_saved
    assert proxied.get("e", "answer") is None


def test_an_exception_or_a_forgotten_value_saves_nothing(client):
    with pytest.raises(ZeroDivisionError):
        derive(client, lambda: reader(client)() / 0)
    with client.deriving("e", "answer") as answer:
        reader(client)()
    with pytest.raises(NoValueError):
        _ = answer.value
    assert client.get("e", "answer") is None


def test_an_address_that_holds_a_fact_is_refused(client):
    client.retract("e", "b")
    with pytest.raises(ConflictError, match="holds a fact"):
        derive(client, reader(client), "b")


def test_a_subjects_answer_rests_on_shared_facts_but_not_the_reverse(client, space):
    ana = Stilltrue(space.url, space.new_token(subject="ana"))
    ana.write("e", "a", 10)

    def work():
        return ana.lookup("e", "a").value + ana.lookup("e", "a", subject="").value

    assert derive(ana, work).fact.subject == "ana"
    assert not derive(client, work, subject="ana").needed
    assert "rests only on its own subject" in derive(client, work).not_saved
    client.write("e", "a", 2)
    assert derive(ana, work).value == 12


def test_more_than_a_thousand_inputs_all_count(client):
    client.batch({"entity": "row", "key": str(n), "value": 1} for n in range(2001))

    def work():
        return sum(fact.value for fact in client.facts(entity="row", page_size=500))

    assert derive(client, work, subject="ana").fact.value == 2001
    assert not derive(client, work, subject="ana").needed
    client.write("row", "2000", 2)
    assert client.lookup("e", "answer", subject="ana").because[0].key == "2000"
    assert derive(client, work, subject="ana").fact.value == 2002


def test_reads_on_threads_count(client):
    read = reader(client)
    with ThreadPoolExecutor(1) as older, ThreadPool(1) as foreign:
        older.submit(read).result()

        def work():
            thread = threading.Thread(target=lambda: older.submit(read, "b").result())
            thread.start()
            thread.join()
            with ThreadPoolExecutor(2) as newer:
                return sum(newer.map(read, "cd")) + foreign.apply(carried(read), ["e"])

        derive(client, work)
    assert inputs_of(client, "e", "answer") == ["b", "c", "d", "e"]


def test_concurrent_blocks_that_share_a_worker_keep_their_reads_apart(client):
    read, together = reader(client), threading.Barrier(3, timeout=PATIENCE)
    with ThreadPoolExecutor(1) as shared, ThreadPoolExecutor(2) as callers:

        def work(keys):
            shared.submit(read, keys[0]).result()
            together.wait()
            together.wait()
            return read(keys[1])

        done = callers.map(lambda keys: derive(client, lambda: work(keys), keys), ["ab", "cd"])
        together.wait()
        shared.submit(read, "e").result()
        read("f")
        together.wait()
        assert [answer.value for answer in done] == [1, 1]
    assert [inputs_of(client, "e", keys) for keys in ("ab", "cd")] == [["a", "b"], ["c", "d"]]


def test_concurrent_async_blocks_keep_their_tasks_and_threads_apart(client, space):
    store, together = AsyncStilltrue(space.url, space.token), asyncio.Barrier(2)

    async def block(keys):
        async with store.deriving("e", keys) as answer:
            await together.wait()
            await asyncio.gather(
                asyncio.create_task(store.lookup("e", keys[0])),
                asyncio.to_thread(client.lookup, "e", keys[1]),
                asyncio.get_running_loop().run_in_executor(None, client.lookup, "e", keys[2]),
            )
            await together.wait()
            answer.value = keys

    async def main():
        async with store:
            await asyncio.gather(block("abc"), block("def"))

    asyncio.run(main())
    assert ["".join(inputs_of(client, "e", keys)) for keys in ("abc", "def")] == ["abc", "def"]
