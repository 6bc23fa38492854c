"""The queue's own steps, run here and now in place of a Celery worker."""

from checkers.claiming import claim
from checkers.reporting import report
from checkers.running import ask
from knowledge.models import Checker
from knowledge.services import uses
from knowledge.services.rechecks import queue_scheduled
from knowledge.store.settling import settle_some


def take(name="prices"):
    checker = Checker.objects.get(name=name)
    return claim(checker.space_id, checker.pk)


def finish(claimed):
    if claimed.jobs:
        report(claimed, ask(claimed))


def work():
    uses.flush()
    queue_scheduled()
    for checker in Checker.objects.all():
        while claimed := claim(checker.space_id, checker.pk):
            finish(claimed)


def settle(space):
    while settle_some(space.pk):
        pass
