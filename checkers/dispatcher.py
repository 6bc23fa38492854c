"""Finding work in the database and telling Celery of it.

Every worker runs one of these, and any number may run at once. Web processes never talk to the
broker, so no request waits for it or fails with it.
"""

import logging
import threading
import time
from collections.abc import Hashable
from typing import Any

from celery import Task
from django.db import close_old_connections, connections
from django.db.models import Exists, OuterRef

from checkers import tasks
from checkers.claiming import free_lanes, waiting
from checkers.crowding import lanes_wanted
from checkers.webhooks.sending import webhooks_with_news
from knowledge import clock, sql
from knowledge.models import Checker, Recheck
from knowledge.models.policy import AGENT
from knowledge.reads.upkeep import HEARTBEAT, HEARTBEAT_SECONDS, may_ask
from knowledge.search import embedding
from knowledge.services.learning import spaces_with_news
from knowledge.services.planning import budgets_to_plan
from knowledge.services.rechecks import queue_scheduled
from knowledge.store import census, planners
from knowledge.store.turns import spaces_to_catch_up
from knowledge.transfer import jobs

TICK_SECONDS = 0.2

_PAUSE_AFTER_FAULT_SECONDS = 2
_MESSAGE_LIFE_SECONDS = 10
_BACKLOG = 100
_LEARNING_GAP_SECONDS = 10
_CENSUS_GAP_SECONDS = 5
_ANALYSING_GAP_SECONDS = 3
_ADAPTING_GAP_SECONDS = 600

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
                planners.expect_nothing()
                self.tick()
                pause = TICK_SECONDS
            except Exception as error:
                logger.error("Rechecks are held up: %s", error)
                close_old_connections()
                pause = _PAUSE_AFTER_FAULT_SECONDS
        connections.close_all()

    def tick(self) -> None:
        queue_scheduled()
        now = clock.now()
        self._dispatch_learning(now, is_busy=self._dispatch_checks(now))
        for space_id in spaces_to_catch_up().values_list("id", flat=True):
            if self._every(tasks.CATCH_UP_SECONDS, ("catching up", space_id)):
                _send(tasks.catch_up, space_id)
        if self._every(_CENSUS_GAP_SECONDS, "census"):
            for space_id in census.spaces_behind():
                _send(tasks.advance_census, space_id)
        for webhook_id in webhooks_with_news(now).values_list("id", flat=True):
            _send(tasks.deliver, webhook_id)
        for job_id in jobs.waiting().values_list("id", flat=True):
            _send(tasks.work_on_import, job_id)
        if self._every(tasks.CATCH_UP_SECONDS, "embedding") and embedding.has_work():
            _send(tasks.embed)
        if self._every(_ANALYSING_GAP_SECONDS, "analysing") and not sql.on_sqlite():
            _send(tasks.analyse)
        if self._every(60, "erasing"):
            _send(tasks.finish_erasing)
        if self._every(HEARTBEAT_SECONDS, HEARTBEAT):
            _send(tasks.beat)
        if self._every(tasks.PRUNING_GAP_SECONDS, "pruning"):
            _send(tasks.prune)

    def _dispatch_checks(self, now: int) -> bool:
        """Return whether some checker has a backlog that it is working through."""
        is_busy = False
        has_jobs = Exists(Recheck.objects.filter(checker=OuterRef("pk")))
        for checker in Checker.objects.filter(has_jobs).exclude(type=AGENT):
            due = waiting(checker, now, limit=_BACKLOG) if may_ask(checker, now) else []
            lanes = free_lanes(checker, now)
            if len(due) == _BACKLOG:
                is_busy, lanes = True, min(lanes, lanes_wanted((checker.pk, checker.version)))
            for _ in due[:lanes]:
                _send(tasks.run_checks, checker.space_id, checker.pk, checker.version)
        return is_busy

    def _dispatch_learning(self, now: int, *, is_busy: bool) -> None:
        """Checks come first: while they have a backlog, learning gets a turn now and then."""
        gap = _LEARNING_GAP_SECONDS if is_busy else tasks.CATCH_UP_SECONDS
        if self._every(gap, "learning"):
            for space_id in spaces_with_news().values_list("id", flat=True):
                _send(tasks.learn, space_id)
        for space_id, checker_id in budgets_to_plan(now).values_list("space_id", "id"):
            if self._every(tasks.CATCH_UP_SECONDS, ("planning", checker_id)):
                _send(tasks.plan, space_id, checker_id)
        if self._every(_ADAPTING_GAP_SECONDS, "adapting"):
            _send(tasks.adapt_kinds)

    def _every(self, seconds: float, chore: Hashable) -> bool:
        due = time.monotonic() - self._last_done.get(chore, -seconds) >= seconds
        if due:
            self._last_done[chore] = time.monotonic()
        return due


def _send(task: Task[Any, None], *arguments: int | str) -> None:
    task.apply_async(arguments, expires=_MESSAGE_LIFE_SECONDS)
