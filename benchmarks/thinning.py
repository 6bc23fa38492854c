"""A fact that a checker has confirmed every 30 seconds for a year, before and after thinning.

It runs in one process, on SQLite unless DATABASE_URL names an empty database.
Prints a Markdown table.
"""

import argparse
import os
import random
import statistics
import tempfile
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import django
import time_machine

from benchmarks.harness import median_ms, seconds
from knowledge import clock, sql
from knowledge.rules.addresses import Address
from knowledge.rules.times import DAY, SECOND, format_instant, to_datetime
from knowledge.rules.values import Value

if TYPE_CHECKING:
    from knowledge.accounts.models import Space

GAP = 30 * SECOND
PLACE = {"entity": "server", "key": "health"}
UP = Value.of("up")

Cells = Iterator[tuple[str, str]]


def confirm_for(space: Space, days: int) -> None:
    """Each check starts up to 0.2 s late and takes up to 50 ms. Such noise is what costs bytes."""
    from knowledge.accounts.spaces import keeper
    from knowledge.store.ledger import open_ledger
    from knowledge.store.log import Restored

    dice, address, now = random.Random(1), Address("", **PLACE), clock.now()
    for day in range(now - days * DAY, now, DAY):
        with (
            time_machine.travel(to_datetime(day + DAY)),
            open_ledger(keeper(space, "ping")) as ledger,
        ):
            timeline = ledger.find(address) or ledger.create(address, "server.health")
            timeline.values[UP.digest] = UP.json
            for due in range(day, day + DAY, GAP):
                at = due + dice.randrange(SECOND // 5)
                entry = Restored("value", at, UP.digest, "checker:ping", "checker", "source")
                entry.actor, entry.recorded_at = "ping", at + dice.randrange(SECOND // 20)
                timeline.append(entry)


def size() -> Cells:
    from knowledge.models import Checkpoint, Observation

    yield "Rows in the log", f"{Observation.objects.count():,}"
    yield "Checkpoints", f"{Checkpoint.objects.count():,}"
    if sql.on_sqlite():
        sql.execute("VACUUM")
        query = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    else:
        sql.execute("VACUUM (FULL, ANALYZE)")
        query = "SELECT pg_database_size(current_database())"
    yield "The database, compacted", f"{sql.rows(query)[0][0] / 1e6:.1f} MB"


def timings(space: Space, middle: int) -> Cells:
    from django.test import Client

    from knowledge.accounts.actors import Scope
    from knowledge.accounts.people import find_user
    from knowledge.accounts.tokens import create_token
    from knowledge.operations.refolding import differences

    token = create_token(space, "bench", Scope.WRITE, "")
    client = Client(headers={"Authorization": f"Bearer {token}", "Host": "localhost"})
    client.force_login(find_user("bench"))

    def get(path: str, **query: str) -> str:
        def ask() -> None:
            assert client.get(path, PLACE | query).status_code == 200

        return f"{median_ms(ask):.1f} ms"

    def write(**fields: Any) -> None:
        body = PLACE | {"value": "up", **fields}
        assert client.post("/api/v1/facts", body, "application/json").status_code == 200

    def refold() -> None:
        assert not list(differences(space, fix=False))

    then, page = format_instant(middle), f"/spaces/{space.name}/fact/"
    yield "Lookup", get("/api/v1/facts/lookup")
    yield "Lookup `at` the middle", get("/api/v1/facts/lookup", at=then)
    yield "Lookup as `known_at` the middle", get("/api/v1/facts/lookup", known_at=then)
    yield "History, the newest 20 rows", get("/api/v1/facts/history")
    yield "History, 20 rows from the middle", get("/api/v1/facts/history", cursor=f"{middle}.0")
    yield "The fact's page", get(page)
    yield "Its page at the middle", get(page, at=then)
    yield "A write", f"{median_ms(write):.1f} ms"
    late = seconds(lambda: write(observed_at=then, source=str(clock.now())))
    yield "A write backdated to the middle", f"{late:.2f} s"
    yield "`doctor`'s replay", f"{seconds(refold):.2f} s"


def thin() -> str:
    from knowledge.models import Checkpoint
    from knowledge.services.thinning import thin_some

    now, turns, started = clock.now(), [], time.process_time()
    while Checkpoint.objects.filter(thin_at__lte=now).exists():
        turns.append(1000 * seconds(lambda: thin_some(now)))
    return (
        f"Thinning took {sum(turns) / 1000:.0f} s, of which this process computed for "
        f"{time.process_time() - started:.0f} s, in {len(turns):,} transactions: "
        f"{statistics.median(turns):.0f} ms at the median, {max(turns):.0f} ms at the longest."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    days = parser.parse_args().days
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(STILLTRUE_HOME=home, DJANGO_SETTINGS_MODULE="stilltrue.settings")
        django.setup()
        from knowledge.accounts.models import Membership
        from knowledge.accounts.people import create_user
        from knowledge.accounts.spaces import ensure_space
        from stilltrue.management.base import migrate

        migrate()
        space, middle = ensure_space("default"), clock.now() - days * DAY // 2
        Membership.objects.create(user=create_user("bench", None), space=space, role="operator")
        confirm_for(space, days)
        before = dict([*size(), *timings(space, middle)])
        summary = thin()
        after = dict([*size(), *timings(space, middle + GAP * 100)])
    print("| | Before | After |\n|---|--:|--:|")
    for name in before:
        print(f"| {name} | {before[name]} | {after[name]} |")
    print(f"\n{summary}")


if __name__ == "__main__":
    main()
