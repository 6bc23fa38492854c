"""Making a claim's requests one after another, and recording their results together."""

import threading
import time
from collections import Counter, deque

from django.db import connections

from checkers.asking import Asker
from checkers.claiming import Claim
from checkers.crowding import note_work
from checkers.interface import SourceDownError
from checkers.jobs import Job
from checkers.reporting import Reply, report
from knowledge.store.locking import give_way

# After this long, what is done is recorded and what hasn't begun is handed back, even while a
# request hangs. So a slow one holds up nothing but its own lane.
PATIENCE_SECONDS = 2.0

# For each checker, so that its other lanes in this process stop as well.
_outages: Counter[int] = Counter()


class Lane:
    def __init__(self, claim: Claim) -> None:
        self._claim = claim
        self._lock = threading.Lock()
        self._waiting = deque(claim.requests)
        self._under_way: list[Job] = []
        self._replies: list[Reply] = []
        self._outages_before = _outages[claim.checker.pk]
        self._key, self._worked = (claim.checker.pk, claim.checker.version), time.thread_time()
        self.made = 0
        self.seconds = 0.0

    def run(self) -> None:
        timer = threading.Timer(PATIENCE_SECONDS, self._hand_in_early)
        timer.daemon = True
        if len(self._waiting) > 1:
            timer.start()
        started, reply = time.monotonic(), None
        while request := self._advance(reply):
            give_way()
            asker = Asker(self._claim.checker.space.secret_names)
            results = asker.ask(self._claim.definition, [job.question for job in request])
            reply = list(zip(request, results, strict=True))
            self.made += 1
            self._note_work()
        timer.cancel()
        self.seconds = time.monotonic() - started
        self._hand_in()
        self._note_work()

    def _note_work(self) -> None:
        earlier, self._worked = self._worked, time.thread_time()
        note_work(self._key, self._worked - earlier)

    def _advance(self, reply: Reply | None) -> list[Job]:
        with self._lock:
            if reply:
                self._replies.append(reply)
                if isinstance(reply[0][1], SourceDownError):
                    _outages[self._claim.checker.pk] += 1
            if reply and _outages[self._claim.checker.pk] != self._outages_before:
                self._waiting.clear()
            self._under_way = self._waiting.popleft() if self._waiting else []
            return self._under_way

    def _hand_in(self) -> None:
        with self._lock:
            self._waiting.clear()
            report(self._claim, self._replies, self._under_way)
            self._replies = []

    def _hand_in_early(self) -> None:
        try:
            self._hand_in()
        finally:
            connections.close_all()
