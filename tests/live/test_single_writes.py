"""Single writes that arrive together share a commit, and each must fare as it would alone."""

from concurrent.futures import ThreadPoolExecutor


def test_each_of_many_at_once_gets_its_own_reply(installation):
    installation.serve()
    admin, agent = installation.agent(), installation.agent("--scopes", "write")
    admin.write("rule", "Be brief", kind="instruction")

    def send(number):
        fields, status, headers = [
            ({"key": f"own{number}"}, 200, None),
            ({"key": "same"}, 200, None),
            ({"key": "retried", "value": 0}, 200, {"Idempotency-Key": "once"}),
            ({"key": "rule"}, 202, None),
            ({"key": f"large{number}", "value": "x" * 100_000}, 200, None),
            ({"key": f"refused{number}", "kind": "no such"}, 422, None),
            ({"key": f"refused{number}", "kind": "unknown"}, 422, None),
        ][number % 7]
        sent = {"entity": "e", "value": number} | fields
        return sent, agent.post("facts", sent, status, headers)

    with ThreadPoolExecutor(14) as pool:
        exchanges = list(pool.map(send, range(140)))
    own = [(sent, got) for sent, got in exchanges if sent["key"].startswith(("own", "large"))]
    assert all((got["key"], got["value"]) == (sent["key"], sent["value"]) for sent, got in own)
    counts = {each["key"]: each["stamp"]["n"] for each in agent.get("facts")["items"]}
    assert counts == {sent["key"]: 1 for sent, _ in own} | {"rule": 1, "same": 20, "retried": 1}
    assert len(agent.get("events", types="changed")["items"]) == 19

    admin.call("DELETE", f"tokens/{agent.token[:15]}", expect=None)
    agent.write("late", 1, 401)
    installation.agent("--scopes", "read").write("late", 1, 403)
