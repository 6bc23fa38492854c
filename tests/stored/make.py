"""Adds this version's store to those that later versions must open: python -m tests.stored.make

Run it once for each release that changes a table or a stored encoding. Never edit what it wrote.
"""

import json
import lzma
import os
import tempfile
import tomllib
from datetime import UTC, datetime
from pathlib import Path

import django
import time_machine

FOLDER = Path(__file__).parent
PASSWORD = "a long enough password"


def live_a_few_days(clock, home):
    """Something of everything that is stored. Returns an admin."""
    from django.core.management import call_command

    from tests.support import queue
    from tests.support.agent import Agent, Operator, on
    from tests.thinning.support import every_30s, thin

    admin, agent, operator = Agent("admin", name="admin"), Agent(), Operator("admin")
    admin.checker("asking", type="agent", instructions="Ask.", checks_per_day=10)
    admin.kind("price", fresh_for="1d", expire_after="9d", checker="asking")
    admin.call("PUT", "webhooks/hook", body={"url": "https://hooks.example/stilltrue"})
    operator.post("settings/source/", {"name": "tool:quote", "reliability": "95"})
    agent.batch(every_30s(400, key="long"))
    for day in range(8):
        prices = [{"key": f"p{n}", "value": day // (n % 3 + 1)} for n in range(12)]
        agent.batch({**each, "kind": "price", "source": "tool:quote"} for each in prices)
        agent.read("p0")
        queue.work()
        clock.advance("1d")
    agent.write("text", "tab\t and 東京", ttl="30d")
    agent.write("number", 12345678901234567890)
    agent.write("answer", {"a": [1.5, None]}, inputs=on("text", "number"))
    agent.write("above", "yes", inputs=on("answer"))
    admin.write("rule", "Be brief.", kind="instruction", subject="u1")
    admin.write("pin", "Use euros.", kind="instruction")
    clock.advance("1h")
    agent.write("number", None)
    agent.write("pin", "Use pounds.", 202)
    agent.act("refute", "p1")
    operator.undo(operator.press("retract", "text"))
    operator.correct("p2", 7)
    (home / "rows.csv").write_text("entity,key,value\ne,imported,oak\n")
    call_command("import", str(home / "rows.csv"))
    thin()
    queue.work()
    queue.learn()
    return admin


def replies(admin):
    """Only what doesn't depend on the day on which it is asked."""
    from tests.support.agent import ago, now

    asked = [("events", {"all_subjects": True}), ("audit", {}), ("kinds", {})]
    for view in admin.get("facts", all_subjects=True)["items"]:
        place = {part: view[part] for part in ("subject", "entity", "key")}
        asked += [("facts/lookup", place | {"at": now()}), ("facts/history", place)]
    asked += [
        ("facts/lookup", {"entity": "e", "key": "long", "at": ago("263h")}),
        ("facts/lookup", {"entity": "e", "key": "p0", "at": ago("3d"), "known_at": ago("4d")}),
    ]
    return [[path, query, admin.get(path, **query)] for path, query in asked]


def main():
    version = tomllib.loads((FOLDER.parents[1] / "pyproject.toml").read_text())["project"][
        "version"
    ]
    with (
        tempfile.TemporaryDirectory() as home,
        time_machine.travel(datetime(2026, 3, 1, tzinfo=UTC), tick=False) as traveller,
    ):
        os.environ.update(
            STILLTRUE_HOME=home, DATABASE_URL="", DJANGO_SETTINGS_MODULE="stilltrue.settings"
        )
        django.setup()
        from django.core.management import call_command
        from django.test.utils import setup_test_environment

        from tests.support.agent import Clock

        setup_test_environment()
        call_command("migrate", verbosity=0)
        admin = live_a_few_days(Clock(traveller), Path(home))
        expected = {"token": admin.token, "replies": replies(admin)}
        call_command("backup", f"{home}/backup")
        stored = Path(home, "backup").read_bytes()
    (FOLDER / f"{version}.sqlite3.xz").write_bytes(lzma.compress(stored))
    (FOLDER / f"{version}.json").write_text(json.dumps(expected, ensure_ascii=False) + "\n")


if __name__ == "__main__":
    main()
