"""The edges between answers and their inputs."""

from collections.abc import Collection, Iterable, Mapping
from graphlib import CycleError, TopologicalSorter

from django.db.models.expressions import RawSQL

from knowledge import sql
from knowledge.errors import InvalidError
from knowledge.rules.log import Entry
from knowledge.rules.sentences import label
from knowledge.store import rows
from knowledge.store.rows import Row

_STEPS_NAMED = 8


def inputs_first(found: Mapping[int, Row]) -> list[Row]:
    """Raises if they rest on each other in a circle."""
    answers = {row.id: row for row in found.values() if row.inputs}
    if not answers:
        return list(found.values())
    edges = {
        row.id: [input_id for input_id, _ in row.inputs if input_id in answers]
        for row in answers.values()
    }
    try:
        order = list(TopologicalSorter(edges).static_order())
    except CycleError as error:
        circle = [label(found[fact_id].address) for fact_id in reversed(error.args[1])]
        steps = " → ".join(circle[:_STEPS_NAMED]) + (" → …" if circle[_STEPS_NAMED:] else "")
        raise InvalidError(
            f"An answer can't rest on itself, and this would make a cycle: {steps}.", "inputs"
        ) from None
    return [row for row in found.values() if not row.inputs] + [answers[each] for each in order]


def rewire(changes: Iterable[tuple[Row, Row]]) -> None:
    """Store the edges of each (before, after), and refuse any cycle that they close."""
    added, removed, left, suspects = [], [], [], []
    for before, after in changes:
        if before.inputs != after.inputs:
            old, new = set(before.inputs), set(after.inputs)
            added += [(after.id, *binding) for binding in new - old]
            removed += [(after.id, input_id) for input_id, _ in old - new]
            left += [(after.id, input_id) for input_id in dict(old).keys() - dict(new).keys()]
            # A cycle through new answers alone has been found by `inputs_first`.
            if before.observation_count and dict(new).keys() - dict(old).keys():
                suspects.append(after.id)
    sql.execute_many(
        "DELETE FROM knowledge_dependency WHERE answer_id = %s AND input_id = %s", removed
    )
    sql.insert("knowledge_dependency", "answer_id, input_id, digest", added)
    sql.insert("knowledge_formerdependency", "answer_id, input_id", left, "ON CONFLICT DO NOTHING")
    if added:
        test, ids = sql.among({input_id for _, input_id, _ in added})
        sql.execute(
            f"UPDATE knowledge_fact SET only_imported = FALSE WHERE id {test} AND only_imported",
            [ids],
        )
    inputs_first(rows.with_support(suspects))


def refuse_past_cycles(row: Row, late: Iterable[Entry]) -> None:
    """A backdated derivation leaves no edge, but mustn't rest on what is above it either."""
    inputs = {input_id for entry in late for input_id, _ in entry.inputs} - dict(row.inputs).keys()
    if row.id in rows.with_support(inputs):
        raise InvalidError(
            f"An input of {label(row.address)} rests on it, so this would make a cycle.", "inputs"
        )


def direct_dependents(ids: Collection[int], limit: int) -> list[int]:
    test, param = sql.among(ids)
    query = f"SELECT DISTINCT answer_id FROM knowledge_dependency WHERE input_id {test} LIMIT %s"
    return [answer_id for (answer_id,) in sql.rows(query, [param, limit])]


def step_upwards() -> str:
    """Joins `d`, the edges to what rests on `above.id`."""
    return sql.join_by_index("knowledge_dependency", "d", "input_id = above.id")


def resting_on(ids: Collection[int]) -> RawSQL:
    """A subquery for all that rests on any of these, at any depth."""
    test, param = sql.among(ids)
    query = f"""
        WITH RECURSIVE above(id) AS (
            SELECT answer_id FROM knowledge_dependency WHERE input_id {test}
            UNION
            SELECT d.answer_id FROM above {step_upwards()}
        )
        SELECT id FROM above
    """
    return RawSQL(query, [param])


def all_dependents(fact_id: int, subjects: list[str] | None, after: int, limit: int) -> list[int]:
    """All that rests on a fact at any depth, by id. None for `subjects` means every one.

    Unlike `resting_on`, the walk stops at other subjects' answers, which may be thousands.
    """
    test, params = "", []
    if subjects is not None:
        among, param = sql.among(subjects)
        test, params = f"AND f.subject {among}", [param]
    answer = sql.join_by_index("knowledge_fact", "f", f"f.id = d.answer_id {test}")
    query = f"""
        WITH RECURSIVE above(id) AS (
            SELECT CAST(%s AS BIGINT)
            UNION
            SELECT f.id FROM above {step_upwards()} {answer}
        )
        SELECT id FROM above WHERE id <> %s AND id > %s ORDER BY id LIMIT %s
    """
    return [found for (found,) in sql.rows(query, [fact_id, *params, fact_id, after, limit])]
