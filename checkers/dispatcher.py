"""Finding work in the database and telling Celery of it.

Every worker runs one of these, and any number may run at once. Web processes never talk to the
broker, so no request waits for it or fails with it.
"""

import logging
import threading
import time
from collections.abc import Hashable

from django.db import close_old_connections, connections
from django.db.models import Exists, OuterRef

from checkers import tasks
from checkers.claiming import free_lanes, waiting
from checkers.models import CheckRun
from checkers.running import TURN_SECONDS
from knowledge import clock
from knowledge.accounts.models import Space
from knowledge.models import Checker, Mark, Recheck, Unsettled
from knowledge.reads.upkeep import HEARTBEAT, HEARTBEAT_SECONDS
from knowledge.rules.times import DAY
from knowledge.services.outcomes import forget_old_receipts
from knowledge.services.rechecks import queue_scheduled

TICK_SECONDS = 0.2
RUNS_KEPT = 7 * DAY

_PAUSE_AFTER_FAULT_SECONDS = 2
_MESSAGE_LIFE_SECONDS = 10

logger = logging.getLogger(__name__)


class Dispatcher(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="dispatcher", daemon=True)
        self.stopping = threading.Event()
        self._last_done: dict[Hashable, float] = {}

    def run(self) -> None:
        pause = 0.0
        while not self.stopping.wait(pause):
            try:
                self.tick()
                pause = TICK_SECONDS
            except Exception as error:
                logger.error("Rechecks are held up: %s: %s", type(error).__name__, error)
                close_old_connections()
                pause = _PAUSE_AFTER_FAULT_SECONDS
        connections.close_all()

    def tick(self) -> None:
        queue_scheduled()
        now = clock.now()
        self._dispatch_checks(now)
        self._dispatch_settling()
        if self._every(HEARTBEAT_SECONDS, HEARTBEAT):
            Mark.objects.update_or_create(name=HEARTBEAT, defaults={"at": now})
        if self._every(60, "pruning"):
            CheckRun.objects.filter(started_at__lt=now - RUNS_KEPT).delete()
            forget_old_receipts(now)

    def _dispatch_checks(self, now: int) -> None:
        for checker in Checker.objects.filter(
            Exists(Recheck.objects.filter(checker=OuterRef("pk")))
        ):
            lanes = max(free_lanes(checker, now), 0)
            for _ in range(waiting(checker, now)[:lanes].count()):
                tasks.run_checks.apply_async(
                    (checker.space_id, checker.pk), expires=_MESSAGE_LIFE_SECONDS
                )

    def _dispatch_settling(self) -> None:
        spaces = Space.objects.filter(Exists(Unsettled.objects.filter(space=OuterRef("pk"))))
        for space_id in spaces.values_list("id", flat=True):
            if self._every(TURN_SECONDS, ("settling", space_id)):
                tasks.settle.apply_async((space_id,), expires=_MESSAGE_LIFE_SECONDS)

    def _every(self, seconds: float, chore: Hashable) -> bool:
        due = time.monotonic() - self._last_done.get(chore, -seconds) >= seconds
        if due:
            self._last_done[chore] = time.monotonic()
        return due
