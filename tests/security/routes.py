"""Every route, the least that may use it, and a request that then succeeds.

`{name}` stands for that entry of `World.names`. A page's path is within its space, unless it
starts with a slash.
"""

from typing import Any, NamedTuple


class Route(NamedTuple):
    door: str
    method: str
    path: str
    needs: str
    fields: dict[str, Any]

    def __str__(self):
        return f"{self.door} {self.method} {self.path}"


def api(request, needs, /, **fields):
    """Needs a scope, or "space": the admin scope, on a token that isn't bound to a subject."""
    return Route("api", *request.split(), needs, fields)


def shortcut(request, needs, /, **fields):
    """An API route as `serve` answers it, past Django where it can."""
    return Route("shortcut", *request.split(), needs, fields)


def page(request, needs, /, **fields):
    """Needs a role, or just an "account"."""
    method, _, path = request.partition(" ")
    return Route("page", method, path, needs, fields)


def mcp(method, needs, /, **fields):
    return Route("mcp", method, "", needs, fields)


def tool(name, needs, /, **fields):
    return Route("mcp", "tools/call", name, needs, fields)


def public(request, status, /, **fields):
    return Route("public", *request.split(), str(status), fields)


ALICE = {"subject": "alice"}
FACT = {**ALICE, "entity": "e", "key": "fact"}
PIN = FACT | {"key": "pin"}
ANSWER = FACT | {"key": "answer", "value": 2, "inputs": [FACT]}
DECISION = {"action": "confirm", "targets": [{"item": "fact:{fact}", "seen": "{seen}"}]}
PRESS = {"action": "confirm", "targets": "fact:{fact}={seen}"}
LIFETIME = {"fresh_for": "2h", "expire_after": "9h", "seen": "{kind_seen}"}
HTTP = {"type": "http", "url": "{source}"}

ROUTES = [
    public("GET /healthz", 200),
    public("GET /readyz", 503),  # Only a process that serves is ever ready.
    public("GET /metrics", 404),
    public("GET /api/v1/openapi.json", 200),
    public("GET /api/v1/docs", 200),
    public("GET /api/v1/", 404),
    public("GET /api/v2/facts", 404),
    public("GET /login/", 200),
    public("POST /login/", 200, username="viewer", password="wrong"),
    public("GET /login/0123/", 403),
    public("POST /logout/", 302),
    api("GET whoami", "read"),
    api("GET facts", "read", **ALICE),
    api("GET facts/lookup", "read", **FACT),
    api("GET facts/history", "read", **FACT),
    api("GET facts/tree", "read", **FACT),
    api("GET facts/dependents", "read", **FACT),
    api("POST context", "read", query="fact", **ALICE),
    api("GET events", "read", cursor="0", **ALICE),
    api("GET events/{event}/answers", "read", **ALICE),
    api("GET kinds", "read"),
    api("GET checkers", "read"),
    api("POST facts", "write", value=2, **FACT),
    api("POST answers", "write", **ANSWER),
    api("POST batch", "write", writes=[ANSWER]),
    api("POST facts/confirm", "write", **FACT),
    api("POST facts/refute", "write", **FACT),
    api("POST facts/retract", "write", **FACT),
    api("POST facts/restore", "write", **FACT | {"key": "retracted"}),
    api("POST facts/recheck", "write", **FACT),
    api("POST rechecks/claim", "write", **ALICE),
    api("POST rechecks/report", "write", lease="{lease}", result="confirmed"),
    api("POST facts/pin", "pin", **FACT),
    api("POST facts/unpin", "pin", **PIN),
    api("GET spaces", "admin"),
    api("POST spaces", "space", name="new"),
    api("GET facts/told", "space", **FACT),
    api("GET facts", "space", all_subjects=True),
    api("GET facts/dependents", "space", entity="e", key="shared", subject="", all_subjects=True),
    api("GET events", "space", cursor="0", all_subjects=True),
    api("POST rechecks/claim", "space", all_subjects=True),
    api("PUT kinds/asked", "space", fresh_for="2h"),
    api("POST kinds/asked/preview", "space", fresh_for="2h"),
    api("GET kinds/asked/lifetime", "space"),
    api("PUT checkers/spare", "space", **HTTP),
    api("DELETE checkers/spare", "space"),
    api("GET checkers/agents/status", "space"),
    api("POST rechecks/try", "space", checker=HTTP, **FACT),
    api("GET webhooks", "space"),
    api("PUT webhooks/hook", "space", url="{source}"),
    api("DELETE webhooks/hook", "space"),
    api("GET webhooks/hook/deliveries", "space"),
    api("POST webhooks/hook/test", "space"),
    api("POST webhooks/hook/skip", "space"),
    api("GET review", "space"),
    api("GET proposals", "space"),
    api("POST review/preview", "space", **DECISION),
    api("POST review/decide", "space", **DECISION),
    api("POST undo", "space", operation="{operation}"),
    api("GET audit", "space"),
    api("POST erase", "space", what="fact", confirm=True, **FACT),
    api("GET tokens", "space"),
    api("POST tokens", "space", name="new"),
    api("DELETE tokens/{prefix}", "space"),
    shortcut("GET facts/lookup", "read", **FACT),
    shortcut("POST facts", "write", value=2, **FACT),
    mcp("tools/list", "read"),
    mcp("resources/list", "read"),
    mcp("resources/templates/list", "read"),
    mcp("resources/read", "read", uri="stilltrue://fact?entity=e&key=fact&subject=alice"),
    tool("recall", "read", **FACT),
    tool("recall", "read", query="fact", **ALICE),
    tool("context", "read", query="fact", **ALICE),
    tool("explain", "read", **FACT),
    tool("remember", "write", value=2, **FACT),
    tool("save_answer", "write", **ANSWER),
    tool("forget", "write", **FACT),
    tool("confirm", "write", **FACT),
    tool("refute", "write", **FACT),
    tool("claim_rechecks", "write", **ALICE),
    tool("report_recheck", "write", lease="{lease}", result="confirmed"),
    page("GET /", "account"),
    page("GET /password/", "account"),
    page("POST /password/", "account"),
    page("GET", "viewer"),
    page("GET facts/", "viewer", rows="{fact}", **ALICE),
    page("GET subjects/", "viewer"),
    page("GET fact/", "viewer", **FACT),
    page("GET review/", "viewer", rows="fact:{fact}-0"),
    page("GET pins/", "viewer", rows="{pin}"),
    page("GET prompt/", "viewer", query="fact", **ALICE),
    page("GET audit/", "viewer"),
    page("GET imports/", "viewer"),
    page("GET checkers/", "viewer"),
    page("GET checkers/agents/", "viewer"),
    page("GET checker/sample/", "viewer"),
    page("GET settings/kinds/", "viewer"),
    page("GET settings/kinds/asked/", "viewer"),
    page("GET settings/sources/", "viewer"),
    page("GET settings/spaces/", "viewer"),
    page("POST review/preview/", "operator", **PRESS),
    page("POST decide/", "operator", **PRESS),
    page("GET correct/", "operator", fact="{fact}"),
    page("POST correct/", "operator", fact="{fact}", seen="{seen}", format="text", kind="asked"),
    page("POST undo/", "operator", operation="{operation}"),
    page("GET pins/new/", "operator"),
    page("POST pins/new/", "operator", text="Be brief", kind="instruction"),
    page("GET pins/end/", "operator", fact="{pin}"),
    page("POST pins/end/", "operator", fact="{pin}", seen="{pin_seen}", ends="2999-01-01T00:00Z"),
    page("GET export/", "operator"),
    page("GET imports/new/", "operator"),
    page("POST imports/new/", "operator", file=b"entity,key,value\ne,k,1\n"),
    page("GET imports/{import}/", "operator"),
    page("GET imports/{import}/options/", "operator"),
    page("POST imports/{import}/options/", "operator"),
    page("POST imports/{import}/press/", "operator", action="discard"),
    page("POST checkers/agents/retry/", "operator"),
    page("GET settings/kinds/asked/accept/", "admin", **LIFETIME),
    page("POST settings/kinds/asked/accept/", "admin", **LIFETIME),
    page("GET erase/", "admin", what="fact", **FACT),
    page("POST erase/", "admin", what="fact", **FACT),
    page("GET settings/kind/", "admin", name="asked"),
    page("POST settings/kind/", "admin", name="asked", fresh_for="2h"),
    page("GET settings/source/", "admin"),
    page("POST settings/source/", "admin", name="user", reliability="50"),
    page("GET settings/tokens/", "admin"),
    page("GET settings/tokens/new/", "admin"),
    page("POST settings/tokens/new/", "admin", name="new"),
    page("GET settings/tokens/revoke/", "admin", prefix="{prefix}"),
    page("POST settings/tokens/revoke/", "admin", prefix="{prefix}"),
    page("GET settings/members/", "admin"),
    page("GET settings/member/", "admin"),
    page("POST settings/member/", "admin", name="viewer", role="admin"),
    page("GET settings/spaces/new/", "admin"),
    page("POST settings/spaces/new/", "admin", name="new"),
    page("GET checker/new/", "admin"),
    page("POST checker/new/", "admin", save="on", name="new", **HTTP),
    page("GET checkers/spare/edit/", "admin"),
    page("POST checkers/spare/edit/", "admin", **HTTP, **FACT),
    page("GET checkers/spare/remove/", "admin"),
    page("POST checkers/spare/remove/", "admin"),
    page("GET settings/webhooks/", "admin"),
    page("GET settings/webhook/", "admin"),
    page("POST settings/webhook/", "admin", name="new", url="{source}"),
    page("GET settings/webhooks/hook/edit/", "admin"),
    page("POST settings/webhooks/hook/edit/", "admin", format="slack"),
    page("POST settings/webhooks/hook/test/", "admin"),
    page("POST settings/webhooks/hook/skip/", "admin"),
    page("GET settings/webhooks/hook/remove/", "admin"),
    page("POST settings/webhooks/hook/remove/", "admin"),
]
