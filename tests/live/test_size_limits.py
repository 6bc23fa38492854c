"""Each limit on sizes, at it and past it, against a server with caps on memory and CPU time."""

import json
import string
import uuid
from itertools import islice, product

import httpx
import pytest

from tests.api.test_bad_input import nested
from tests.support.agent import on
from tests.support.caps import MIB, Capped
from tests.support.live import RemoteAgent, shows_a_crash

REQUEST, VALUE = 16 * MIB, 256 * 1024
# Far more than is needed, and far less than any step that is worse than linear would take.
CPU_SECONDS, CPU_SECONDS_FOR_A_FULL_BATCH = 30, 120
HANG_SECONDS = 600

LONGEST = {"entity": "😀" * 512, "key": "🔑" * 512, "subject": "👤" * 200}


@pytest.fixture(scope="module")
def served(tmp_path_factory, postgresql):
    home = tmp_path_factory.mktemp("capped")
    with (
        Capped(home, postgresql and postgresql.new_database()) as installation,
        httpx.Client(base_url=installation.url, trust_env=False, timeout=HANG_SECONDS) as browser,
    ):
        installation.serve()
        installation.root, installation.browser = installation.agent(), browser
        browser.get(installation.link())
        yield installation


@pytest.fixture
def agent(served):
    """In a space of its own."""
    served.allow_cpu(CPU_SECONDS)
    created = served.root.post("spaces", {"name": uuid.uuid4().hex})
    agent = RemoteAgent(served.url, created["token"])
    agent.space, agent.http.timeout = created["name"], HANG_SECONDS
    yield agent
    agent.get("whoami")
    served.assert_unharmed()


def encoded(data):
    return json.dumps(data, separators=(",", ":"), ensure_ascii=False).encode()


def repeated(item, size=REQUEST - 1000):
    return b"[%s]" % b",".join([item] * ((size - 1) // (len(item) + 1)))


def write(**fields):
    """As JSON. A field that is bytes is JSON already."""
    parts = (
        b'"%s":%s' % (name.encode(), part if isinstance(part, bytes) else encoded(part))
        for name, part in ({"entity": "e", "key": "k", "value": 1} | fields).items()
    )
    return b"{%s}" % b",".join(parts)


def batch_of(writes):
    return b'{"writes":[%s]}' % b",".join(writes)


def outcome(response):
    assert response.status_code in (200, 400, 413, 422), response.text
    return response.status_code == 200, response.text


def singly(served, agent, body):
    path = "answers" if b'"inputs"' in body else "facts"
    return outcome(agent.post(path, body, None))


def in_a_batch(served, agent, body):
    return outcome(agent.post("batch", batch_of([body]), None))


def over_mcp(served, agent, body):
    tool = b"save_answer" if b'"inputs"' in body else b"remember"
    call = b'{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"%s","arguments":%s}}'
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
    is_ok, text = outcome(agent.http.post("/mcp", content=call % (tool, body), headers=headers))
    return is_ok and not json.loads(text)["result"].get("isError"), text


def imported(served, agent, *bodies, as_list=False):
    file = served.home / "rows.json"
    file.write_bytes(b"[%s]" % b",".join(bodies) if as_list else b"\n".join(bodies))
    arguments = ("import", file, "--space", agent.space)
    status, output = served.command(*arguments, seconds=CPU_SECONDS_FOR_A_FULL_BATCH)
    assert status in (0, 1)
    assert not shows_a_crash(output)
    return status == 0, output


DOORS = [singly, in_a_batch, over_mcp]

AT_THE_LIMIT = [
    LONGEST,
    {"key": "long", "value": "x" * (VALUE - 2)},
    {"key": "many", "value": [0] * (VALUE // 2 - 1)},
    {"key": "deep", "value": nested(32)},
    {"key": "digits", "value": 10**1000 - 1},
]
# What the refusal must say, and the fields. They are made late, since they are large.
PAST_THE_LIMIT = {
    "entity": ("512 characters", lambda: {"entity": "😀" * 513}),
    "entity, far": ("512 characters", lambda: {"entity": "a" + "\u0301\u0316" * 4_000_000}),
    "key": ("512 characters", lambda: {"key": "k" * 513}),
    "key, far": ("512 characters", lambda: {"key": "k" * (REQUEST - 1000)}),
    "subject": ("200 characters", lambda: {"subject": "s" * 201}),
    "subject, far": ("200 characters", lambda: {"subject": "s" * (REQUEST - 1000)}),
    "value": ("256 KiB", lambda: {"value": "x" * (VALUE - 1)}),
    "value, of tiny numbers": ("256 KiB", lambda: {"value": repeated(b"0")}),
    "value, of huge numbers": ("256 KiB", lambda: {"value": repeated(b"9" * 4000)}),
    "value, of tiny lists": ("256 KiB", lambda: {"value": repeated(b"[" * 25 + b"]" * 25)}),
    "value, of tiny objects": ("256 KiB", lambda: {"value": repeated(b'{"":{"":{"":0}}}')}),
    "depth": ("32 levels", lambda: {"value": nested(33)}),
    "digits": ("1,000 digits", lambda: {"value": 10**1000}),
    "NaN": ("NaN", lambda: {"value": b"NaN"}),
    "infinity": ("infinities", lambda: {"value": b"-Infinity"}),
    "overflow": ("infinities", lambda: {"value": b"1e999"}),
    "NUL in a value": ("NUL", lambda: {"value": {"a": ["\0"]}}),
    "NUL in a key": ("NUL", lambda: {"key": "\0"}),
}
PAST_THE_PARSER = {
    "depth, far": ("32 levels", lambda: {"value": b"[" * 500_000 + b"]" * 500_000}),
    "digits, far": ("1,000 digits", lambda: {"value": b"9" * (REQUEST - 1000)}),
    "first half of a pair": ("surrogate", lambda: {"value": rb'"\ud800"'}),
    "second half of a pair": ("surrogate", lambda: {"key": rb'"\udc00"'}),
}


def assert_shown(served, agent, address):
    assert served.browser.get(f"/spaces/{agent.space}/fact/", params=address).status_code == 200


def assert_listed(served, agent):
    for page in ("", "facts/", "review/"):
        assert served.browser.get(f"/spaces/{agent.space}/{page}").status_code == 200


@pytest.mark.parametrize("door", [*DOORS, imported])
def test_what_is_at_a_limit_is_kept_whole(served, agent, door):
    bodies = [write(**fields) for fields in AT_THE_LIMIT]
    for group in [bodies] if door is imported else zip(bodies):
        is_ok, text = door(served, agent, *group)
        assert is_ok, text
    for address in map(json.loads, bodies):
        value = address.pop("value")
        assert agent.read(**address)["value"] == value
        assert_shown(served, agent, address)
    assert_listed(served, agent)


@pytest.mark.parametrize("door", DOORS)
@pytest.mark.parametrize("case", PAST_THE_LIMIT | PAST_THE_PARSER)
def test_what_is_past_a_limit_is_refused_with_it(served, agent, door, case):
    limit, fields = (PAST_THE_LIMIT | PAST_THE_PARSER)[case]
    is_ok, text = door(served, agent, write(**fields()))
    assert not is_ok
    assert ("Parse error" if door is over_mcp and case in PAST_THE_PARSER else limit) in text
    assert len(text) < 1000
    assert agent.keys(all_subjects=True) == []


def test_an_import_names_each_row_that_is_past_a_limit(served, agent):
    cases = [*PAST_THE_LIMIT.values(), *PAST_THE_PARSER.values()]
    is_ok, text = imported(served, agent, write(), *(write(**fields()) for _, fields in cases))
    assert (is_ok, f"Bad rows: {len(cases)}." in text) == (False, True)
    causes = [line for line in text.splitlines() if ", line " in line]
    for (limit, _), cause in zip(PAST_THE_LIMIT.values(), causes, strict=False):
        assert limit in cause
    assert agent.keys(all_subjects=True) == []


@pytest.mark.parametrize("as_list", [True, False])
def test_a_long_row_of_tiny_lists_is_not_parsed(served, agent, as_list):
    row = write(value=repeated(b"[[[]]]", 60 * MIB))
    assert "1,000,000 lists" in imported(served, agent, write(), row, as_list=as_list)[1]


def test_brackets_in_text_are_not_lists(agent):
    text = '\\"[{' * 40_000 + "\\"
    agent.post("batch", batch_of(write(key=str(n), value=text) for n in range(14)))
    assert agent.read("13")["value"] == text


@pytest.mark.parametrize("door", DOORS)
def test_inputs(served, agent, door):
    keys = [str(n) for n in range(1001)]
    agent.batch([{"key": key, "value": 1} for key in keys])
    for too_many in (on(*keys), repeated(encoded(on("1")[0]))):
        assert "1000 items" in door(served, agent, write(inputs=too_many))[1]
    assert "inputs.0" in door(served, agent, write(inputs=repeated(b"0")))[1]
    agent.read("k", 404)
    assert door(served, agent, write(inputs=on(*keys[1:])))[0]
    assert len(agent.about("tree", "k")["nodes"]) == 1001
    assert_shown(served, agent, on("k")[0])


def test_writes_in_a_batch_and_rows_in_a_list(served, agent):
    for count in (5001, 400_000):
        assert "5000 items" in agent.post("batch", batch_of([write()] * count), 422)["detail"]
    assert agent.keys() == []
    agent.post("batch", batch_of(write(key=str(n)) for n in range(5000)))
    assert len(agent.keys(limit=500)) == 500
    for limit in (501, 10**100):
        assert "500" in agent.get("facts", 422, limit=limit)["detail"]


def in_pieces(body, size):
    """Sent without a Content-Length."""
    return (body[start : start + size] for start in range(0, len(body), size))


@pytest.mark.parametrize(
    "sent_as", [bytes, lambda body: in_pieces(body, 50_000)], ids=["whole", "chunked"]
)
def test_request_size(agent, sent_as):
    for path, size in product(("/api/v1/facts", "/api/v1/batch", "/mcp"), (1, 3 * REQUEST)):
        response = agent.http.post(path, content=sent_as(write().ljust(REQUEST + size)))
        assert (response.status_code, "16 MiB" in response.text) == (413, True)
    assert agent.keys() == []
    agent.http.post("/api/v1/facts", content=sent_as(write().ljust(REQUEST)))
    assert agent.keys() == ["k"]


def test_a_write_that_arrives_a_byte_at_a_time(agent):
    agent.http.post("/api/v1/facts", content=in_pieces(write(value="x" * 65_000), 1))
    assert agent.keys() == ["k"]


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "batch", b'{"writes":%s}'),
        ("POST", "review/decide", b'{"action":"confirm","targets":%s}'),
        ("POST", "tokens", b"%s"),
        ("PUT", "kinds/k", b'{"absent_values":%s}'),
        ("PUT", "checkers/c", b'{"type":"http","url":"https://example.com","absent_on":%s}'),
        ("PUT", "checkers/c", b'{"type":"mcp","url":"https://example.com","tools":%s}'),
        ("PUT", "checkers/c", b'{"type":"agent","instructions":"Ask.","tokens":%s}'),
        ("PUT", "webhooks/w", b'{"types":%s}'),
    ],
)
def test_millions_of_bad_items_make_a_short_refusal(agent, method, path, body):
    assert len(agent.call(method, path, expect=422, body=body % repeated(b"0"))["errors"]) <= 20


def test_refused_requests_do_not_pile_up(served, agent):
    body = write(value="x" * (REQUEST - 1000))
    for door in DOORS * 15:
        assert "256 KiB" in door(served, agent, body)[1]


def test_a_full_list_of_the_largest_values(served, agent):
    served.allow_cpu(CPU_SECONDS_FOR_A_FULL_BATCH)
    value, keys = encoded("word " * (VALUE // 5 - 1)), [str(n) for n in range(500)]
    for start in range(0, 500, 50):
        agent.post("batch", batch_of(write(key=k, value=value) for k in keys[start : start + 50]))
    first = agent.get("facts", limit=500)
    second = agent.get("facts", limit=5, cursor=first["next"])
    listed = [each["key"] for each in first["items"] + second["items"]]
    assert listed == keys[: len(first["items"]) + 5]
    assert agent.keys(q="word", limit=500)
    assert agent.post("context", {"query": "word", "budget_tokens": 2000})["items"] == []
    assert_listed(served, agent)


def test_a_full_batch_of_distinct_words(served, agent):
    served.allow_cpu(CPU_SECONDS_FOR_A_FULL_BATCH)
    words = map("".join, product(string.ascii_lowercase, repeat=5))
    texts = [" ".join(islice(words, VALUE // 6)) for _ in range(63)]
    agent.post("batch", batch_of(write(key=str(n), value=text) for n, text in enumerate(texts)))
    for n in (0, 62):
        assert str(n) in agent.keys(q=texts[n][-5:])
    assert_listed(served, agent)


def test_a_full_batch_of_answers_with_many_inputs(served, agent):
    served.allow_cpu(CPU_SECONDS_FOR_A_FULL_BATCH)
    keys = [str(n) for n in range(120)]
    agent.batch([{"key": key, "value": 1} for key in keys])
    inputs = encoded(on(*keys))
    agent.post("batch", batch_of(write(key=f"a{n}", inputs=inputs) for n in range(5000)))
    assert agent.read("a4999")["verdict"] == "in"
    assert_shown(served, agent, on("0")[0])
    assert_listed(served, agent)
