"""Running one check, so that neither a crash nor a secret gets out of it.

Secrets are read from the environment at each check, and never stored.
"""

import json
import logging
import os
from collections.abc import Collection, Sequence
from urllib.parse import quote

from checkers.interface import CheckError, CheckerType, Found, Question, Refuted, Result

MAX_MESSAGE = 500
HIDDEN = "(hidden)"

logger = logging.getLogger(__name__)


class Asker:
    """The context of one check."""

    def __init__(self, allowed_secrets: Collection[str]) -> None:
        self._allowed = allowed_secrets
        self._spellings: set[str] = set()
        self._seen: list[str | bytes] = []

    def secret(self, name: str) -> str:
        if name not in self._allowed:
            raise CheckError(f"The secret {name} isn't listed under secrets: in the policy file.")
        if not (secret := os.environ.get(name, "").strip()):
            raise CheckError(f"The secret {name} isn't set in the environment.")
        escaped = json.dumps(secret)[1:-1]
        self._spellings |= {secret, escaped, escaped.replace("/", "\\/"), quote(secret, safe="")}
        return secret

    def saw(self, response: str | bytes) -> None:
        self._seen.append(response)

    @property
    def response(self) -> str:
        texts = [t if isinstance(t, str) else t.decode(errors="replace") for t in self._seen]
        return self._without_secrets("\n\n".join(texts))

    def ask(self, definition: CheckerType, questions: Sequence[Question]) -> list[Result]:
        try:
            return [self.screen(result) for result in definition.check(questions, self)]
        except CheckError as error:
            return [self.screen(error)] * len(questions)
        except Exception as error:
            # The job backs off like any other failure, so that it can't block the rest.
            logger.exception("A %s checker crashed", definition.type)
            crash = CheckError(f"The checker crashed ({type(error).__name__}). See the log.")
            return [crash] * len(questions)

    def screen(self, result: Result) -> Result:
        """A source may echo the request, in a link to itself for one."""
        if isinstance(result, Found):
            text = json.dumps(result.value, default=str) if self._spellings else ""
            if any(spelling in text for spelling in self._spellings):
                return CheckError("The selected value contains a secret. Select less of the reply.")
        elif isinstance(result, Refuted):
            return Refuted(self._storable(result.why))
        else:
            result.args = (self._storable(str(result)),)
        return result

    def _storable(self, message: str) -> str:
        text = self._without_secrets(message).replace("\0", "")[:MAX_MESSAGE]
        return text.encode(errors="replace").decode()

    def _without_secrets(self, text: str) -> str:
        for spelling in sorted(self._spellings, key=len, reverse=True):
            text = text.replace(spelling, HIDDEN)
        return text
