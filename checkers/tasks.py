"""Celery's tasks. A message only says where there is work, so losing or repeating one is safe."""

import threading
import time

from celery import shared_task

from checkers import retention, running
from checkers.webhooks import sending
from knowledge import clock
from knowledge.erasing import scrubbing
from knowledge.models import Mark
from knowledge.reads.upkeep import HEARTBEAT
from knowledge.search import embedding
from knowledge.services import learning, lifetimes, planning
from knowledge.store import census, planners, settling, turns
from knowledge.transfer import jobs

CATCH_UP_SECONDS = 1
REST_FOR_LEARNING = 9  # Times as long as it has worked.
PRUNING_GAP_SECONDS = 20
REST_FOR_PRUNING = 3

_embedding = threading.Lock()


@shared_task(name="stilltrue.beat")
def beat() -> None:
    """A task, so that a worker counts as running only while messages get through to it."""
    Mark.objects.update_or_create(name=HEARTBEAT, defaults={"at": clock.now()})


@shared_task(name="stilltrue.run_checks")
def run_checks(space_id: int, checker_id: int, version: str = "") -> None:
    running.work_on(space_id, checker_id, version)


@shared_task(name="stilltrue.catch_up")
def catch_up(space_id: int) -> None:
    """Finish what writes have put off, and tell the feed of answers that have turned."""
    turn_ends = time.monotonic() + CATCH_UP_SECONDS
    while time.monotonic() < turn_ends and (
        settling.settle_some(space_id) or turns.announce_some(space_id)
    ):
        time.sleep(0.02)  # Lets other processes' writes in.


@shared_task(name="stilltrue.advance_census")
def advance_census(space_id: int) -> None:
    turn_ends = time.monotonic() + CATCH_UP_SECONDS
    while time.monotonic() < turn_ends and census.advance(space_id):
        time.sleep(0.02)


@shared_task(name="stilltrue.analyse")
def analyse() -> None:
    planners.analyse_outgrown()


@shared_task(name="stilltrue.deliver")
def deliver(webhook_id: int) -> None:
    turn_ends = time.monotonic() + running.TURN_SECONDS
    while time.monotonic() < turn_ends and sending.send_next(webhook_id):
        pass


@shared_task(name="stilltrue.work_on_import")
def work_on_import(job_id: int) -> None:
    jobs.work_on(job_id)


@shared_task(name="stilltrue.finish_erasing")
def finish_erasing() -> None:
    if scrubbing.is_overdue(clock.now()):
        scrubbing.scrub()


@shared_task(name="stilltrue.embed")
def embed() -> None:
    """One at a time in a worker, so that it takes at most one core."""
    if _embedding.acquire(blocking=False):
        try:
            turn_ends = time.monotonic() + running.TURN_SECONDS
            while time.monotonic() < turn_ends and embedding.embed_some():
                pass
        finally:
            _embedding.release()


@shared_task(name="stilltrue.learn")
def learn(space_id: int) -> None:
    """It holds the space's lock while it works, so it leaves most of the time to agents."""
    turn_ends = time.monotonic() + CATCH_UP_SECONDS
    while (started := time.monotonic()) < turn_ends:
        if not learning.learn_some(space_id) | planning.hear_some(space_id):
            return
        time.sleep(min((time.monotonic() - started) * REST_FOR_LEARNING, CATCH_UP_SECONDS))


@shared_task(name="stilltrue.plan")
def plan(space_id: int, checker_id: int) -> None:
    learn(space_id)
    planning.plan(space_id, checker_id)


@shared_task(name="stilltrue.prune")
def prune() -> None:
    """A batch of each in turn, so that one table's backlog doesn't hold up the others."""
    turn_ends = time.monotonic() + running.TURN_SECONDS
    steps = list(retention.STEPS)
    while steps and (started := time.monotonic()) < turn_ends:
        steps = [step for step in steps if step(clock.now())]
        if steps:
            time.sleep((time.monotonic() - started) * REST_FOR_PRUNING)


@shared_task(name="stilltrue.adapt_kinds")
def adapt_kinds() -> None:
    lifetimes.adapt_learning_kinds()
