"""Save what a user says, and find it later with its age."""

from datetime import UTC, datetime, timedelta

from stilltrue_client import Stilltrue

store = Stilltrue()
this_morning = datetime.now(UTC) - timedelta(hours=5)

store.remember("Ana is allergic to peanuts", subject="ana")
store.remember("Ana is in Porto", subject="ana", kind="location", observed_at=this_morning)

for fact in store.search("Ana", subject="ana"):
    print(fact.sentence)
