"""Keeping stored moments in step with the rules, for lists, counts and `facts_now`.

A change is followed upwards in its own transaction for about `AT_ONCE` rows. The rest is noted in
`Unsettled`, in that same transaction, and `settle_some` finishes it. Reads depend on none of this.
"""

from collections.abc import Collection, Mapping

from knowledge import sql
from knowledge.models import Fact, Unsettled
from knowledge.rules.ageing import NOTHING_HELD, Moments, own_moments, with_inputs
from knowledge.rules.kinds import Kind
from knowledge.store import graph, rows
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.locking import writing_to
from knowledge.store.rows import Row

AT_ONCE = 1000


def recompute(found: Mapping[int, Row], kinds: Mapping[str, Kind]) -> list[Row]:
    """Set each row's moments from its own log and its inputs'. Return those that moved."""
    outside = {input_id for row in found.values() for input_id, _ in row.inputs} - found.keys()
    known = _stored(outside)
    moved = []
    for row in graph.inputs_first(found):
        moments = NOTHING_HELD
        if row.held:
            moments = own_moments(row.held, kinds[row.kind].lifetime(row.held.digest))
        if row.inputs:
            digests = [known[input_id][0] for input_id, _ in row.inputs]
            row.note_inputs(digests, kinds)
            moments = with_inputs(
                moments,
                [known[input_id][1] for input_id, _ in row.inputs],
                any_changed=digests != [bound for _, bound in row.inputs],
            )
        if moments != row.moments:
            row.moments = moments
            moved.append(row)
        known[row.id] = row.digest, moments
    return moved


def spread(space_id: int, changed: Collection[int], kinds: Mapping[str, Kind]) -> list[Row]:
    """Follow a change of these facts' digests or moments upwards. Return what moved."""
    visited: set[int] = set()
    all_moved: list[Row] = []
    while changed:
        dependents = graph.direct_dependents(changed, AT_ONCE + 1)
        visited.update(dependents)
        if len(visited) > AT_ONCE:
            test, param = sql.among(changed)
            _put_off(space_id, f"answer_id FROM knowledge_dependency WHERE input_id {test}", param)
            break
        found = rows.by_id(dependents)
        moved = {row.id: row for row in recompute(found, kinds)}
        to_store = [row for row in found.values() if row.id in moved or row.needs_repair]
        rows.update_moments(space_id, to_store, kinds)
        all_moved += moved.values()
        changed = list(moved)
    return all_moved


def settle_kind(space_id: int, name: str, kinds: Mapping[str, Kind]) -> None:
    of_kind = Fact.objects.filter(space_id=space_id, kind=name)
    # A rest was set by the lifetime and the checker that the kind had before.
    of_kind.filter(rest_until__gt=0).update(rest_until=0, tried_inputs="")
    ids = list(of_kind.values_list("id", flat=True)[: AT_ONCE + 1])
    if len(ids) > AT_ONCE:
        _put_off(
            space_id, "id FROM knowledge_fact WHERE space_id = %s AND kind = %s", space_id, name
        )
    else:
        _settle(space_id, ids, kinds)


def settle_checker(space_id: int, name: str, catalog: Catalog) -> None:
    """Its facts pass from one schedule to the other when it gains or loses a budget."""
    for kind in catalog.kinds_checked_by(name):
        settle_kind(space_id, kind, catalog.kinds)
    naming = "id FROM knowledge_fact WHERE space_id = %s AND checker = %s ORDER BY id"
    _put_off(space_id, naming, space_id, name)


def settle_some(space_id: int) -> bool:
    """Do one short transaction's worth. Return whether there was anything to do."""
    with writing_to(space_id) as revision:
        waiting = Unsettled.objects.filter(space_id=space_id)
        ids = list(waiting.values_list("fact_id", flat=True)[:AT_ONCE])
        if ids:
            test, param = sql.among(ids)
            sql.execute(f"DELETE FROM knowledge_unsettled WHERE fact_id {test}", [param])
            _settle(space_id, ids, catalog_at(space_id, revision).kinds)
        return bool(ids)


def is_settling(space_id: int) -> bool:
    return bool(
        sql.rows("SELECT 1 FROM knowledge_unsettled WHERE space_id = %s LIMIT 1", [space_id])
    )


def _settle(space_id: int, ids: list[int], kinds: Mapping[str, Kind]) -> None:
    found = rows.by_id(ids)
    moved = recompute(found, kinds)
    # All of them, since a kind's checker decides `check_at` without moving any moment.
    rows.update_moments(space_id, found.values(), kinds)
    spread(space_id, [row.id for row in moved], kinds)


def _put_off(space_id: int, ids_from: str, *params: object) -> None:
    sql.execute(
        f"INSERT INTO knowledge_unsettled (space_id, fact_id) SELECT %s, {ids_from} "
        "ON CONFLICT DO NOTHING",
        [space_id, *params],
    )


def _stored(ids: Collection[int]) -> dict[int, tuple[str, Moments]]:
    if not ids:
        return {}
    test, param = sql.among(ids)
    query = f"""
        SELECT id, digest, stale_at, expires_at, in_from, in_until FROM knowledge_fact
        WHERE id {test}
    """
    return {found[0]: (found[1], Moments(*found[2:])) for found in sql.rows(query, [param])}
