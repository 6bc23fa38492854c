"""The environment of a checker's child process. The worker's own has the store's keys in it."""

import os
import re
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from checkers import placeholders
from checkers.interface import CheckerType, Context, Question
from knowledge.fields import Note

_INHERITED = (
    "PATH",
    "HOME",
    "USER",
    "LOGNAME",
    "LANG",
    "LC_ALL",
    "LC_CTYPE",
    "TZ",
    "TMPDIR",
    "LD_LIBRARY_PATH",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
)


def _well_formed(variables: dict[str, str]) -> dict[str, str]:
    for name, value in variables.items():
        if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name):
            raise ValueError(f"{name!r} can't name a variable. Use letters, digits and _.")
        if not placeholders.only_secrets_in(value):
            raise ValueError(f"The only placeholder that {name} may hold is {{secret.NAME}}.")
    return variables


Variables = Annotated[dict[str, Note], Field(fail_fast=True), AfterValidator(_well_formed)]


def inherited() -> dict[str, str]:
    return {name: os.environ[name] for name in _INHERITED if name in os.environ}


def environment(variables: dict[str, str], question: Question, context: Context) -> dict[str, str]:
    filled = {n: placeholders.fill(v, question, str, context) for n, v in variables.items()}
    return inherited() | filled


class RunsCode(CheckerType):
    """The settings that the `command` and `python` checkers share."""

    env: Variables = {}
    """Its environment variables, besides a few such as PATH. Write a key as {secret.NAME}."""
    directory: Note | None = None
    """Where it runs, and where a Python module is looked for. By default, where the worker does."""

    def secret_names(self) -> set[str]:
        return placeholders.secrets_in(" ".join(self.env.values()))

    def shown(self) -> dict[str, Any]:
        return super().shown() | {"env": placeholders.masked(self.env)}
