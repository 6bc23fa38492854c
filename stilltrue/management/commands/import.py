# ruff: noqa: N999 (a command is named by its module)
import gc
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, get_args

from django.core.management import CommandError, CommandParser
from django.db import OperationalError
from tqdm import tqdm

from knowledge.accounts.models import Space
from knowledge.accounts.spaces import check_name, ensure_space
from knowledge.errors import NotFoundError, RefusedError
from knowledge.fields import parse
from knowledge.services.decisions import undo
from knowledge.transfer import jobs, undoing
from knowledge.transfer.models import Import
from knowledge.transfer.options import DateOrder, Format, Options
from knowledge.transfer.report import Report
from knowledge.transfer.staging import Progress, Step
from stilltrue.management.base import StoreCommand, add_space_option
from stilltrue.management.transfer import at_the_console


class Command(StoreCommand):
    help = "Bring in an export, CSV, Markdown, or the memories of mem0, MCP, LangGraph or Graphiti."

    def add_arguments(self, parser: CommandParser) -> None:
        what = parser.add_mutually_exclusive_group(required=True)
        what.add_argument("file", nargs="?", type=Path, help="may be gzipped; - is standard input")
        what.add_argument("--undo", type=int, metavar="NUMBER", help="take back an earlier import")
        add_space_option(parser)
        parser.add_argument("--dry-run", action="store_true", help="only show what would happen")
        parser.add_argument("--subject", help="whose the rows are, where they don't say")
        parser.add_argument("--format", choices=get_args(Format), help="if it isn't recognised")
        parser.add_argument("--dates", choices=get_args(DateOrder), help="how to read 03/04/2026")
        parser.add_argument("--timezone", help="of times that state none; UTC by default")
        parser.add_argument("--encoding", help="if it isn't recognised")
        parser.add_argument("--skip-bad-rows", action="store_true", help="import the others")

    def run(self, **options: Any) -> None:
        # Rows make many objects and no cycles, so collecting as often as usual only costs time.
        gc.set_threshold(100_000)
        if options["undo"] is None:
            self._import(options["file"], options)
        elif options["dry_run"]:
            raise CommandError("An undo has no dry run.")
        else:
            self._undo(options["undo"])

    def _import(self, path: Path, options: dict[str, Any]) -> None:
        stated = parse(Options, {name: options[name] for name in Options.model_fields})
        name, dry_run = check_name(options["space"]), options["dry_run"]
        try:
            opened = nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb")
        except OSError as error:
            raise CommandError(f"Can't read {path}: {error.strerror}.") from None
        space = Space.objects.filter(name=name).first() or Space(name=name)
        space = space if dry_run else ensure_space(name)
        job = jobs.describe(at_the_console(space), space, path.name, stated)
        try:
            with opened as file, _progress_bar() as progress:
                report = (jobs.preview if dry_run else jobs.run)(job, file, progress)
        except (RefusedError, KeyboardInterrupt, OSError, OperationalError, sqlite3.Error) as error:
            raise CommandError(
                f"{str(error).rstrip('.') or 'Interrupted'}. {_so_far(job)}"
            ) from None

        if dry_run or job.pk:
            self._summarise(job, report, "Would import" if dry_run else "Imported")
        for problem in report.problems:
            self.stderr.write(f"{path}, line {problem.line}: {problem.cause}", str)
        if report.bad:
            listed = f", of which {len(report.problems)} are listed" * bool(
                report.unlisted_problems
            )
            outcome = (
                "They were left out, and the others were imported."
                if job.pk
                else "Nothing was written. Correct them, or add --skip-bad-rows."
            )
            raise CommandError(f"Bad rows: {report.bad:,}{listed}. {outcome}")

    def _summarise(self, job: Import, report: Report, verb: str) -> None:
        whose = f", for {report.whose}" if report.whose else ""
        self.stdout.write(f"{verb} {job.name} ({report.format_name}) into {job.space.name}{whose}:")
        for words, count in report.tallies:
            self.stdout.write(f"{count:>9,}  {words}")
        for remark in report.remarks:
            self.stdout.write(remark)
        if job.operation:
            self.stdout.write(f"To take it back: import --undo {job.pk}")
        elif job.pk is None:
            self.stdout.write("This was a dry run, so nothing was written.")

    def _undo(self, number: int) -> None:
        job = Import.objects.filter(pk=number).exclude(operation=None).first()
        if job is None:
            raise NotFoundError(f"There is no import {number} that changed anything.")
        actor = at_the_console(job.space)
        if not undoing.unfinished().filter(pk=number).exists():
            undo(actor, job.operation_id)
        with _progress_bar() as progress:
            undoing.finish_all(actor, progress)
        self.stdout.write(f"Undone: the import of {job.name} into {job.space.name}.")


def _so_far(job: Import) -> str:
    if job.operation is None:
        return "Nothing was written."
    return (
        f"{job.operation.count:,} rows had been written. Import the file again for the rest, or "
        f"take them back with: import --undo {job.pk}"
    )


@contextmanager
def _progress_bar() -> Iterator[Progress]:
    """Shown only on a terminal."""
    shape = "{desc} {percentage:3.0f}%|{bar}| {remaining} left"
    with tqdm(desc="Reading", total=1, bar_format=shape, disable=None, leave=False) as bar:

        def show(step: Step, share: float) -> None:
            if not bar.disable and bar.desc != step:
                bar.desc = step
                bar.reset()
            bar.update(share - bar.n)

        yield show
