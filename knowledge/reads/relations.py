"""What an answer rests on, and what rests on a fact."""

from typing import NamedTuple

from knowledge.accounts.actors import Actor
from knowledge.reads.listing import Page, Paging, page_of, read_all
from knowledge.rules.reading import Judge, Reading
from knowledge.store import graph
from knowledge.store.rows import Row

MAX_TREE_NODES = 2000


class Tree(NamedTuple):
    """Flat, with each node once however many answers share it, nearest the root first."""

    readings: list[Reading]
    complete: bool


def tree(judge: Judge[Row], root: Reading, depth: int) -> Tree:
    levels = {root.node.id: 0}
    support = judge.support(root.node.id)
    for fact_id in support:
        for input_id, _ in judge.nodes[fact_id].inputs:
            levels.setdefault(input_id, levels[fact_id] + 1)
    shown = ((judge, judge.read(fact_id)) for fact_id in support if levels[fact_id] <= depth)
    readings = [reading for _, reading in page_of(shown, MAX_TREE_NODES).found]
    return Tree(readings, complete=len(readings) == len(support))


def dependents(actor: Actor, fact_id: int, subjects: list[str] | None, paging: Paging) -> Page:
    [after] = paging.position() or [0]
    ids = graph.all_dependents(fact_id, subjects, after, paging.limit + 1)
    return page_of(read_all(actor.space_id, ids), paging.limit)
