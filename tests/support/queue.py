"""The queue's own steps, run here and now in place of a Celery worker."""

from checkers.claiming import claim
from checkers.lane import Lane
from checkers.webhooks.sending import send_next, webhooks_with_news
from knowledge import clock
from knowledge.accounts.models import Space
from knowledge.models import Checker
from knowledge.services import planning, uses
from knowledge.services.learning import learn_some
from knowledge.services.planning import hear_some
from knowledge.services.rechecks import queue_scheduled
from knowledge.store.settling import settle_some
from knowledge.store.turns import announce_some, spaces_to_catch_up


def take(name="prices", requests=1):
    checker = Checker.objects.get(name=name)
    return claim(checker.space_id, checker.pk, requests)


def finish(claimed):
    if claimed.jobs:
        Lane(claimed).run()


def work():
    """Until nothing more is due."""
    uses.flush()
    for _ in range(100):
        queue_scheduled()
        idle = not plan()
        for checker in Checker.objects.exclude(type="agent"):
            while claimed := claim(checker.space_id, checker.pk):
                finish(claimed)
                idle = False
        if idle:
            return
    raise AssertionError("The queue never comes to rest")


def learn():
    for space in Space.objects.all():
        settle(space)
        while learn_some(space.pk) | hear_some(space.pk):
            pass


def plan():
    budgets = Checker.objects.filter(plan_at__isnull=False)
    if budgets:
        learn()
    return sum(planning.plan(each.space_id, each.pk) for each in budgets)


def deliver():
    for space in spaces_to_catch_up():
        while settle_some(space.pk) or announce_some(space.pk):
            pass
    for webhook in webhooks_with_news(clock.now()):
        while send_next(webhook.pk):
            pass


def settle(space):
    while settle_some(space.pk):
        pass
