"""With asyncio: an answer rests on whatever its tasks read, and names the one that failed it."""

import asyncio

from stilltrue_client import AsyncStilltrue, address_of

store = AsyncStilltrue()


@store.tool(kind="integration.health")
async def status(service: str) -> str:
    return "up"


async def main() -> None:
    async with store:
        async with store.deriving("team:ops", "briefing") as briefing:
            if briefing.needed:
                billing, mail = await asyncio.gather(status("billing"), status("mail"))
                briefing.value = f"Billing is {billing}, and mail is {mail}."
        print(briefing.value)

        wrong = address_of(status, "mail")
        await store.refute(wrong.entity, wrong.key)
        print(await store.lookup("team:ops", "briefing"))


asyncio.run(main())
