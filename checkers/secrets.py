"""Secrets are read from the environment at each check, and never stored."""

import json
import os
from collections.abc import Collection
from urllib.parse import quote

from checkers.types.base import CheckError, Found, Result


class Secrets:
    def __init__(self, allowed: Collection[str]) -> None:
        self._allowed = allowed
        self._spellings: set[str] = set()

    def get(self, name: str) -> str:
        if name not in self._allowed:
            raise CheckError(f"The secret {name} isn't listed under secrets: in the policy file.")
        if not os.environ.get(name):
            raise CheckError(f"The secret {name} isn't set in the worker's environment.")
        secret = os.environ[name].strip()
        self._spellings |= {json.dumps(secret)[1:-1], quote(secret, safe="")}
        return secret

    def screen(self, result: Result) -> Result:
        """A source may echo the request, in a link to itself for one."""
        if self._spellings and isinstance(result, Found):
            text = json.dumps(result.value)
            if any(spelling in text for spelling in self._spellings):
                return CheckError("The selected value contains a secret. Select less of the reply.")
        return result
