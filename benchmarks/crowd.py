"""Another shape of store: 5,000 subjects, and 19 facts in 20 have expired."""

import argparse
import random
from collections.abc import Iterator
from typing import Any

from benchmarks.harness import Figures, median_ms, print_table
from benchmarks.server import WORDS, serving

SUBJECTS = 5000
MINE = {"subject": "user7"}


def facts(size: int) -> Iterator[dict[str, Any]]:
    """A fifth are shared. The rest are spread so that one subject has about as many at any size."""
    dice = random.Random(2)
    for n in range(size):
        is_mine = n % (size // 200) == 1
        whose = f"user{dice.randrange(8, SUBJECTS + 7)}" if n % 5 else ""
        expired = {"observed_at": f"2024-{dice.randint(1, 12):02}-01T00:00:00Z", "ttl": "30d"}
        yield {
            **(MINE if is_mine else {"subject": whose}),
            **(expired if dice.random() < 0.95 else {}),
            "entity": f"order/{n // 10}",
            "key": f"part{n % 10}",
            "value": " ".join(dice.sample(WORDS, 3)),
        }


def measure(size: int) -> Figures:
    with serving() as server:
        server.write(facts(size))
        place = {"entity": "order/0", "key": "part1", **MINE}
        yield "Lookup (ms)", server.get("facts/lookup", **place)
        writes = ({**place, "value": n} for n in range(100))
        yield "Write (ms)", median_ms(lambda: server.write([next(writes)]))
        yield "List what is in, for one subject (ms)", server.get("facts", verdict="in", **MINE)
        yield "List within an entity (ms)", server.get("facts", within="order/7", **MINE)
        yield "Search (ms)", server.get("facts", q="amber birch", limit=10, **MINE)
        yield "Pack 1,000 tokens (ms)", server.post("context", {"query": "amber birch", **MINE})
        server.sign_in()
        yield "Page: overview (ms)", server.page("")
        yield "Page: overview of one subject (ms)", server.page("", **MINE)
        yield "Page: review (ms)", server.page("review/")
        yield "Page: list of the fresh (ms)", server.page("facts/", show="fresh")
        yield "Page: search all subjects (ms)", server.page("facts/", q="amber birch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[10_000, 1_000_000])
    print_table({f"{size:,} facts": dict(measure(size)) for size in parser.parse_args().facts})


if __name__ == "__main__":
    main()
