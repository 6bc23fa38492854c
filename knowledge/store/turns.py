"""Telling the event feed that answers went out or came back, with one event for each cause.

Each answer stores what the feed last said of it, and when that stops being true. So a write and the
mere passing of time are noticed in the same way.
"""

from collections import defaultdict

from django.db.models import Exists, OuterRef, Q, QuerySet

from knowledge import clock, sql
from knowledge.accounts.models import Space
from knowledge.models import Checker, Event, Fact, Recheck, Turn, Unsettled
from knowledge.rules.reading import Judge
from knowledge.rules.times import ALWAYS, SECOND
from knowledge.store import events, graph, rows
from knowledge.store.catalog import Catalog, catalog_at
from knowledge.store.locking import writing_to
from knowledge.store.settling import AT_ONCE, is_settling

# Answers that are being recomputed come back in one event, unless that takes longer than this.
LONGEST_WAVE = 30 * SECOND


def spaces_to_catch_up() -> QuerySet[Space]:
    here = {"space": OuterRef("pk")}
    return Space.objects.filter(
        Exists(Unsettled.objects.filter(**here))
        | Exists(Fact.objects.filter(turns_at__lte=clock.now(), **here))
        | Exists(Turn.objects.filter(event=None, **here))
    )


def announce_some(space_id: int) -> bool:
    """Do one short transaction's worth. Return whether there may be more."""
    with writing_to(space_id) as revision:
        return announce(space_id, catalog_at(space_id, revision))


def announce(space_id: int, catalog: Catalog) -> bool:
    if is_settling(space_id):
        return False
    now = clock.now()
    query = """
        SELECT id FROM knowledge_fact WHERE space_id = %s AND turns_at <= %s
        ORDER BY turns_at LIMIT %s
    """
    ids = [answer_id for (answer_id,) in sql.rows(query, [space_id, now, AT_ONCE])]
    _note_turns(space_id, sorted(ids), catalog, now)
    if len(ids) < AT_ONCE:
        _publish(space_id, now)
    return len(ids) == AT_ONCE


def _note_turns(space_id: int, ids: list[int], catalog: Catalog, now: int) -> None:
    found = rows.with_support(ids)
    causes = Judge(found, catalog.kinds, now).one_cause_each(graph.inputs_first(found))
    answers, turns = [found[each] for each in ids], []
    for row in answers:
        cause, reason = causes.get(row.id, (0, ""))
        if bool(cause) != bool(row.told_out_by):
            blamed, row.told_out_by = cause or row.told_out_by, cause
            turns.append((space_id, row.id, row.address.subject, blamed, reason, now))
    rows.update_told(answers, now)
    sql.insert("knowledge_turn", "space_id, answer_id, subject, cause, reason, at", turns)


def _publish(space_id: int, now: int) -> None:
    query = """
        SELECT id, answer_id, cause, reason, at FROM knowledge_turn
        WHERE space_id = %s AND event_id IS NULL ORDER BY id
    """
    untold = sql.rows(query, [space_id])
    if not untold:
        return
    causes = {cause for _, _, cause, *_ in untold}
    all_back = not any(reason for *_, reason, _ in untold)
    if all_back and now - untold[0][4] < LONGEST_WAVE and _are_repairing(space_id, causes):
        return
    # An answer that turned twice meanwhile has its second turn told after all the first ones.
    turned: dict[int, int] = defaultdict(int)
    groups: dict[tuple[int, int, str], list[int]] = defaultdict(list)
    for turn_id, answer_id, cause, reason, _ in untold:
        turned[answer_id] += 1
        groups[turned[answer_id], cause, reason].append(turn_id)
    culprits = rows.by_id(causes)
    for (_, cause, reason), turn_ids in sorted(groups.items(), key=lambda group: group[0][0]):
        row = culprits[cause]
        details = {"reason": reason} if reason else {}
        news = events.News(
            Event.Type.ANSWER_OUT if reason else Event.Type.ANSWER_BACK,
            details | {"flapping": bool(row.held and row.held.flaps)},
            cause,
            row.address.subject,
        )
        test, param = sql.among(turn_ids)
        sql.execute(
            f"UPDATE knowledge_turn SET event_id = %s WHERE id {test}",
            [events.add_one(space_id, now, news), param],
        )


def _are_repairing(space_id: int, causes: set[int]) -> bool:
    urgent = Q(priority__in=[Recheck.Priority.READ, Recheck.Priority.REPAIR])
    still_out = Fact.objects.filter(told_out_by__in=causes)
    # Not joins: nothing indexes `told_out_by`, and SQLite would start from every fact.
    queued = Recheck.objects.filter(
        urgent,
        Exists(still_out.filter(id=OuterRef("pk"))),
        checker__in=Checker.objects.filter(space_id=space_id),
        failures=0,
    )
    return still_out.filter(check_at=ALWAYS).exists() or queued.exists()
