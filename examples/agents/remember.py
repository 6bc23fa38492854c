"""Save what a user says, and find it later with its age."""

from datetime import UTC, datetime, timedelta

from stilltrue_client import Stilltrue

store = Stilltrue()
this_morning = datetime.now(UTC) - timedelta(hours=5)

store.remember("The guest is allergic to peanuts", subject="u17")
store.remember("The guest is in Porto", subject="u17", kind="location", observed_at=this_morning)

for fact in store.search("What do we know about the guest?", subject="u17"):
    print(fact.sentence)
