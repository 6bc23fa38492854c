"""An answer's inputs as the lines of an outline, with the way to each culprit open."""

from collections import Counter
from typing import NamedTuple

from knowledge.rules.reading import Culprit, Judge, Node, Reading
from knowledge.store import log
from knowledge.store.rows import Row

INPUTS_AT_FIRST = 20
INPUTS_A_CLICK = 100
MOST_LINES = 1500
DEEPEST_INDENT = 10


class Line(NamedTuple):
    node: Node
    reading: Reading | None  # None if its every write was undone.
    depth: int
    culprit: Culprit | None
    above: Reading | None  # For a changed input: the answer that used its earlier value,
    used: str | None  # and that value.
    folded: int  # Inputs that aren't shown beneath it.

    @property
    def indent(self) -> range:
        return range(min(self.depth, DEEPEST_INDENT))

    @property
    def deeper_than_it_looks(self) -> bool:
        return self.depth > DEEPEST_INDENT


class Outline(NamedTuple):
    lines: list[Line]
    complete: bool


def outline(judge: Judge[Row], root: Reading, clicks: Counter[int]) -> Outline:
    """`clicks` says how often each answer has been asked to show more of its inputs."""
    culprits = {(culprit.node.id, culprit.reason): culprit for culprit in root.because}
    to_blame = {step.id for culprit in root.because for step in culprit.path}
    opened: set[int] = set()
    lines: list[Line] = []
    changed = {}
    stack: list[tuple[int, str, int, Reading | None]] = [(root.node.id, root.held.digest, 0, None)]
    while stack and len(lines) < MOST_LINES:
        fact_id, bound, depth, above = stack.pop()
        node, standing = judge.nodes[fact_id], judge.standings.get(fact_id)
        reading = judge.read(fact_id) if standing else None
        reason = "changed" if node.digest != bound else standing and standing.reason
        if reason == "changed":
            changed[len(lines)] = fact_id, bound
        folded = 0
        if fact_id not in opened:  # A shared answer is opened where it first appears.
            opened.add(fact_id)
            blamed = 0 if reason == "changed" else sum(each in to_blame for each, _ in node.inputs)
            at_first = min(blamed if depth else len(node.inputs), INPUTS_AT_FIRST)
            room = at_first + clicks[fact_id] * INPUTS_A_CLICK
            shown = sorted(node.inputs, key=lambda each: each[0] not in to_blame)[:room]
            stack += [(each, digest, depth + 1, reading) for each, digest in reversed(shown)]
            folded = len(node.inputs) - len(shown)
        culprit = culprits.get((fact_id, reason)) if reason else None
        lines.append(Line(node, reading, depth, culprit, above, None, folded))

    used = log.values(set(changed.values()))
    for index, version in changed.items():
        lines[index] = lines[index]._replace(used=used.get(version))
    return Outline(lines, complete=not stack)
