"""An import's life: uploaded, previewed, started, and then done or failed.

A worker does the dashboard's, so they outlast the page and a restart. A command does its own.
"""

import io
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from django.db.models import Q, QuerySet

from knowledge import clock, outages
from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Space
from knowledge.accounts.spaces import keeper
from knowledge.errors import ConflictError, InvalidError, NotFoundError, RefusedError
from knowledge.models.decisions import IMPORT
from knowledge.rules.times import DAY
from knowledge.services.decisions import require_operator
from knowledge.store.locking import writing, writing_to
from knowledge.store.pruning import delete_some
from knowledge.store.rows import to_json
from knowledge.transfer import importing, undoing
from knowledge.transfer.importing import LEASE, report_of
from knowledge.transfer.models import Import, Upload
from knowledge.transfer.options import Options
from knowledge.transfer.report import Report
from knowledge.transfer.staging import Progress, Step

UPLOADS_KEPT = DAY

State = Import.State

# Where each step starts and ends on a job's one progress bar.
_PERCENTS = {"Reading": (0, 40), "Comparing": (40, 100), "Writing": (40, 100), "Undoing": (0, 100)}
_INTERRUPTED = "It was interrupted."

logger = logging.getLogger(__name__)


def describe(actor: Actor, space: Space, name: str, options: Options) -> Import:
    """A job that isn't saved yet."""
    require_operator(actor)
    return Import(
        space=space,
        name=name.encode(errors="replace").decode()[:200],
        actor=actor.signature,
        may_restore=actor.scope >= Scope.ADMIN,
        options=options.model_dump(exclude_defaults=True),
        created_at=clock.now(),
        state=State.CHECKING,
    )


def preview(job: Import, file: IO[bytes], progress: Progress) -> Report:
    with importing.checked(job, file, progress) as staged:
        return importing.preview(job, staged, progress)


def run(job: Import, file: IO[bytes], progress: Progress) -> Report:
    """Writes nothing if a row is bad, unless bad rows are to be skipped."""
    with importing.checked(job, file, progress) as staged:
        found, is_upload = staged.report, job.pk is not None
        # An upload's bad rows were settled when it was started.
        if found.bad and not (staged.options.skip_bad_rows or is_upload):
            return Report(found.format, bad=found.bad, problems=found.problems)
        # Otherwise a row could give way to a value that is about to be taken back.
        undoing.finish_all(keeper(job.space, IMPORT), progress)
        if not is_upload:
            job.state, job.leased_until = State.WRITING, clock.now() + LEASE
            job.save()
        try:
            importing.write(job, staged, progress)
        except (RefusedError, KeyboardInterrupt) as error:
            if not isinstance(error, importing.OvertakenError):
                _end(job, State.FAILED, str(error) or _INTERRUPTED)
            raise
        _end(job, State.DONE)
        return report_of(job)


def upload(actor: Actor, name: str, content: bytes, options: Options) -> Import:
    job = describe(actor, Space.objects.get(pk=actor.space_id), name, options)
    with writing():
        job.save()
        Upload.objects.create(job=job, content=content)
    return job


def find(actor: Actor, job_id: int) -> Import:
    job = Import.objects.filter(space_id=actor.space_id, pk=job_id).first()
    if job is None:
        raise NotFoundError("There is no such import. One that isn't started is kept for a day.")
    return job


def check_again(actor: Actor, job_id: int, options: Options) -> None:
    with _not_started(actor, job_id) as job:
        job.options = options.model_dump(exclude_defaults=True)
        job.state, job.report, job.error = State.CHECKING, "{}", ""
        job.save()


def start(actor: Actor, job_id: int, *, skip_bad_rows: bool) -> None:
    with _not_started(actor, job_id) as job:
        if job.error:
            raise ConflictError(job.error)
        if report_of(job).bad and not skip_bad_rows:
            raise InvalidError("Some rows are bad. Correct them, or choose to skip them.")
        if report_of(job).format == "stilltrue":
            actor.require_whole_space()
        job.state = State.WRITING
        job.save()


def discard(actor: Actor, job_id: int) -> None:
    with _not_started(actor, job_id) as job:
        job.delete()


def waiting() -> QuerySet[Import]:
    """Those with work to do, and nobody doing it."""
    to_do = Q(state__in=[State.CHECKING, State.WRITING]) | Q(pk__in=undoing.unfinished())
    return Import.objects.filter(to_do, leased_until__lte=clock.now())


def work_on(job_id: int) -> None:
    """For a worker. Of several that are told of one job, only the first gets it."""
    if not waiting().filter(pk=job_id).update(leased_until=clock.now() + LEASE):
        return
    job = Import.objects.select_related("space").get(pk=job_id)
    this = Import.objects.filter(pk=job_id)

    def progress(step: Step, share: float) -> None:
        start, end = _PERCENTS[step]
        this.update(percent=int(start + share * (end - start)), leased_until=clock.now() + LEASE)

    try:
        _do(job, progress)
    except Exception as error:
        if isinstance(error, importing.OvertakenError) or outages.is_outage(error):
            raise  # The job is as sound as it was, and whoever has the lease next goes on with it.
        if not isinstance(error, RefusedError):
            logger.exception("Import %s failed", job_id)
        cause = (
            str(error) if isinstance(error, RefusedError) else "It failed: see the server's log."
        )
        if job.state == State.CHECKING:
            this.update(state=State.PREVIEWED, error=cause)
        else:
            _end(job, State.FAILED, cause)
    this.update(leased_until=0, percent=0)


def forget_old_uploads(now: int) -> bool:
    old = Import.objects.filter(state=State.PREVIEWED, created_at__lt=now - UPLOADS_KEPT)
    return delete_some(old, most=1)  # Each holds a whole file.


def _do(job: Import, progress: Progress) -> None:
    content = Upload.objects.filter(job=job).values_list("content", flat=True).first()
    if undoing.unfinished().filter(pk=job.pk).exists():
        undoing.finish_all(keeper(job.space, IMPORT), progress)
    elif content is None:
        _end(job, State.FAILED, _INTERRUPTED)  # A command, which was killed.
    elif job.state == State.CHECKING:
        report = preview(job, io.BytesIO(content), progress)
        Import.objects.filter(pk=job.pk).update(state=State.PREVIEWED, report=to_json(report))
    else:
        run(job, io.BytesIO(content), progress)


@contextmanager
def _not_started(actor: Actor, job_id: int) -> Iterator[Import]:
    require_operator(actor)
    with writing_to(actor.space_id):
        job = find(actor, job_id)
        if job.state != State.PREVIEWED:
            raise ConflictError("This import is already under way, or over.")
        job.actor, job.may_restore = actor.signature, actor.scope >= Scope.ADMIN
        job.leased_until = 0
        yield job


def _end(job: Import, state: State, error: str = "") -> None:
    """Values are kept in the store alone, so the file goes, and the preview's samples with it."""
    with writing():
        stored = Import.objects.get(pk=job.pk)
        report = report_of(stored) if stored.rows_done or state == State.DONE else Report()
        report.samples = []
        Import.objects.filter(pk=job.pk, state=State.WRITING).update(
            state=state, error=error, report=to_json(report), leased_until=0
        )
        Upload.objects.filter(job=job).delete()
    job.refresh_from_db()
