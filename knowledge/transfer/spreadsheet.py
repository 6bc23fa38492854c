"""Cells that a spreadsheet mustn't take for formulas. An apostrophe makes one text."""

import re

# One that starts with apostrophes of its own gains another, so that reading back is exact.
_FORMULA = re.compile(r"'*(?:[\t\r]|\s*[=+\-@])")


def guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell
