import asyncio
import inspect
import itertools
import runpy
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import TYPE_CHECKING, Any, TypedDict
from urllib.parse import urlsplit

import pytest
import time_machine
from pydantic import BaseModel, Field, SecretStr

from stilltrue_client import AsyncStilltrue, InvalidError, Stilltrue, UnavailableError, address_of
from tests.client.support import PATIENCE, ago, kept


class Rate(BaseModel):
    amount: Decimal = Field(alias="Amount")
    until: date


@dataclass
class Account:
    password: str


def counter(client, **options):
    """A tool whose result is the number of its call."""
    calls = itertools.count(1)

    @client.tool(**{"ttl": "1h", "entity": "counter"} | options)
    def tool(what=None):
        return next(calls)

    return tool


def test_a_result_is_returned_while_fresh_and_fetched_again_when_not(client):
    tool = counter(client, kind="location", ttl=None)
    for what, hours in {"fresh": 1, "stale": 3, "expired": 13}.items():
        place = address_of(tool, what)
        client.write(place.entity, place.key, "old", kind="location", observed_at=ago(hours=hours))

    assert [tool(what) for what in ["fresh", "stale", "expired"] * 2] == ["old", 1, 2] * 2
    client.refute(place.entity, place.key)
    assert tool("expired") == 3


def test_a_ttl_ends_a_result(client):
    tool = counter(client, ttl="1us")
    assert [tool(), tool()] == [1, 2]


def test_one_call_has_one_address_however_it_is_spelt(client):
    @client.tool(ttl="1h", entity="weather", ignore=["session"])
    def weather(city, units="metric", *, session=None, **more): ...

    spellings = {
        address_of(weather, "Oslo", a=1, b={2, 3}),
        address_of(weather, "Oslo", "metric", b={3, 2}, a=1, session=object()),
        address_of(weather, units="metric", city="Oslo", a=1, b={2, 3}),
    }
    assert [(each.entity, each.key) for each in spellings] == [
        ("weather", "city='Oslo', units='metric', more={'a': 1, 'b': set(2, 3)}")
    ]


def test_different_arguments_never_share_a_result(client):
    tool = counter(client)
    arguments = [
        *(1, "1", True, None, "None", b"1", Decimal(1), {1: 1}, {"1": 1}, [1], {1}),
        *("2026-03-01", date(2026, 3, 1), "\u00e9", "e\u0301", "\0", "\ud800", float("nan")),
        *("x" * 5000, "x" * 5000 + "y", Account("a"), Account("b"), Account, Rate),
        *(Rate(Amount=amount, until=date.min) for amount in (1, 2)),
    ]
    expected = list(range(1, len(arguments) + 1))
    assert [tool(each) for each in arguments * 2] == expected * 2
    assert "hunter2" not in address_of(tool, Account("hunter2")).key


@pytest.mark.parametrize("argument", [object(), SecretStr("a"), iter([1])])
def test_an_argument_with_no_identity_is_refused_with_the_remedy(client, argument):
    with pytest.raises(TypeError, match=r"pass ignore=\['what'\]"):
        counter(client)(argument)


def test_methods_keep_their_instances_apart(client):
    class Shop:
        def __init__(self, name):
            self.name = name

        @client.tool(ttl="1h", key=lambda self, item: f"{self.name} {item}")
        def price(self, item):
            return f"{item} at {self.name}"

    assert [Shop(name).price(item="tea") for name in "ab"] == ["tea at a", "tea at b"]
    assert kept(client, Shop("b").price, "tea").value == "tea at b"


def test_a_subject_can_come_from_the_arguments(client):
    tool = counter(client, subject=lambda what: what, key="plan")
    assert [tool("ana"), tool("ben"), tool("ana")] == [1, 2, 1]
    assert list(client.facts()) == []
    with pytest.raises(TypeError, match="are text, not None"):
        tool(None)


def test_a_result_made_from_a_subjects_facts_is_saved_only_for_them(client, space, caplog):
    client.write("me", "diet", "vegan", subject="ana")

    def diet():
        return client.lookup("me", "diet", subject="ana").value

    shared = client.tool(ttl="1h", entity="shared")(diet)
    around = client.tool(ttl="1h", entity="around")(lambda: shared())
    theirs = client.tool(ttl="1h", entity="theirs", subject="ben")(diet)
    assert [around(), theirs()] == ["vegan"] * 2
    assert list(client.facts(subject="ben")) == []
    assert "It read a fact of subject 'ana'" in caplog.text

    with Stilltrue(space.url, space.new_token(subject="ana")) as bound:
        bound.tool(ttl="1h", entity="bound")(diet)()
    client.tool(ttl="1h", entity="named", subject="ana")(diet)()
    assert [fact.entity for fact in client.facts(subject="ana")] == ["me", "bound", "named"]


def test_two_scripts_do_not_share_a_tool_of_one_name(client, tmp_path):
    def search_of(script):
        (tmp_path / script).write_text(f"def search(query): return {script!r}")
        names = runpy.run_path(str(tmp_path / script), run_name="__main__")
        return client.tool(ttl="1h")(names["search"])

    flights, hotels = search_of("flights.py"), search_of("hotels.py")
    assert [flights("Oslo"), hotels("Oslo")] == ["flights.py", "hotels.py"]
    assert address_of(hotels, "Oslo").entity == "tool:hotels.search"


def test_none_is_a_result_and_an_exception_is_not(client):
    outcomes = [None, KeyError("no")]

    @client.tool(ttl="1h", entity="e")
    def find():
        if outcome := outcomes.pop():
            raise outcome

    with pytest.raises(KeyError):
        find()
    assert kept(client, find) is None
    assert [find(), find()] == [None, None]


@pytest.mark.parametrize(
    ("annotation", "result", "returned"),
    [
        (list[Rate], [Rate(Amount="1.10", until=date.min)], None),
        ("Account | None", Account("a"), None),
        (tuple[datetime, set[int]], (datetime(2026, 3, 1, tzinfo=UTC), {1}), None),
        (dict[int, bytes], {1: b"a"}, None),
        (inspect.Signature.empty, {"a": (2, 3)}, {"a": [2, 3]}),
        ("NotImportedAtRunTime", [1], None),
    ],
)
def test_a_saved_result_has_the_shape_of_a_new_one(client, annotation, result, returned):
    results = [result]

    def fetch():
        return results.pop()

    if annotation is not inspect.Signature.empty:
        fetch.__annotations__["return"] = annotation
    tool = client.tool(ttl="1h", entity="e")(fetch)
    assert [tool(), tool()] == [returned or result] * 2


def test_a_tool_may_name_types_that_only_a_type_checker_imports(client):
    if TYPE_CHECKING:
        from collections.abc import Sequence

    days, counts = [date.max], [[1]]

    @client.tool(ttl="1h", entity="dated")
    def latest(_among: Sequence[str]) -> date:
        return days.pop()

    @client.tool(ttl="1h", entity="plain")
    def listed() -> Sequence[int]:
        return counts.pop()

    assert [latest([]), latest([])] == [date.max] * 2
    assert [listed(), listed()] == [[1]] * 2


@pytest.mark.parametrize(
    "result",
    [object(), Account("a"), {"on": date.min}, [float("inf")], iter([1]), "x" * 300_000, "\0"],
    ids=range(7),
)
def test_a_result_that_cannot_be_saved_still_reaches_the_caller(client, result, caplog):
    tool = client.tool(ttl="1h", entity="odd")(lambda: result)
    assert tool() == result
    assert kept(client, tool) is None
    assert "odd () wasn't saved" in caplog.text


class Priced(TypedDict):
    price: int


@pytest.mark.parametrize(
    ("annotation", "result"),
    [(dict, {1: "a"}), (Priced, {"price": 1, "unit": "kg"}), (Any, urlsplit("http://host"))],
)
def test_a_result_is_never_altered_to_fit_json(client, annotation, result):
    @client.tool(ttl="1h", entity="e")
    def tool() -> annotation:
        return result

    assert tool() is result
    assert kept(client, tool) is None


def test_a_result_saved_with_another_type_is_fetched_again(client):
    @client.tool(ttl="1h", entity="e", key="k")
    def tool() -> Account:
        return Account("a")

    client.write("e", "k", "from an older release")
    assert tool() == Account("a")


def test_a_slow_call_is_dated_to_its_start_and_displaces_nothing_newer(client):
    @client.tool(ttl="1h", entity="e", key="k")
    def slow():
        client.write("e", "k", "newer")
        return "older"

    assert slow() == "older"
    assert [each.value for each in client.history("e", "k")] == ["newer", "older"]


def test_a_clock_that_is_behind_does_not_age_results(client):
    tool = counter(client)
    with time_machine.travel(ago(days=1)):
        assert [tool(), tool()] == [1, 1]


def test_identical_calls_on_threads_run_once_and_others_run_beside_them(client):
    calls, both_running = [], threading.Barrier(2, timeout=PATIENCE)

    @client.tool(ttl="1h", entity="e")
    def tool(what):
        calls.append(what)
        both_running.wait()
        return [what]

    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(tool, "ab" * 4))
    assert (results, sorted(calls)) == ([["a"], ["b"]] * 4, ["a", "b"])
    assert results[0] is not results[2]


@pytest.mark.parametrize("client_class", [Stilltrue, AsyncStilltrue])
def test_identical_async_calls_run_once_and_survive_cancellation(space, client_class):
    calls, started = [], asyncio.Event()

    @client_class(space.url, space.token).tool(ttl="1h", entity="e")
    async def tool(what):
        calls.append(what)
        if what == "stuck" and not started.is_set():
            started.set()
            await asyncio.Future()
        return what

    async def main():
        assert await asyncio.gather(*(tool("a") for _ in range(8))) == ["a"] * 8
        first, second, third = (asyncio.create_task(tool("stuck")) for _ in range(3))
        await started.wait()
        second.cancel()
        first.cancel()
        return await asyncio.wait_for(third, PATIENCE)

    assert inspect.iscoroutinefunction(tool)
    assert (asyncio.run(main()), calls) == ("stuck", ["a", "stuck", "stuck"])


def test_a_tool_may_call_itself_with_the_same_key(client):
    @client.tool(ttl="1h", entity="e", ignore=["attempt"])
    def tool(attempt=1):
        return attempt if attempt == 3 else tool(attempt + 1)

    assert tool() == 3


def test_a_tool_works_without_the_store_unless_told_not_to(proxied, proxy, caplog):
    tool = counter(proxied)
    proxy.faults = [proxy.hangs_up, proxy.passes_on, proxy.refuses(503)]
    assert [tool(), tool(), tool(), tool()] == [1, 2, 3, 3]
    assert caplog.text.count("wasn't saved") == 2

    proxy.faults = [proxy.hangs_up]
    with pytest.raises(UnavailableError):
        counter(proxied, require_store=True)()


def test_after_an_outage_tools_do_not_wait_for_the_store_again(space, proxy):
    client = Stilltrue(proxy.url, space.token, retries=0, outage_pause=3600)
    tool, proxy.faults = counter(client), [proxy.hangs_up]
    assert ([tool(), tool(), tool()], len(proxy.paths)) == ([1, 2, 3], 1)
    client.whoami()
    assert [tool(), tool()] == [4, 4]


def test_mistakes_are_refused_and_not_merely_logged(client, space):
    with pytest.raises(InvalidError, match="no kind 'locaton'"):
        counter(client, kind="locaton")()
    for options, words in [
        ({"ttl": None}, "give a kind"),
        ({"subjet": "ana"}, "no option 'subjet'"),
        ({"ignore": ["wat"]}, "no parameter 'wat'"),
    ]:
        with pytest.raises(TypeError, match=words):
            counter(client, **options)
    with pytest.raises(TypeError, match="no name of its own"):
        client.tool(ttl="1h")(lambda: 1)
    with pytest.raises(TypeError, match="uses calls, which a key"):
        counter(client, entity=None)
    with pytest.raises(TypeError, match="uses its instance"):
        client.tool(ttl="1h")(space.new_token)
    with pytest.raises(TypeError, match="generator"):
        client.tool(ttl="1h", entity="e")(lambda: (yield))
    with pytest.raises(TypeError, match="async functions only"):
        counter(AsyncStilltrue(space.url, space.token))
