"""What the tests of the `python` checker have it call."""

import fcntl
import os
import re
import sys
from datetime import date
from decimal import Decimal
from pathlib import Path

from checkers.interface import CheckError, Found, Refuted, SourceDownError

RESULTS = {
    "plain": {"price": Decimal("9.50"), "on": date(2026, 3, 1), "tags": ("a",)},
    "none": None,
    "found": Found(8),
    "refuted": Refuted("Withdrawn."),
    "opaque": object(),
    "misdated": Found(8, "today"),
}
ERRORS = {
    "bug": KeyError("price"),
    "error": CheckError("No such product."),
    "down": SourceDownError("The shop is shut."),
}


def by_name(question):
    print("Chatter that isn't the result", sys.stdin.read())
    name = question.args["name"]
    if name == "exit":
        os._exit(3)
    if name in ERRORS:
        raise ERRORS[name]
    return RESULTS[name]


async def freight(question):
    return question.args["kg"] * sum(question.inputs.values())


def dated(question):
    return Found(len(question.memo), question.args["at"], {"seen": "yes"})


def variables(question):
    return sorted(name for name, value in os.environ.items() if value == "hunter2")


def process_id(question):
    """With `lock`, it hangs without ever letting another thread of its process run."""
    if path := question.args.get("lock"):
        with Path(path).open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            print("locked", file=lock, flush=True)
            re.fullmatch(r"(a+)+b", "a" * 99)
    return os.getpid()
