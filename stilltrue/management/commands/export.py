import gzip
import os
import sys
from collections.abc import Iterable
from contextlib import closing, nullcontext
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, get_args

from django.core.management import CommandError, CommandParser
from tqdm import tqdm

from knowledge.accounts.spaces import DEFAULT_SPACE
from knowledge.fields import parse
from knowledge.transfer.exporting import ExportFormat, export
from knowledge.transfer.options import Options
from stilltrue.management.base import StoreCommand
from stilltrue.management.transfer import at_the_console, existing_space


class Command(StoreCommand):
    help = "Write out a space: all of it as JSON Lines, or its present values as CSV."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--space", default=DEFAULT_SPACE)
        parser.add_argument("--subject", help='only this subject; "" is shared knowledge')
        parser.add_argument(
            "-o", "--output", type=Path, help="in place of standard output; .gz compresses it"
        )
        parser.add_argument(
            "--format", choices=get_args(ExportFormat), help="jsonl, or csv for a .csv output"
        )

    def run(self, **options: Any) -> None:
        path: Path | None = options["output"]
        by_name: ExportFormat = (
            "csv" if path and ".csv" in map(str.lower, path.suffixes) else "jsonl"
        )
        format = options["format"] or by_name
        subject = parse(Options, {"subject": options["subject"]}).subject
        actor = at_the_console(existing_space(options["space"]))
        with closing(export(actor, format, subject)) as chunks:
            try:
                if path is None:
                    sys.stdout.buffer.writelines(chunks)
                    sys.stdout.flush()
                else:
                    _save(chunks, path)
            except BrokenPipeError:
                # Its reader has had enough. Python would complain again as it flushes at exit.
                os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
                sys.exit(1)
            except OSError as error:
                raise CommandError(f"Can't write {path or 'it'}: {error.strerror}.") from None


def _save(chunks: Iterable[bytes], path: Path) -> None:
    """Whole or not at all, so that a failure leaves the last backup as it was."""
    if path.exists() and not path.is_file():
        with path.open("wb") as device:
            device.writelines(chunks)
        return
    path = path.resolve()
    with NamedTemporaryFile(dir=path.parent, prefix=f".{path.name}.", delete=False) as file:
        try:
            packs = path.suffix == ".gz"
            with (
                gzip.GzipFile(path.name, "wb", 6, file) if packs else nullcontext(file) as target,
                tqdm(desc="Exporting", unit="B", unit_scale=True, disable=None, leave=False) as bar,
            ):
                for chunk in chunks:
                    bar.update(target.write(chunk))
            file.flush()
            os.fsync(file.fileno())
            Path(file.name).replace(path)
        finally:
            Path(file.name).unlink(missing_ok=True)
