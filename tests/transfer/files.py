"""Importing and exporting as the commands do, in this process."""

import io
import json

from knowledge.accounts.spaces import ensure_space
from knowledge.models import Fact, Observation, Operation, Proposal
from knowledge.services import decisions
from knowledge.transfer import exporting, jobs
from knowledge.transfer.models import Import
from knowledge.transfer.options import Options
from stilltrue.management.transfer import at_the_console


def quietly(step, share):
    assert 0 <= share <= 1


def bring(content, name="file", space="default", *, dry_run=False, progress=quietly, **options):
    if not isinstance(content, str | bytes):
        content = json.dumps(content, indent=1)
    file = io.BytesIO(content.encode() if isinstance(content, str) else content)
    space = ensure_space(space)
    job = jobs.describe(at_the_console(space), space, name, Options(**options))
    return (jobs.preview if dry_run else jobs.run)(job, file, progress)


def exported(space="default", format="jsonl", subject=None):
    return b"".join(exporting.export(at_the_console(ensure_space(space)), format, subject))


def table(*rows, header="entity,key,value,observed_at"):
    return "\n".join([header, *rows]) + "\n"


def fates(report):
    names = ("written", "proposed", "unchanged", "kept", "bad")
    return {name: count for name in names if (count := getattr(report, name))}


def faults(report):
    return {problem.line: problem.cause for problem in report.problems}


def work_off():
    """What a worker would do."""
    for job in jobs.waiting():
        jobs.work_on(job.pk)


def undo_import():
    job = Import.objects.exclude(operation=None).last()
    decisions.undo(at_the_console(job.space), job.operation_id)
    work_off()


def views(agent, **filters):
    """By value where that is text, and otherwise by key."""
    found = agent.get("facts", last_known=True, **filters)["items"]
    return {v["value"] if isinstance(v["value"], str) else v["key"]: v for v in found}


def everything():
    return [
        list(m.objects.order_by("id").values()) for m in (Fact, Observation, Operation, Proposal)
    ]
