"""The rest of an import's undo, of which `services.decisions.undo` does only the first rows.

The marker has voided every observation by then. This folds their facts again without them.
"""

from array import array

from django.db.models import Exists, OuterRef, QuerySet

from knowledge.accounts.actors import Actor
from knowledge.models import Observation, Operation
from knowledge.services.decisions import UNDONE_AT_ONCE, take_back
from knowledge.transfer.models import Import, Upload
from knowledge.transfer.pacing import Pacer
from knowledge.transfer.staging import Progress


def unfinished() -> QuerySet[Import]:
    undo = Operation.objects.filter(undoes=OuterRef("operation"))
    return Import.objects.filter(Exists(undo)).exclude(state=Import.State.UNDONE)


def finish_all(actor: Actor, progress: Progress) -> None:
    """Several may do this at once: a turn that another has taken is passed over."""
    pacer = Pacer(actor)
    for job in unfinished().filter(space_id=actor.space_id).select_related("operation"):
        assert job.operation
        this = Import.objects.filter(pk=job.pk)
        left = Observation.objects.filter(operation=job.operation, id__gt=job.undone_through)
        ids = array("q", left.order_by("id").values_list("id", flat=True).iterator())
        for start in range(0, len(ids), UNDONE_AT_ONCE):
            some = list(ids[start : start + UNDONE_AT_ONCE])
            with pacer.turn() as ledger:
                if this.filter(undone_through__lt=some[-1]).update(undone_through=some[-1]):
                    take_back(ledger, job.operation, Observation.objects.filter(id__in=some))
            progress("Undoing", start / len(ids))
        with pacer.turn():
            this.update(state=Import.State.UNDONE)
            Upload.objects.filter(job=job).delete()
