from pathlib import Path
from typing import Any

from django.core.management import CommandError, CommandParser

from checkers.replay import chart, history, report
from checkers.replay.files import COLUMNS, SHIPPED, read_rows
from checkers.replay.harness import DEMANDS, Setting, compare
from checkers.replay.trace import trace_of
from knowledge.errors import RefusedError
from stilltrue.management.base import StoreCommand

MOST_CHECKS_PER_DAY = 10**9


class Command(StoreCommand):
    help = "Measure the learned schedule against fixed TTLs, on a history of changes."

    def add_arguments(self, parser: CommandParser) -> None:
        source = parser.add_mutually_exclusive_group(required=True)
        source.add_argument(
            "trace",
            nargs="?",
            help=f"a CSV file of {','.join(COLUMNS)}, plain or gzip; or {', '.join(SHIPPED)}",
        )
        source.add_argument("--space", help="replay this space's own history instead")
        parser.add_argument("--checks-per-day", type=float, required=True, metavar="N")
        parser.add_argument("--demand", choices=DEMANDS, default="uniform", help="how reads fall")
        parser.add_argument("--seed", type=int, default=0, metavar="K", help="of the reads")
        parser.add_argument("--json", action="store_true", help="print JSON in place of the table")
        parser.add_argument(
            "--chart",
            type=Path,
            metavar="FILE.svg",
            help="also plot wrong answers from a third to three times the budget",
        )

    def handle(self, *args: Any, **options: Any) -> None:
        if not 0 < options["checks_per_day"] <= MOST_CHECKS_PER_DAY:
            raise CommandError(f"--checks-per-day is above 0 and at most {MOST_CHECKS_PER_DAY:,}.")
        if options["seed"] < 0:
            raise CommandError("--seed is a whole number, 0 or more.")
        if options["chart"] and options["chart"].suffix.lower() != ".svg":
            raise CommandError("The chart is an SVG file, so its name must end in .svg.")
        if options["space"] is not None:
            super().handle(*args, **options)
            return
        try:  # A file needs no database.
            self.run(**options)
        except RefusedError as error:
            raise CommandError(str(error)) from None

    def run(self, **options: Any) -> None:
        if (space := options["space"]) is not None:
            trace = trace_of(history.rows_of_space(space))
            name, changes = f"the space {space}", "Only the changes that were seen"
            (self.stderr if options["json"] else self.stdout).write(history.CAVEAT, str)
        else:
            path = Path(options["trace"])
            trace = trace_of(
                read_rows(
                    SHIPPED[str(path)] if str(path) in SHIPPED and not path.exists() else path
                )
            )
            name, changes = path.name.split(".")[0], "The trace's own changes"

        setting = Setting(options["checks_per_day"], options["demand"], options["seed"])
        scores = compare(trace, setting)
        self.stdout.write(
            report.as_json(scores) if options["json"] else report.as_table(trace, setting, scores)
        )
        if options["chart"]:
            curve = {setting.checks_per_day: scores}
            for budget in (setting.checks_per_day * factor for factor in chart.BUDGET_FACTORS):
                if budget not in curve:
                    curve[budget] = compare(trace, setting._replace(checks_per_day=budget))
            note = f"{changes}; simulated {setting.demand} reads. Lower is better."
            try:
                options["chart"].write_text(chart.chart(name, note, curve), encoding="utf-8")
            except OSError as error:
                raise CommandError(f"Can't write {options['chart']}: {error.strerror}.") from None
