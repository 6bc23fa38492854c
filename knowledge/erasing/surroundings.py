"""What isn't tied to a fact, but may quote one or belong to its subject."""

from typing import Any

import msgspec
from django.db.models import Q, QuerySet

from knowledge import clock
from knowledge.accounts.models import Space
from knowledge.erasing.removing import ERASED
from knowledge.erasing.target import Target
from knowledge.errors import ConflictError
from knowledge.models import Checker, Event, Operation
from knowledge.store.rows import to_json
from knowledge.transfer.importing import report_of
from knowledge.transfer.models import Import, Upload

State = Import.State


def belongings(space: Space, target: Target) -> dict[str, QuerySet[Any]]:
    """What goes besides facts. An upload may be packed or in any encoding, so every one does."""
    found: dict[str, QuerySet[Any]] = {"uploads": Upload.objects.filter(job__space=space)}
    if target.what in ("subject", "space"):
        whose = {"subject": target.subject} if target.what == "subject" else {}
        found["tokens"] = space.token_set.filter(**whose)
        found["webhooks"] = space.webhook_set.filter(**whose)
    return found


def clear_imports(space: Space, target: Target) -> None:
    jobs = Import.objects.filter(space=space)
    if jobs.filter(state__in=[State.CHECKING, State.WRITING], leased_until__gt=clock.now()):
        raise ConflictError(
            "An import is under way, and might bring this back. Try again once it has ended."
        )
    jobs.filter(state__in=[State.CHECKING, State.PREVIEWED]).delete()
    jobs.filter(state=State.WRITING).update(state=State.FAILED)
    Upload.objects.filter(job__space=space).delete()
    for job in jobs:
        # What it says of rows that were never written can't be traced to any fact.
        report = msgspec.structs.replace(report_of(job), problems=[], notices={}, samples=[])
        if target.what == "subject":
            if target.subject in {*report.subjects, job.options.get("subject")}:
                job.name, job.options = ERASED, {}
                Operation.objects.filter(pk=job.operation_id or 0).update(target=ERASED)
            report.subjects.discard(target.subject)
        job.report, job.error = to_json(report), ERASED if job.state == State.FAILED else ""
        job.save(update_fields=["name", "options", "report", "error"])


def alarms(space: Space) -> list[Event]:
    """Call without the lock: no index finds them."""
    return list(Event.objects.filter(space=space, type=Event.Type.CHECKER_FAILING))


def clear_checker_errors(space: Space, failing: list[Event]) -> None:
    """A checker's latest error doesn't say which fact it came from."""
    Checker.objects.filter(space=space).update(error="")
    for event in failing:
        event.details = to_json(msgspec.json.decode(event.details) | {"error": ""})
    Event.objects.bulk_update(failing, ["details"], batch_size=500)


def remove_access(space: Space, target: Target) -> None:
    """A subject's tokens and webhooks, and what the audit log says of them."""
    owned, audited = belongings(space, target), Operation.objects.filter(space=space)
    bound = audited.filter(Q(after__subject=target.subject) | Q(before__subject=target.subject))
    prefixes = list(owned["tokens"].values_list("prefix", flat=True))
    hooks = list(bound.filter(action__endswith="webhook").values_list("target", flat=True))
    audited.filter(
        Q(pk__in=list(bound.values_list("pk", flat=True)))
        | Q(action="revoke token", after__prefix__in=prefixes)
        | Q(action__in=["set webhook", "delete webhook", "skip message"], target__in=hooks)
    ).update(target=ERASED, reason="", before=None, after=None)
    owned["tokens"].delete()
    owned["webhooks"].delete()
