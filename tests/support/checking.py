"""Defining a checker in a policy file, and seeing what it makes of a fact."""

import fcntl
import io
import json
from itertools import count
from typing import NamedTuple

from checkers.asking import Asker
from checkers.interface import Question, SourceDownError
from checkers.models import CheckRun
from checkers.policy_file import load_policy, read_policy
from checkers.registry import definition_of
from knowledge.accounts.spaces import keeper
from knowledge.models import Checker
from knowledge.rules.addresses import Address
from tests.support.agent import ago
from tests.support.queue import work


class Checked(NamedTuple):
    outcome: str
    value: object
    error: str


class Bench:
    """Each definition is a new checker, so that one's failures never hold back the next."""

    def __init__(self, admin, **defaults):
        self.admin, self.defaults = admin, defaults
        self._numbers = count()

    def define(self, secrets=(), **settings):
        self.name = f"c{next(self._numbers)}"
        policy = {
            "secrets": list(secrets),
            "checkers": {self.name: self.defaults | settings},
            "types": {self.name: {"fresh_for": "1h", "expire_after": "9h", "checker": self.name}},
        }
        file = io.BytesIO(json.dumps(policy).encode())
        load_policy(keeper(self.admin.space, "policy file"), read_policy(file))
        return self

    def save(self, value="before", key=None, args=None, **fields):
        """A stale fact. Returns its key."""
        key = key or f"k{next(self._numbers)}"
        if args is not None:
            fields["check"] = {"checker": self.name, "args": args}
        self.admin.write(key, value, kind=self.name, observed_at=ago("2h"), **fields)
        return key

    def check(self, value="before", key=None, args=None, entity="e", **fields):
        key = self.save(value, key, args, entity=entity, **fields)
        work()
        run = CheckRun.objects.filter(fact__entity=entity, fact__key=key).latest("pk")
        return Checked(run.outcome, self.admin.read(key, entity=entity).get("value"), run.error)

    def error(self, value="before", **fields):
        checked = self.check(value, **fields)
        assert checked[:2] == ("failed", value)
        return checked.error

    def trial(self, value="before", **args):
        """The bare result and what the source said, with nothing recorded."""
        checker = Checker.objects.get(name=self.name)
        asker = Asker(checker.space.secret_names)
        question = Question(Address("", "e", "k"), value, args, {}, {})
        [result] = asker.ask(definition_of(checker), [question])
        return result, asker.response

    def is_outage(self, value="before", **args):
        return isinstance(self.trial(value, **args)[0], SourceDownError)

    def shown(self):
        return next(c for c in self.admin.get("checkers")["items"] if c["name"] == self.name)


def is_unlocked(path):
    """A lock goes when the last process that holds it has ended, whoever its parent was."""
    with path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
    return True
