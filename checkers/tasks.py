"""Celery's tasks. A message only says where there is work, so losing or repeating one is safe."""

import time

from celery import shared_task

from checkers import running
from knowledge.store import settling


@shared_task(name="stilltrue.run_checks")
def run_checks(space_id: int, checker_id: int) -> None:
    running.work_on(space_id, checker_id)


@shared_task(name="stilltrue.settle")
def settle(space_id: int) -> None:
    turn_ends = time.monotonic() + running.TURN_SECONDS
    while time.monotonic() < turn_ends and settling.settle_some(space_id):
        time.sleep(0.02)  # Lets other processes' writes in.
