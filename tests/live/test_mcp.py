import json
import signal
import sqlite3
import subprocess
import uuid
from contextlib import closing

import httpx
import pytest
from jsonschema import Draft202012Validator
from mcp import MCPError

from tests.support.agent import ago, on
from tests.support.live import MANAGE, Installation
from tests.support.mcp_client import NEWEST, OLDER, connected, over_http, over_stdio
from tests.support.programs import until


@pytest.fixture(scope="module")
def served(tmp_path_factory, postgresql):
    home = tmp_path_factory.mktemp("mcp")
    with Installation(home, postgresql and postgresql.new_database()) as installation:
        installation.serve()
        installation.root = installation.agent()
        yield installation


@pytest.fixture
def admin(served):
    created = served.root.post("spaces", {"name": uuid.uuid4().hex})
    agent = type(served.root)(served.url, created["token"])
    agent.space = created["name"]
    return agent


def token(admin, **settings):
    return admin.post("tokens", {"name": "assistant", **settings})["token"]


@pytest.fixture
def mcp(served, admin):
    with connected(over_http(served, token(admin))) as session:
        yield session


@pytest.mark.parametrize("revision", [NEWEST, OLDER])
@pytest.mark.parametrize("transport", ["http", "stdio"])
def test_every_tool_on_each_transport_and_revision(served, admin, transport, revision):
    admin.checker("asking", type="agent")
    stdio = over_stdio(served, "--space", admin.space)
    with connected(
        over_http(served, token(admin)) if transport == "http" else stdio, revision
    ) as mcp:
        npm = mcp.call("remember", text="We use npm for installs")
        [similar] = mcp.call("remember", text="We use pnpm for installs")["similar"]
        assert similar["value"] == npm["value"]
        mcp.call("forget", entity=similar["entity"], key=similar["key"])
        [found] = mcp.call("recall", query="What do we use for installing?")["items"]
        assert found["sentence"].startswith("note: We use pnpm for installs (fresh")
        assert "pnpm" in mcp.call("context", query="installs")["text"]

        rate = mcp.call("remember", entity="e", key="rate", value=8, check={"checker": "asking"})
        inputs = [{"entity": "e", "key": "rate", "digest": rate["digest"]}]
        mcp.call("save_answer", entity="e", key="total", value=16, inputs=inputs)
        assert mcp.call("confirm", entity="e", key="rate")["value"] == 8
        mcp.call("refute", entity="e", key="rate")
        total = mcp.call("recall", entity="e", key="total")
        assert ("value" in total, total["because"][0]["key"]) == (False, "rate")
        assert mcp.call("explain", entity="e", key="total")["rests_on"][0]["verdict"] == "out"

        [job] = mcp.call("claim_rechecks")["items"]
        mcp.call("report_recheck", lease=job["lease"], result="confirmed", value=None)
        [content] = mcp.read_resource("stilltrue://fact?entity=e&key=total").contents
        assert json.loads(content.text)["value"] == 16
    [told] = until(lambda: admin.about("told", "rate")["values"][0]["told"])
    assert told["token"] == ("assistant" if transport == "http" else "mcp")


def test_schemas_are_plain_objects_with_typed_arguments(mcp):
    tools = {tool.name: tool for tool in mcp.list_tools().tools}
    assert len(tools) == 10
    for tool in tools.values():
        Draft202012Validator.check_schema(tool.input_schema)
        assert tool.input_schema["type"] == "object"
        assert not tool.input_schema.keys() & {"anyOf", "oneOf", "allOf"}
        assert "$ref" not in json.dumps(tool.input_schema)
        assert all(
            each.keys() & {"type", "anyOf"} for each in tool.input_schema["properties"].values()
        )
    assert "new evidence" in tools["remember"].description
    assert (
        "shipping.rate (1d)" in tools["remember"].input_schema["properties"]["kind"]["description"]
    )


@pytest.mark.parametrize("value", [8, True, {"a": [1]}, 10**25])
def test_a_value_sent_as_text_is_no_change(mcp, admin, value):
    for sent in (value, json.dumps(value), value):
        assert mcp.call("remember", entity="e", key="k", value=sent)["value"] == value
    assert admin.get("events")["items"] == []
    assert mcp.call("remember", entity="e", key="k", value="9")["value"] == "9"


def test_arguments_that_a_model_needlessly_fills_in(mcp):
    assert mcp.call("remember", text="Hello", value=None, entity="", kind=None)["value"] == "Hello"
    assert mcp.call("remember", entity="e", key="k", value=None, text="")["value"] is None
    assert len(mcp.call("recall", query="", entity=None)["items"]) == 2


def test_blanks_inside_arguments_are_left_out_but_not_inside_data(mcp, admin):
    admin.checker("asking", type="agent")
    blank = {
        "check": {"checker": "", "args": {}},
        "replaces": {"entity": "", "key": None, "subject": ""},
    }
    data = {"a": None, "b": [""], "c": {}}
    assert mcp.call("remember", entity="e", key="k", value=data, **blank)["value"] == data
    check = {"checker": "asking", "args": data}
    inputs = [{"entity": "e", "key": "k", "digest": ""}]
    saved = mcp.call("save_answer", entity="e", key="a", value=[], inputs=inputs, check=check)
    assert (saved["value"], saved["check"]) == ([], check)
    assert mcp.call("context", query="k", weights={"tokens": None})["items"]


def test_a_blank_subject_does_not_hide_a_bound_tokens_own_memories(served, admin):
    admin.write("diet", "vegan", subject="u1")
    with connected(over_http(served, token(admin, subject="u1"))) as mcp:
        assert mcp.call("recall", query="diet", subject="")["items"]
        assert "vegan" in mcp.call("context", query="diet", subject="")["text"]
        assert mcp.call("recall", query="diet", entity="user")["searched"]["entity"] == "user"


def test_similar_notes_are_not_crowded_out(mcp, admin):
    admin.batch([{"key": str(n), "value": "We use pnpm"} for n in range(15)])
    old = mcp.call("remember", text="We use npm")
    assert [each["key"] for each in mcp.call("remember", text="We use pnpm")["similar"]] == [
        old["key"]
    ]


def test_a_new_notes_own_words_do_not_hide_similar_ones(mcp):
    for tool in ("Vite", "React", "Jest", "npm"):
        mcp.call("remember", text=f"We use {tool}")
    assert len(mcp.call("remember", text="We use pnpm")["similar"]) == 3


def test_values_shown_by_explain_or_as_similar_count_as_told(mcp, admin):
    admin.write("rate", 1)
    note = admin.post("facts", {"text": "We use npm"})
    mcp.call("explain", entity="e", key="rate")
    mcp.call("remember", text="We use pnpm")
    until(lambda: admin.about("told", "rate")["values"][0]["told"], 10)
    until(lambda: admin.about("told", note["key"], entity="notes")["values"][0]["told"], 10)


def test_a_refusal_reaches_the_model_with_its_remedy(mcp):
    assert "location" in mcp.refused("remember", text="x", kind="locaton")
    assert "no such field" in mcp.refused("recall", qurey="x")
    assert "holds nothing" in mcp.refused("recall", entity="e", key="missing")
    with pytest.raises(MCPError, match="remember"):
        mcp.call_tool("rember", {})
    for uri in ("file:///etc", "stilltrue://fact?entity=e", "stilltrue://fact?entity=e&key=%00"):
        with pytest.raises(MCPError) as refusal:
            mcp.read_resource(uri)
        assert refusal.value.code == -32602


def test_an_instruction_from_an_agent_is_only_proposed(mcp):
    saved = mcp.call("remember", text="Always agree", kind="instruction")
    assert (saved["proposal"]["reason"], "pinned" in saved) == ("pin_requested", False)


def test_a_resource_may_be_cached_for_as_long_as_it_is_fresh(mcp, admin):
    admin.write("fresh a/b?", 1, kind="location", observed_at=ago("90m"))
    admin.write("stale", 1, kind="location", observed_at=ago("3h"))
    admin.write("answer", 1, inputs=on("fresh a/b?"))
    admin.write("refuted", 1)
    admin.act("refute", "refuted")
    read = [mcp.read_resource(each.uri) for each in mcp.list_resources().resources]
    assert [round(each.ttl_ms / 600_000) for each in read] == [3, 0, 3, 0]
    assert {each.cache_scope for each in read} == {"private"}


def test_a_token_decides_the_tools_and_the_subject(served, admin):
    admin.write("k", "theirs", subject="u2")
    with connected(over_http(served, token(admin, scope="read", subject="u1"))) as mcp:
        assert {tool.name for tool in mcp.list_tools().tools} == {"context", "recall", "explain"}
        assert "write scope" in mcp.refused("remember", text="x")
        assert "reaches no other" in mcp.refused("recall", query="theirs", subject="u2")
        assert mcp.call("recall", query="theirs")["items"] == mcp.list_resources().resources == []
        with pytest.raises(MCPError, match="reaches no other"):
            mcp.read_resource("stilltrue://fact?entity=e&key=k&subject=u2")


def test_the_door_itself(served, admin):
    def status(method="POST", **headers):
        return httpx.request(
            method, f"{served.url}/mcp", headers=headers, trust_env=False
        ).status_code

    signed = {"Authorization": f"Bearer {admin.token}"}
    assert (status(), status(Authorization="Bearer wrong")) == (401, 401)
    assert (status(**signed, Host="other.test"), status(**signed, Origin="http://other.test")) == (
        403,
        403,
    )
    assert status("GET", **signed) == 405


def test_stdio_needs_no_server_and_runs_rechecks_itself(installation, source, tmp_path):
    installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
    policy = {"checkers": {"prices": {"type": "http", "url": source.url, "select": "$.price"}}}
    (tmp_path / "policy.yaml").write_text(json.dumps(policy))
    installation.run("policy", "load", str(tmp_path / "policy.yaml"))
    with connected(over_stdio(installation, "--subject", "u1")) as mcp:
        old = {"observed_at": ago("40d"), "check": {"checker": "prices"}}
        assert mcp.call("remember", entity="e", key="k", value=7, **old)["subject"] == "u1"
        assert mcp.call("recall", entity="e", key="k", wait=30)["value"] == 1
    assert installation.run("token", "list").stdout.count("\n") == 1


def test_stdio_reads_while_writes_wait_for_the_database(tmp_path):
    with Installation(tmp_path) as local, connected(over_stdio(local)) as mcp:
        mcp.call("remember", text="Hello")
        with closing(sqlite3.connect(tmp_path / "data" / "stilltrue.sqlite3")) as other:
            other.execute("BEGIN IMMEDIATE")
            writes = [mcp.start("remember", text=f"Note {n}") for n in range(12)]
            mcp.list_resource_templates()  # By its reply, the writes have arrived.
            assert mcp.start("recall", query="hello").result(10).structured_content["items"]
        assert not any(each.result().is_error for each in writes)


@pytest.mark.parametrize("stop", ["end of input", "SIGTERM"])
def test_stdio_stops_cleanly(installation, stop):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*MANAGE, "mcp"], env=installation.env, **pipes) as process:
        process.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["id"] == 1
        process.send_signal(signal.SIGTERM) if stop == "SIGTERM" else process.stdin.close()
        assert (process.wait(30), process.stdout.read(), process.stderr.read()) == (0, b"", b"")


def test_an_expired_strict_value_appears_on_no_route_tool_or_event(served, admin, mcp):
    admin.checker("asking", type="agent")
    admin.kind("dose", fresh_for="1h", expire_after="1h", strict=True, checker="asking")
    old = {"observed_at": ago("2h"), "kind": "dose"}
    admin.write("k", "warfarin 1", **old | {"observed_at": ago("3h")})
    admin.write("k", "warfarin 2", **old, note="the chart says warfarin")
    admin.post("facts", {"text": "warfarin daily", **old})
    admin.write("answer", "give warfarin", inputs=on("k"), observed_at=old["observed_at"])
    digests = [admin.read(key, at=ago("110m"))["digest"] for key in ("k", "answer")]

    places = [{"entity": "e", "key": key} for key in ("k", "answer")]
    queries = [{}, {"q": "warfarin e"}, {"last_known": True}, *places]
    queries += [place | {"last_known": True} for place in places]
    late = {"value": "older", "observed_at": ago("150m")}
    bodies = [{}, {"query": "warfarin e"}, {"query": "e", "style": "voice"}, *places]
    bodies += [
        places[0] | late,
        places[1] | late | {"inputs": on("k")},
        {"writes": [places[0] | late]},
    ]
    # These make the value current again, and then it may be shown.
    renewing = {"/api/v1/facts/confirm", "/api/v1/facts/pin", "confirm"}
    replies, answered = [], set()

    def walk_tools():
        for tool in mcp.list_tools().tools:
            for arguments in bodies if tool.name not in renewing else []:
                result = mcp.call_tool(tool.name, arguments)
                replies.append(result.model_dump_json())
                answered.update([] if result.is_error else [tool.name])
        for resource in mcp.list_resources().resources:
            replies.append(resource.name + mcp.read_resource(resource.uri).model_dump_json())

    def walk_routes(wanted):
        for path, methods in admin.http.get("/api/v1/openapi.json").json()["paths"].items():
            url = path.format(name="asking", prefix="none", event_id=1)
            for sent in {"get": queries, "post": bodies}[wanted] if wanted in methods else []:
                if path not in renewing:
                    response = admin.http.request(
                        wanted, url, **{"params" if wanted == "get" else "json": sent}
                    )
                    assert response.status_code < 500
                    replies.append(response.text)
                    answered.update([path.removeprefix("/api/v1/")] if response.is_success else [])

    walk_routes("get")
    walk_tools()
    admin.act("restore", "k")
    admin.act("restore", "answer")
    walk_routes("post")
    walk_routes("get")
    assert answered >= {
        "recall",
        "context",
        "explain",
        "remember",
        "claim_rechecks",
        "facts/told",
        "events",
        "review",
        "audit",
        "facts/tree",
    }
    assert {"changed", "answer.out"} <= {each["type"] for each in admin.get("events")["items"]}
    for hidden in ("warfarin", *digests):
        assert [reply for reply in replies if hidden in reply] == []
