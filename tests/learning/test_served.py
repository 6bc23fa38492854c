"""A budget under a real `serve`, where only the dispatcher sets learning and planning going."""

from tests.support.agent import ago
from tests.support.live import Installation, shows_a_crash
from tests.support.programs import until

KEYS = [f"k{n}" for n in range(40)]


def test_a_served_store_spends_a_budget_and_learns_from_it(tmp_path, postgresql, source):
    with Installation(tmp_path, postgresql and postgresql.new_database()) as installation:
        installation.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
        installation.serve()
        agent = installation.agent()
        # So ample that all are afforded within seconds, even just after midnight.
        agent.checker("prices", url=source.url + "/{key}", select="$.price", checks_per_day=10**6)
        agent.kind("price", fresh_for="30d", checker="prices")
        old = {"kind": "price", "observed_at": ago("2d")}
        agent.batch([{"key": key, "value": n % 2, **old} for n, key in enumerate(KEYS)])

        def evidence():
            return (agent.get("kinds/price/lifetime")["suggestion"] or {}).get("evidence", "")

        until(lambda: evidence().startswith("checked 40 times, changed 20 times"))
        assert sorted(source.paths) == sorted(f"/{key}" for key in KEYS)
        view = agent.read("k0", chance=True)
        assert (view["value"], view["chance"] > 0.9) == (1, True)
        assert not shows_a_crash(installation.output())
