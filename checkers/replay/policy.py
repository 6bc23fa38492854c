"""All that a schedule is ever told. It never holds the trace, so it can't see the future."""

from knowledge.learning.state import Flags, Ints


class Policy:
    def meet(self, kinds: Ints, entities: Ints, now: int) -> None:
        """Facts have been sighted for the first time. They take the next free numbers."""

    def hear(self, reads: Ints, now: int) -> None:
        """How often each fact has just been read."""

    def choose(self, checks: int, now: int) -> Ints:
        """At most so many distinct facts. It is asked again until it has spent all, or passes."""
        raise NotImplementedError

    def learn(self, facts: Ints, changed: Flags, now: int) -> None:
        """What the checks that it chose have found."""
