"""What the Python client adds to a call."""

import asyncio
import statistics
import uuid
from collections.abc import Callable

import httpx

from benchmarks.harness import seconds
from benchmarks.server import serving
from stilltrue_client import AsyncStilltrue, Stilltrue

ROUNDS = 1000


def measure(url: str, token: str) -> None:
    store, async_store = Stilltrue(url, token), AsyncStilltrue(url, token)
    api, headers = f"{url}/api/v1/", {"Authorization": f"Bearer {token}"}
    bare = httpx.Client(base_url=api, headers=headers, trust_env=False)
    async_bare = httpx.AsyncClient(base_url=api, headers=headers, trust_env=False)
    place = {"entity": "e", "key": "k"}

    @store.tool(ttl="1h")
    def tool(city: str) -> str:
        return "sunny"

    @store.derived(entity="answer")
    def answer() -> str:
        return tool("Oslo")

    store.write("e", "k", 1)
    with asyncio.Runner() as runner:
        run = runner.get_loop().run_until_complete
        calls: dict[str, Callable[[], object]] = {
            "lookup, bare httpx": lambda: bare.get("facts/lookup", params=place).json(),
            "lookup": lambda: store.lookup("e", "k"),
            "async lookup, bare httpx": lambda: run(
                async_bare.get("facts/lookup", params=place)
            ).json(),
            "async lookup": lambda: run(async_store.lookup("e", "k")),
            "write, bare httpx": lambda: bare.post(
                "facts", json=place | {"value": 1}, headers={"Idempotency-Key": uuid.uuid4().hex}
            ).json(),
            "write": lambda: store.write("e", "k", 1),
            "tool, saved": lambda: tool("Oslo"),
            "answer, saved": answer,
        }
        # In turns, so that a busy moment slows them all alike.
        rounds = [{name: seconds(call) for name, call in calls.items()} for _ in range(ROUNDS)]
    for name in calls:
        print(f"{name:26}{1000 * statistics.median(each[name] for each in rounds):.2f} ms")


def main() -> None:
    with serving() as server:
        measure(server.url, server.token)


if __name__ == "__main__":
    main()
