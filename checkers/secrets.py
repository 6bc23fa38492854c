"""Secrets are read from the environment at each check, and never stored."""

import os
from collections.abc import Collection

from checkers.types.base import CheckError


class Secrets:
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed

    def get(self, name: str) -> str:
        if name not in self._allowed:
            raise CheckError(f"The secret {name} isn't listed under secrets: in the policy file.")
        if not os.environ.get(name):
            raise CheckError(f"The secret {name} isn't set in the worker's environment.")
        return os.environ[name].strip()
