"""The register of checkers. The `checkers` package gives their settings a meaning."""

from typing import Any, NamedTuple

from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import ConflictError, NotFoundError, unknown
from knowledge.models import Checker, Fact, Operation, Recheck
from knowledge.store import settling
from knowledge.store.catalog import revise
from knowledge.store.ledger import Ledger, open_ledger
from knowledge.store.timeline import Timeline


class Registration(NamedTuple):
    type: str
    settings: dict[str, Any]
    shown: dict[str, Any]  # What the audit log may keep of them.
    shared_by: list[str] | None


def find_checker(actor: Actor, name: str) -> Checker:
    checkers = Checker.objects.filter(space_id=actor.space_id).select_related("space")
    if "\0" not in name and (found := checkers.filter(name=name).first()):
        return found
    raise NotFoundError(unknown("checker", name, checkers.values_list("name", flat=True)))


def register_checker(actor: Actor, name: str, entry: Registration, reason: str = "") -> None:
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        earlier = Operation.objects.filter(
            space_id=actor.space_id, action__in=["set checker", "delete checker"], target=name
        )
        before = earlier.values_list("after", flat=True).last()
        # Their results would be discarded, so checks that hang needn't keep their lanes.
        under_way = Recheck.objects.filter(checker__space_id=actor.space_id, checker__name=name)
        outdated = under_way.filter(leased_until__gt=0).exclude(checker__settings=entry.settings)
        outdated.update(lease="", leased_until=0, not_before=ledger.now)
        stored = {"type": entry.type, "settings": entry.settings, "shared_by": entry.shared_by}
        has_budget, was = (
            bool(entry.settings.get("checks_per_day")),
            ledger.catalog.checkers.get(name),
        )
        checker, _ = Checker.objects.update_or_create(
            space_id=actor.space_id,
            name=name,
            defaults=stored | {"plan_at": 0 if has_budget else None},
        )
        # The new settings may well be the cure for whatever was failing.
        _end_waits(ledger, checker)
        for timeline in _facts_with(ledger, rest_until__gt=ledger.now):
            timeline.touched = timeline.row.checker_name(ledger.catalog.kinds) == name
        ledger.record("set checker", target=name, before=before, after=entry.shown, reason=reason)
        ledger.catalog = revise(actor.space_id)
        if was and was.has_budget != has_budget:
            scheduled = Recheck.objects.filter(checker=checker, priority=Recheck.Priority.SCHEDULED)
            scheduled.filter(leased_until=0).delete()
            settling.settle_checker(actor.space_id, name, ledger.catalog)


def retry_checker(actor: Actor, name: str) -> None:
    """For someone who knows that the source is back."""
    actor.require(Scope.WRITE)
    with open_ledger(actor) as ledger:
        _end_waits(ledger, find_checker(actor, name))


def delete_checker(actor: Actor, name: str, reason: str = "") -> None:
    """Facts that named it are rechecked by their kind's checker again, if it has one."""
    actor.require_whole_space()
    with open_ledger(actor) as ledger:
        checker = find_checker(actor, name)
        if kinds := ledger.catalog.kinds_checked_by(name):
            raise ConflictError(
                f"{name} rechecks {', '.join(kinds)}. Give each such kind another checker, or none."
            )
        for timeline in _facts_with(ledger, checker=name):
            timeline.row.checker, timeline.row.check_args, timeline.touched = "", "{}", True
        # Jobs queued before their facts were given another checker go back to the schedule.
        queued = Recheck.objects.filter(checker=checker).values_list("pk", flat=True)
        for timeline in ledger.by_id(list(queued)):
            timeline.touched = True
        checker.delete()
        ledger.record("delete checker", target=name, reason=reason)
        ledger.catalog = revise(actor.space_id)


def _end_waits(ledger: Ledger, checker: Checker) -> None:
    Checker.objects.filter(pk=checker.pk).update(paused_until=0, probes=0, failures=0)
    failing = Recheck.objects.filter(checker=checker, failures__gt=0)
    failing.update(failures=0, error="", not_before=ledger.now)


def _facts_with(ledger: Ledger, **unindexed: object) -> list[Timeline]:
    """In order of id, since by any other index a space takes three times as long to read."""
    facts = Fact.objects.filter(space_id=ledger.actor.space_id, **unindexed).order_by("id")
    return ledger.by_id(list(facts.values_list("id", flat=True)))
