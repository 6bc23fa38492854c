import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from checkers.reuse import close_idle
from knowledge.errors import InvalidError
from stilltrue.environment import parse_networks
from tests.support.agent import ago, on
from tests.support.checking import Bench, is_unlocked
from tests.support.programs import free_port, listening, until
from tests.support.queue import work

SERVER = [sys.executable, "-P", str(Path(__file__).parents[1] / "support" / "tool_server.py")]

only_stdio = pytest.mark.parametrize("bench", ["stdio"], indirect=True)
only_http = pytest.mark.parametrize("bench", ["2026"], indirect=True)


@contextmanager
def serving(port, era):
    with subprocess.Popen([*SERVER, str(port), era]) as process:
        try:
            until(lambda: listening(port))
            yield f"http://127.0.0.1:{port}/mcp"
        finally:
            process.kill()


@pytest.fixture(scope="module")
def urls():
    with serving(free_port(), "2025") as older, serving(free_port(), "2026") as newer:
        yield {"2025": older, "2026": newer}
        close_idle()


@pytest.fixture(params=["stdio", "2025", "2026"])
def bench(request, admin, clock, settings, urls):
    settings.ALLOW_NETWORKS = parse_networks("127.0.0.1/32")
    server = {"command": SERVER} if request.param == "stdio" else {"url": urls[request.param]}
    return Bench(admin, type="mcp", timeout="30s", **server)


def test_arguments_keep_their_types(bench):
    bench.admin.write("rate", [1.5], observed_at=ago("3h"))
    data = {"kg": "{args.kg}", "text": "{args.kg} kg of {key}", "in": ["{inputs.rate}", True]}
    bench.define(tool="echo", arguments={"data": data}, select="$.data")
    assert bench.check(key="8", args={"kg": 5}, inputs=on("rate")).value == {
        "kg": 5,
        "text": "5 kg of 8",
        "in": [[1.5], True],
    }


@only_http
@pytest.mark.parametrize(
    ("text", "options", "held", "expected"),
    [
        ("8", {}, "8", ("confirmed", "8")),
        ("8", {}, 8, ("confirmed", 8)),
        ('{"a": 1}', {}, {"a": 1}, ("confirmed", {"a": 1})),
        ('{"a": "8"}', {"select": "$.a"}, 8, ("changed", "8")),
        ("[2, 1]", {"unordered": True}, [1, 2], ("confirmed", [1, 2])),
        ("[2, 1]", {"select": "$[*]", "unordered": True}, [1, 2], ("confirmed", [1, 2])),
        ("Please sign in", {"select": "$.a"}, 8, ("failed", 8)),
        ('{"b": 1}', {"select": "$.a"}, 8, ("failed", 8)),
        ("", {}, 8, ("failed", 8)),
    ],
)
def test_a_result_that_is_only_text(bench, text, options, held, expected):
    assert bench.define(tool="say", arguments={"text": text}, **options).check(held)[:2] == expected


@only_http
def test_a_bare_value_is_compared_as_it_was_saved(bench):
    number = bench.define(tool="process_id").check(0).value
    assert bench.check(number).outcome == bench.check({"result": number}).outcome == "confirmed"
    assert '"structuredContent"' in bench.trial()[1]


@pytest.mark.parametrize(("tool", "cause"), [("fail", "Out of stock"), ("nope", "Unknown tool")])
def test_a_tools_error_is_never_a_value(bench, tool, cause):
    assert cause in bench.define(tool=tool).error()
    assert not bench.is_outage()


def test_a_saved_call_is_run_again_if_its_tool_is_allowed(bench, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2")
    bench.define(["KEY"], tools=["echo", "count"])
    saved = {"tool": "echo", "arguments": {"data": "{secret.KEY}"}}
    assert bench.check(args=saved).value == {"data": "{secret.KEY}"}
    for args in ({"tool": "crash"}, {"tool": ["echo"]}, {"tool": "echo", "arguments": 1}, {}):
        assert "allows are: echo, count" in bench.define(tools=["echo", "count"]).error(args=args)


def test_facts_with_the_same_call_share_it(bench):
    bench.define(tool="count")
    other, *keys = bench.save(args={"tool": "crash"}), bench.save(), bench.save()
    work()
    [number] = {bench.admin.read(key)["value"] for key in keys}
    assert (bench.admin.read(other)["value"], bench.check().value) == ("before", number + 1)


def test_only_listed_secrets_reach_the_server(bench, monkeypatch):
    for name in ("DATABASE_URL", "KEY"):
        monkeypatch.setenv(name, "hunter2")
    setting = "headers" if "url" in bench.defaults else "env"
    bench.define(["KEY"], tool="holders", **{setting: {"token": "{secret.KEY}", "b": "typed-out"}})
    assert bench.check().value == ["token"]
    assert bench.shown()[setting] == {"token": "{secret.KEY}", "b": "(hidden)"}


def test_a_tool_that_hangs_or_floods_spoils_no_other_check(bench, tmp_path):
    bench.define(tool="count").check()
    lock = tmp_path / "lock"
    bench.define(tool="hang", arguments={"lock": str(lock)}, timeout="1s")
    assert "hang didn't answer" in bench.error()
    assert "url" in bench.defaults or is_unlocked(lock)
    assert "8 MiB" in bench.define(tool="say", arguments={"text": "x", "times": 9_000_000}).error()
    assert bench.define(tool="count").check().outcome == "changed"


@only_stdio
def test_a_stdio_server_is_kept_until_it_ends(bench):
    first = bench.define(tool="process_id").check().value
    assert bench.check(first).outcome == "confirmed"
    assert "status 3. It said: No disk" in bench.define(tool="crash").error()
    assert bench.define(tool="process_id").check(first).outcome == "changed"


@only_stdio
@pytest.mark.parametrize(
    ("command", "cause"),
    [(["/no/such/server"], "No such file"), (["sh", "-c", "echo No key >&2"], "It said: No key")],
)
def test_a_stdio_server_that_does_not_start_is_an_outage(bench, command, cause):
    assert cause in bench.define(command=command, tool="count").error()
    assert bench.is_outage()


@only_http
def test_a_session_is_renewed_after_a_restart(bench):
    port = free_port()
    for _ in range(2):
        with serving(port, "2025") as url:
            assert bench.define(url=url, tool="count").check().value == 1
    assert "Couldn't connect" in bench.error()
    assert bench.is_outage()


@only_http
def test_the_address_guard_holds(bench, settings, source):
    settings.ALLOW_NETWORKS = []
    assert "STILLTRUE_ALLOW_NETWORKS" in bench.define(url=source.url, tool="count").error()
    assert source.requests == []


@only_http
@pytest.mark.parametrize(
    ("reply", "cause"),
    [((b"", 401), "401"), ((b"", 404), "404"), ((b"<p>Hello</p>", 200), "as an MCP server does")],
)
def test_a_url_that_is_no_mcp_server_is_an_outage(bench, source, monkeypatch, reply, cause):
    def respond(request):
        request.rfile.read(int(request.headers["Content-Length"]))
        request.reply(*reply)

    monkeypatch.setattr(source.RequestHandlerClass, "do_POST", respond, raising=False)
    assert cause in bench.define(url=source.url, tool="count").error()
    assert bench.is_outage()


@only_http
def test_the_api_defines_one_over_http_but_not_over_stdio(bench, admin):
    admin.checker("tools", type="mcp", url=bench.defaults["url"], tools=["echo"])
    admin.write("k", 0, check={"checker": "tools", "args": {"tool": "echo"}})
    admin.act("recheck", "k")
    work()
    assert admin.read("k")["value"] == {"data": None}
    refused = admin.checker("c", 403, type="mcp", command=SERVER, tool="echo")
    assert "policy file" in refused["detail"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": None}, "either a url"),
        ({"command": ["a"]}, "either a url"),
        ({"env": {"A": "b"}}, "go with a command"),
        ({"tool": None}, "either one tool"),
        ({"tools": ["b"]}, "either one tool"),
        ({"tool": None, "tools": ["b"], "arguments": {"a": 1}}, "its own arguments"),
        ({"tool": "{args.tool}"}, "tool's name"),
        ({"url": None, "command": ["a", "{key}"]}, "server's command"),
        ({"url": "https://{key}/"}, "host"),
        ({"select": "price"}, "JSONPath"),
    ],
)
def test_a_bad_definition_is_refused(admin, settings, cause):
    with pytest.raises(InvalidError, match=cause):
        Bench(admin, type="mcp", url="https://example.com/mcp", tool="a").define(**settings)


def test_defining_one_does_not_import_the_sdk():
    code = "import sys, checkers.types.mcp; sys.exit('mcp' in sys.modules)"
    assert (
        subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[2]).returncode == 0
    )
