"""Judging a fact, or an answer together with all that it rests on."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

from knowledge.rules import belief
from knowledge.rules.addresses import Address
from knowledge.rules.ageing import Reason, Standing, State, Verdict, stand
from knowledge.rules.kinds import Kind
from knowledge.rules.log import Bindings, Held
from knowledge.rules.values import fingerprint

# A long chain that is all out has a path for each link: millions of steps, without a limit.
MAX_PATH_STEPS = 20_000

_SEVERITY = {"expired": 0, "stale": 1, "fresh": 2}


class Node(Struct, gc=False):
    """An address and what it holds. `held` is None before its first write, or if that is undone."""

    id: int
    address: Address
    kind: str
    held: Held | None
    value: str
    checker: str = ""
    check_args: str = "{}"

    @property
    def digest(self) -> str:
        return self.held.digest if self.held else ""

    @property
    def inputs(self) -> Bindings:
        return self.held.inputs if self.held else ()

    def checker_name(self, kinds: Mapping[str, Kind]) -> str:
        """What rechecks this, if anything does. Pins are never checked."""
        if self.held is None or self.held.pinned:
            return ""
        return self.checker or kinds[self.kind].checker


class Culprit(NamedTuple):
    reason: Reason
    path: list[Node]

    @property
    def node(self) -> Node:
        return self.path[-1]


class Reading(Struct):
    """The one result of a read. JSON, sentences and pages all present this."""

    node: Node
    held: Held
    at: int
    own: Standing
    state: State
    freshness: float
    half_life: int  # Of whichever has faded most.
    p: float
    stale_at: int
    expires_at: int
    because: list[Culprit]
    weakest: Node | None
    hidden: bool  # A strict kind keeps its value from agents.
    checker: str
    can_be_rechecked: bool  # It, or something that it rests on, has a checker.
    because_omitted: int = 0
    size: int = 1  # Roughly what it costs to work out and to send.

    @property
    def verdict(self) -> Verdict:
        return "out" if self.because else "in"

    @property
    def met(self) -> str:
        """Fresh, stale or out."""
        return "out" if self.because else self.state

    @property
    def inputs_changed(self) -> list[Node]:
        """Its own inputs, so that it takes a new derivation to bring it back."""
        return [c.node for c in self.because if c.reason == "changed" and len(c.path) == 2]

    @property
    def seen(self) -> str:
        """Moves with the value, an answer's changed inputs, and any operator's decision."""
        inputs = [node.digest for node in self.inputs_changed]
        return fingerprint(f"{self.held.digest} {self.held.judgements} {inputs}".encode())

    @property
    def age(self) -> int:
        return max(self.at - self.held.checked_at, 0)

    @property
    def status(self) -> belief.Status:
        if self.held.pinned:
            return "unknown" if self.because else "confirmed"
        probed = bool(self.held.evidence)
        return belief.status(self.p, self.own.live, probed=probed, usable=not self.because)


class Judge[N: Node]:
    """Reads any of `nodes` at one time, weighing each once. They include all their inputs."""

    def __init__(self, nodes: Mapping[int, N], kinds: Mapping[str, Kind], at: int) -> None:
        self.nodes = nodes
        self.kinds = kinds
        self.at = at
        self.standings = {
            node.id: stand(node.held, kinds[node.kind], at) for node in nodes.values() if node.held
        }

    def read(self, fact_id: int) -> Reading:
        node, own = self.nodes[fact_id], self.standings[fact_id]
        assert node.held
        if node.held.inputs:
            return self._read_answer(node, node.held, own)
        strict, checker = self.kinds[node.kind].strict, node.checker_name(self.kinds)
        return Reading(
            node,
            node.held,
            self.at,
            own,
            own.state,
            own.freshness,
            own.half_life,
            own.p,
            own.moments.stale_at,
            own.moments.expires_at,
            because=[Culprit(own.reason, [node])] if own.reason else [],
            weakest=None,
            hidden=strict and own.state == "expired",
            checker=checker,
            can_be_rechecked=bool(checker),
        )

    def support(self, *fact_ids: int) -> list[int]:
        """These and all that they rest on, nearest first, even through changed inputs."""
        found, seen = list(fact_ids), set(fact_ids)
        for current in found:
            for input_id, _ in self.nodes[current].inputs:
                if input_id not in seen and input_id in self.standings:
                    seen.add(input_id)
                    found.append(input_id)
        return found

    def changed_inputs(self, fact_id: int) -> list[int]:
        inputs = self.nodes[fact_id].inputs
        return [input_id for input_id, bound in inputs if self.nodes[input_id].digest != bound]

    def at_fault(self, fact_id: int) -> list[int]:
        """What a read of this should have rechecked: all that is stale or out by itself."""
        return [
            each
            for each in self.support(fact_id)
            if self.standings[each].state != "fresh"
            or self.standings[each].reason
            or self.changed_inputs(each)
        ]

    def one_cause_each(self, inputs_first: Iterable[N]) -> dict[int, tuple[int, Reason]]:
        """For each that is out, one culprit of its `because`, all in a single pass."""
        causes: dict[int, tuple[int, Reason]] = {}
        for node in inputs_first:
            if changed := self.changed_inputs(node.id):
                causes[node.id] = changed[0], "changed"
            elif fallen := [input_id for input_id, _ in node.inputs if input_id in causes]:
                causes[node.id] = causes[fallen[0]]
            elif node.held and (reason := self.standings[node.id].reason):
                causes[node.id] = node.id, reason
        return causes

    def _read_answer(self, node: Node, held: Held, own: Standing) -> Reading:
        support = self.support(node.id)
        standings = [self.standings[fact_id] for fact_id in support]
        ranks = [(_SEVERITY[standing.state], standing.freshness) for standing in standings]
        weakest = ranks.index(min(ranks))
        state = standings[weakest].state
        faintest = min(standings, key=lambda standing: standing.freshness)
        because, omitted = self._culprits(node.id)
        return Reading(
            node,
            held,
            self.at,
            own,
            state,
            freshness=faintest.freshness,
            half_life=faintest.half_life,
            p=min(standing.p for standing in standings),
            stale_at=min(standing.moments.stale_at for standing in standings),
            expires_at=min(standing.moments.expires_at for standing in standings),
            because=because,
            weakest=self.nodes[support[weakest]],
            hidden=bool(because) and self._is_hidden(support),
            checker=node.checker_name(self.kinds),
            can_be_rechecked=any(self.nodes[each].checker_name(self.kinds) for each in support),
            because_omitted=omitted,
            size=len(support) + sum(len(culprit.path) for culprit in because),
        )

    def _is_hidden(self, support: list[int]) -> bool:
        """Something strict has expired, or was replaced, so what it was can't be confirmed."""
        strict = {each for each in support if self.kinds[self.nodes[each].kind].strict}
        if not strict:
            return False
        if any(self.standings[each].state == "expired" for each in self.support(*strict)):
            return True
        changed = {each for answer in support for each in self.changed_inputs(answer)}
        return not strict.isdisjoint(self.support(*changed))

    def _culprits(self, root: int) -> tuple[list[Culprit], int]:
        """Breadth first, so that each path is a shortest one. Also, how many are left out."""
        reached_from: dict[int, int | None] = {root: None}
        found: dict[tuple[int, Reason], int | None] = {}
        queue = [root]
        for current in queue:
            if reason := self.standings[current].reason:
                found[current, reason] = reached_from[current]
            for input_id, bound in self.nodes[current].inputs:
                if self.nodes[input_id].digest != bound:
                    found.setdefault((input_id, "changed"), current)
                elif input_id not in reached_from:
                    reached_from[input_id] = current
                    queue.append(input_id)

        culprits: list[Culprit] = []
        steps = 0
        for (fact_id, reason), above in found.items():
            if steps > MAX_PATH_STEPS:
                break
            path: list[Node] = [*self._path(above, reached_from), self.nodes[fact_id]]
            culprits.append(Culprit(reason, path))
            steps += len(path)
        return culprits, len(found) - len(culprits)

    def _path(self, end: int | None, reached_from: dict[int, int | None]) -> list[Node]:
        path: list[Node] = []
        step = end
        while step is not None:
            path.append(self.nodes[step])
            step = reached_from[step]
        return path[::-1]
