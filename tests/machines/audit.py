"""What must be so once the load has ended. Each check yields what is wrong."""

import graphlib
import json
import re
from collections import Counter, defaultdict

from knowledge import clock
from tests.machines.journal import ACKNOWLEDGED, REFUSED, UNANSWERED
from tests.machines.load import FILTERS, OWNED, PRICES, QUOTES, at
from tests.support.programs import until


def place_of(item):
    return item["entity"], item["key"]


class Audit:
    def __init__(self, fleet, load):
        self._fleet, self._load, self._journal = fleet, load, load.journal
        self._caller = load.caller("audit")

    def findings(self):
        checks = [self._cycles, self._rechecks, self._doctor, self._workers_stop]
        checks += [self._history, self._lists, self._feed, self._logs]
        return [finding for check in checks for finding in check()]

    def _cycles(self):
        inputs = defaultdict(set)
        for answer, input in self._fleet.rows(
            "SELECT answer_id, input_id FROM knowledge_dependency"
        ):
            inputs[answer].add(input)
        # The other checks would walk it for ever.
        try:
            graphlib.TopologicalSorter(inputs).prepare()
        except graphlib.CycleError as error:
            raise AssertionError(f"The stored graph has a cycle: {error.args[1]}") from None
        if wrong := self._journal.counts["races"] - self._journal.counts["races with one winner"]:
            yield f"{wrong} races didn't have exactly one winner"

    def _rechecks(self):
        """Watched in SQL, since a read would itself ask for them."""
        self._load.price += 1
        ended = clock.now()
        left = """
            SELECT entity, key FROM knowledge_fact
            WHERE entity IN ('price', 'quote') AND value <> %s
            UNION ALL SELECT 'recheck', fact_id::text FROM knowledge_recheck WHERE requested_at < %s
            UNION ALL SELECT 'unsettled', fact_id::text FROM knowledge_unsettled
        """
        until(lambda: not self._fleet.rows(left, json.dumps(self._load.price), ended), 120)
        for place in [*PRICES, *QUOTES]:
            history = self._caller.pages("facts/history", **place)
            recorded = sum(each["actor"] == "checker:shop" for each in history)
            self._journal.count("checks recorded", recorded)
            if recorded > self._load.checks_of["/{entity}/{key}".format(**place)]:
                yield f"{place} has more evidence than there were checks"

    def _doctor(self):
        doctor = self._fleet.workers[0].run("doctor", check=False)
        if doctor.returncode:
            yield doctor.stdout + doctor.stderr

    def _workers_stop(self):
        """From here on only time changes anything."""
        for worker in self._fleet.workers:
            worker.process.terminate()
        for worker in self._fleet.workers:
            if status := worker.process.wait(60):
                yield f"{worker.name} ended with status {status} on SIGTERM"

    def _history(self):
        found = defaultdict(Counter)
        for place in self._fleet.rows("SELECT entity, key FROM knowledge_fact"):
            for seen in self._caller.pages("facts/history", **at(*place)):
                if seen["actor"] != "checker:shop":
                    found[seen["note"]][place, seen["type"], seen.get("value")] += 1
        for note, path, writes, fate in self._journal.sent:
            type = path.removeprefix("facts/") if path.startswith("facts/") else "value"
            whole = Counter((place_of(write), type, write.get("value")) for write in writes)
            stored, nothing = found.pop(note, Counter()), Counter()
            allowed = {ACKNOWLEDGED: [whole], REFUSED: [nothing], UNANSWERED: [whole, nothing]}
            if stored not in allowed[fate]:
                yield f"{note} was {fate}, yet lacks {whole - stored} and adds {stored - whole}"
            if fate == UNANSWERED:
                self._journal.count(f"unanswered batches {'whole' if stored else 'absent'}")
            elif fate == ACKNOWLEDGED:
                self._journal.count("acknowledged requests")
                self._journal.count("acknowledged writes", len(writes))
        if found:
            yield f"Nobody sent {list(found)}"

    def _lists(self):
        turning = """
            SELECT 1 FROM knowledge_fact, unnest(ARRAY[stale_at, expires_at, in_until]) deadline
            WHERE deadline BETWEEN %s AND %s::bigint + 3600e6
        """
        until(lambda: not self._fleet.rows(turning, now := clock.now(), now))
        in_sql = self._fleet.rows("SELECT entity, key, state, verdict, value FROM facts_now")
        views = {}
        for entity, key, state, verdict, value in in_sql:
            view = views[entity, key] = self._caller.read(at(entity, key))
            usable = json.dumps(view["value"]) if view["verdict"] == "in" else None
            if (state, verdict, value) != (view["state"], view["verdict"], usable):
                yield f"facts_now has {state}, {verdict} and {value} for: {view['sentence']}"
        self._journal.count("addresses compared", len(views))
        for field, wanted in FILTERS:
            listed = Counter(map(place_of, self._caller.pages("facts", **{field: wanted})))
            read = Counter(place for place, view in views.items() if view[field] == wanted)
            if listed != read or not read:
                yield f"{field}={wanted} lacks {list(read - listed)} and adds {list(listed - read)}"

    def _feed(self):
        while self._load.follow(self._caller):
            pass
        stored = [id for (id,) in self._fleet.rows("SELECT id FROM knowledge_event ORDER BY id")]
        followed = [event["id"] for event in self._load.events]
        if followed != stored:
            yield f"The feed's follower and its table differ in {set(stored) ^ set(followed)}"
        self._journal.count("events followed", len(followed))
        changes = Counter(place_of(each) for each in self._load.events if each["type"] == "changed")
        writes = Counter(place_of(s.writes[0]) for s in self._journal.sent if s.path == "facts")
        for place, count in writes.items():
            if place[0] in OWNED and changes[place] != count:
                yield f"{place} changed {count} times, and the feed told of {changes[place]}"

    def _logs(self):
        """A retry would hide these, as they are answered with 503."""
        yield from re.findall(
            r".*(?:deadlock detected|too many clients).*", self._fleet.postgresql.log.read_text()
        )
