"""The rest of an import's undo, of which `services.decisions.undo` does only the first rows.

The marker has voided every observation by then. This folds their facts again without them.
"""

from django.db.models import QuerySet

from knowledge.accounts.actors import Actor
from knowledge.models import Observation
from knowledge.services.decisions import UNDONE_AT_ONCE, take_back
from knowledge.store.ledger import Ledger
from knowledge.transfer.models import Import, Upload
from knowledge.transfer.pacing import Turns
from knowledge.transfer.staging import Progress


def unfinished() -> QuerySet[Import]:
    return Import.objects.filter(operation__undo__isnull=False).exclude(state=Import.State.UNDONE)


def finish_all(actor: Actor, progress: Progress) -> None:
    """Several may do this at once: each turn starts where the last, of whoever, ended."""
    waiting, turns = unfinished().filter(space_id=actor.space_id), Turns(actor)
    done = 0
    while waiting.exists():
        with turns.next() as ledger:
            job = waiting.select_related("operation").first()
            done += _take_turn(ledger, job) if job else 0
        if job and job.operation:
            progress("Undoing", min(done / job.operation.count, 1))


def _take_turn(ledger: Ledger, job: Import) -> int:
    assert job.operation
    left = Observation.objects.filter(operation=job.operation, id__gt=job.undone_through)
    ids = list(left.order_by("id").values_list("id", flat=True)[:UNDONE_AT_ONCE])
    take_back(ledger, job.operation, Observation.objects.filter(id__in=ids))
    if len(ids) == UNDONE_AT_ONCE:
        Import.objects.filter(pk=job.pk).update(undone_through=ids[-1])
    else:
        Import.objects.filter(pk=job.pk).update(state=Import.State.UNDONE)
        Upload.objects.filter(job=job).delete()
    return len(ids)
