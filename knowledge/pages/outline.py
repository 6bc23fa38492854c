"""An answer's inputs as the lines of an outline, with the way to each culprit open."""

from typing import NamedTuple

from knowledge.rules.reading import Culprit, Judge, Node, Reading
from knowledge.store import log
from knowledge.store.rows import Row

OPEN_LEVELS = 3
INPUTS_SHOWN = 40
MOST_LINES = 200
DEEPEST_INDENT = 12


class Line(NamedTuple):
    node: Node
    reading: Reading | None  # None if its every write was undone.
    depth: int
    culprit: Culprit | None
    used: str | None  # The value that its answer was derived from, if that has changed.
    folded: int  # Inputs that aren't shown beneath it.

    @property
    def indent(self) -> range:
        return range(min(self.depth, DEEPEST_INDENT))


class Outline(NamedTuple):
    lines: list[Line]
    complete: bool


def outline(judge: Judge[Row], root: Reading) -> Outline:
    culprits = {(culprit.node.id, culprit.reason): culprit for culprit in root.because}
    to_blame = {step.id for culprit in root.because for step in culprit.path}
    opened: set[int] = set()
    lines: list[Line] = []
    changed = {}
    stack = [(root.node.id, root.held.digest, 0)]
    while stack and len(lines) < MOST_LINES:
        fact_id, bound, depth = stack.pop()
        node, standing = judge.nodes[fact_id], judge.standings.get(fact_id)
        reason = "changed" if node.digest != bound else standing and standing.reason
        shown = []
        if reason == "changed":
            changed[len(lines)] = fact_id, bound
        elif fact_id not in opened and (fact_id in to_blame or depth < OPEN_LEVELS):
            opened.add(fact_id)
            shown = sorted(node.inputs, key=lambda each: each[0] not in to_blame)[:INPUTS_SHOWN]
        stack += [(input_id, digest, depth + 1) for input_id, digest in reversed(shown)]
        reading = judge.read(fact_id) if standing else None
        culprit = culprits.get((fact_id, reason)) if reason else None
        lines.append(Line(node, reading, depth, culprit, None, len(node.inputs) - len(shown)))

    used = log.values(set(changed.values()))
    for index, version in changed.items():
        lines[index] = lines[index]._replace(used=used.get(version))
    return Outline(lines, complete=not stack)
