"""A queued recheck, made ready for a checker to be asked."""

from collections.abc import Collection
from typing import NamedTuple

import msgspec

from checkers.interface import Question
from knowledge import sql
from knowledge.rules.reading import Judge
from knowledge.store.rows import Row


class Job(NamedTuple):
    row: Row
    inputs: list[Row]
    question: Question

    @property
    def input_digests(self) -> list[str]:
        return [each.digest for each in self.inputs]


def jobs_for(judge: Judge[Row], fact_ids: Collection[int]) -> list[Job]:
    memos, jobs = _memos(fact_ids), []
    for row in (judge.nodes[each] for each in fact_ids):
        inputs = [judge.nodes[input_id] for input_id, _ in row.inputs]
        question = Question(
            row.address,
            msgspec.json.decode(row.value),
            msgspec.json.decode(row.check_args),
            {each.address: msgspec.json.decode(each.value) for each in inputs},
            msgspec.json.decode(memos.get((row.id, row.digest), "{}")),
        )
        jobs.append(Job(row, inputs, question))
    return jobs


def _memos(fact_ids: Collection[int]) -> dict[tuple[int, str], str]:
    if not fact_ids:
        return {}
    test, ids = sql.among(fact_ids)
    query = f"SELECT fact_id, digest, content FROM checkers_memo WHERE fact_id {test}"
    return {(fact_id, digest): content for fact_id, digest, content in sql.rows(query, [ids])}
