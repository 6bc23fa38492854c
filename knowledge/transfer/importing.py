"""Previewing a file and writing it. Both compare its rows with the store in the same way."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import msgspec

from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.accounts.models import Space
from knowledge.errors import ConflictError, ForbiddenError
from knowledge.models import Operation
from knowledge.models.decisions import IMPORT
from knowledge.rules.times import MINUTE
from knowledge.store import settling
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.ledger import Ledger
from knowledge.store.locking import writing_to
from knowledge.store.rows import to_json
from knowledge.transfer import restoring
from knowledge.transfer.archive import FactLine
from knowledge.transfer.memories import Memories
from knowledge.transfer.models import Import
from knowledge.transfer.options import Options
from knowledge.transfer.pacing import Pacer
from knowledge.transfer.report import CHANGES, Report
from knowledge.transfer.staging import Progress, Staged, stage

ROWS_A_TURN = 500
LEASE = MINUTE
SAMPLES = 8

_CHARACTERS_A_ROW = 4096  # A longer value counts as several rows.


class OvertakenError(ConflictError):
    """A worker took the job for abandoned, and has gone on with it or ended it."""


@contextmanager
def checked(job: Import, file: IO[bytes], progress: Progress) -> Iterator[Staged]:
    """All of the file, read and checked. Neither `job` nor its space need have been saved."""
    options, kinds = Options.model_validate(job.options), set(_catalog(job.space).kinds)
    with stage(kinds, job.name, file, options, progress) as staged:
        if staged.report.format == "stilltrue" and not job.may_restore:
            raise ForbiddenError(
                "An export holds pins, operators' decisions and settings, so only an admin or the "
                "command line can restore it. Anyone who may write can import its CSV."
            )
        yield staged


def preview(job: Import, staged: Staged, progress: Progress) -> Report:
    """Takes no lock and writes nothing."""
    report, actor, done = staged.report, _importer(job.space), 0
    restoring.missing_settings(actor.space_id, _catalog(job.space), staged.settings, report)
    for records in _portions(staged, 0):
        portion = _compare(Ledger(actor, _catalog(job.space)), records, report, None)
        report.samples += portion.samples(SAMPLES - len(report.samples))
        for fate in portion.fates:
            report.count(fate)
        done += len(records)
        progress("Comparing", done / staged.total)
    return report


def write(job: Import, staged: Staged, progress: Progress) -> None:
    """Each turn commits its rows with the job's count of them, so an interrupted one can go on."""
    actor = _importer(job.space)
    report = report_of(job) if job.rows_done else staged.report
    with writing_to(actor.space_id):
        catalog = _catalog(job.space)
        settings = restoring.missing_settings(actor.space_id, catalog, staged.settings, report)
        restoring.put_settings(actor._replace(scope=Scope.ADMIN), settings)
        _record(job, report=to_json(report))

    pacer = Pacer(actor)
    for records in _portions(staged, job.rows_done):
        with pacer.turn() as ledger:
            _take_turn(job, ledger, records, report)
        progress("Writing", job.rows_done / staged.total)
    while settling.is_settling(actor.space_id):
        with pacer.turn():
            settling.settle_some(actor.space_id)
            _record(job)


def report_of(job: Import) -> Report:
    return msgspec.json.decode(job.report, type=Report)


def _take_turn(job: Import, ledger: Ledger, records: list[Any], report: Report) -> None:
    if job.operation and Operation.objects.filter(undoes=job.operation).exists():
        raise ConflictError("It was undone while it was still being written.")
    portion = _compare(ledger, records, report, job.operation)
    if changes := sum(fate in CHANGES for fate in portion.fates):
        operation = job.operation or ledger.record(IMPORT, target=job.name)
        ledger.operation = operation
        portion.apply()
        recast = {
            str(each.row.id): [each.before.kind, each.before.kind_set_by_operator, each.row.kind]
            for each in ledger.touched()
            if each.before.held and each.row.kind != each.before.kind
        }
        ledger.save()
        portion.finish()
        operation.actor, operation.kinds = job.actor, operation.kinds | recast
        operation.count += changes
        operation.save(update_fields=None if recast else ["actor", "count"])
    for fate in portion.fates:
        report.count(fate)
    done = job.rows_done + len(records)
    _record(
        job, operation=ledger.operation or job.operation, rows_done=done, report=to_json(report)
    )


def _record(job: Import, **reached: Any) -> None:
    as_left = Import.objects.filter(pk=job.pk, state=Import.State.WRITING, rows_done=job.rows_done)
    if not as_left.update(leased_until=clock.now() + LEASE, **reached):
        raise OvertakenError("It stood still for over a minute, and was given up.")
    for name, value in reached.items():
        setattr(job, name, value)


def _compare(
    ledger: Ledger, records: list[Any], report: Report, own: Operation | None
) -> Memories | restoring.Restoration:
    if report.format == "stilltrue":
        return restoring.Restoration(ledger, records, report, own)
    return Memories(ledger, records)


def _portions(staged: Staged, skip: int) -> Iterator[list[Any]]:
    portion: list[Any] = []
    weight = 0
    for record in staged.records(skip):
        if isinstance(record, FactLine):
            values, rows = list(record.values.values()), len(record.log) + len(record.inputs)
            # Half an answer's log may rest on what now rests on it, which would be a cycle.
            goes_on = bool(record.derivations and portion) and portion[-1].address == record.address
        else:
            values, rows, goes_on = [record.value], 1, False
        if weight >= ROWS_A_TURN and not goes_on:
            yield portion
            portion, weight = [], 0
        portion.append(record)
        weight += rows + sum(len(value.json) for value in values if value) // _CHARACTERS_A_ROW
    if portion:
        yield portion


def _importer(space: Space) -> Actor:
    return Actor(space.pk or 0, space.name, "agent", IMPORT, Scope.WRITE)


def _catalog(space: Space) -> Catalog:
    revision = Space.objects.filter(pk=space.pk).values_list("revision", flat=True).first()
    return catalog_at(space.pk or 0, revision or 0)
