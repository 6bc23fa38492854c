import json
import sqlite3
import subprocess
from contextlib import closing, contextmanager, suppress
from types import SimpleNamespace
from unittest.mock import patch

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import CommandError, call_command
from django.db import connection

from checkers import tasks
from checkers.models import CheckRun, Memo
from knowledge import clock as store_clock
from knowledge import sql
from knowledge.accounts.models import Space
from knowledge.accounts.people import as_operator
from knowledge.erasing import removing, scrubbing
from knowledge.models import Checker, Demand, Embedding, Estimate, Fact, Operation, Posting, Traffic
from knowledge.services import uses
from knowledge.services.decisions import undo
from knowledge.transfer.models import Import
from tests.operations.traces import tables_with
from tests.support.agent import Agent, Operator, ago, on
from tests.support.queue import deliver, learn, work
from tests.transfer.files import work_off

pytestmark = pytest.mark.usefixtures("clock")

MARK = "zq7mark"
ONE_FACT = {"what": "fact", "entity": "e", "key": "k"}


def erase(admin, expect=200, **target):
    return admin.post("erase", {**(target or ONE_FACT), "confirm": True}, expect)


def keys():
    return sorted(Fact.objects.values_list("key", flat=True))


def upload(operator, content, *, start, **options):
    file = SimpleUploadedFile(f"{MARK}.csv", content.encode())
    url = operator.post("imports/new/", {"file": file, **options})["HX-Redirect"]
    work_off()
    if start:
        path = url.removeprefix(f"/spaces/{operator.space.name}/")
        operator.post(f"{path}press/", {"action": "skip"})
        work_off()


def plant(space, subject, clock):
    """The marker, in all that can hold text about the fact at (subject, MARK, MARK)."""
    admin, operator = Agent("admin", space), Operator("admin", space, name="keeper")
    place = {"subject": subject, "entity": MARK}
    writer = Agent(space=space)
    if subject:
        new = {"name": MARK, "subject": subject, "scope": "write", "reason": MARK}
        admin.call("DELETE", f"tokens/{admin.post('tokens', new)['prefix']}")
        hook = {"url": f"https://hooks.example.com/{MARK}", "subject": subject}
        admin.call("PUT", f"webhooks/{MARK}", body=hook)
    admin.checker("asking", type="agent", instructions="Ask.")
    admin.write("bystander", "stays", kind="preference")

    good, bad = f"{MARK},{MARK},{MARK} 0,{ago('9h')}", f"{MARK},{MARK},1,{MARK}"
    rows = f"entity,key,value,time,{MARK}\n{good},\n{bad},\n"
    upload(operator, rows, start=True, subject=subject)
    upload(operator, rows, start=False, subject=subject)
    said = {"source": MARK, "note": MARK, **place}
    check = {"checker": "asking", "args": {"id": MARK}}
    for n in range(70):
        admin.write(MARK, f"{MARK} {n % 2}", check=check, **said)
    body = {"key": MARK, "value": f"{MARK} 2", **said}
    writer.post("facts", body, headers={"Idempotency-Key": "once"})
    inputs = [{"key": MARK, **place}]
    admin.write("quote", f"it is {MARK}", subject=subject, inputs=inputs)
    admin.write("summary", f"so, {MARK}", subject=subject, inputs=on("quote"))
    writer.read(MARK, **place)
    uses.flush()

    for _ in range(6):
        clock.advance("2h")
        operator.press("recheck", MARK, reason=MARK)
        work()
        [job] = admin.post("rechecks/claim", {"all_subjects": True})["items"]
        admin.post("rechecks/report", {"lease": job["lease"], "result": "error", "note": MARK})
    refuted = operator.press("refute", MARK, reason=MARK)
    undo(as_operator(operator.user, space), refuted.context["operation_id"], MARK)
    both = f"{operator.target(MARK)} {operator.target('bystander')}"
    operator.post("decide/", {"targets": both, "action": "confirm", "reason": MARK})
    operator.correct(MARK, f"{MARK} 3", kind="location", reason=MARK)
    operator.press("pin", MARK, reason=MARK)
    writer.write(MARK, f"{MARK} 4", expect=202, **said)
    admin.write("rule", "Be brief.", kind="instruction", subject=subject)
    writer.write("rule", "Be kind.", 202, subject=subject, replaces={"entity": MARK, "key": MARK})
    learn()

    fact = Fact.objects.get(key=MARK)
    Memo.objects.create(fact=fact, digest=fact.digest, content=json.dumps({"etag": MARK}))
    Demand.objects.create(space=fact.space, fact_id=fact.pk, reads=1)
    Embedding.objects.create(space=fact.space, fact=fact, model=1, subject=1, vector=MARK.encode())
    return admin, operator


def marked_files():
    """Read by another process, since closing the file here would drop SQLite's locks on it."""
    name = connection.settings_dict["NAME"]
    command = ["grep", "-lias", MARK, name, f"{name}-wal"]
    return subprocess.run(command, capture_output=True, text=True).stdout.split()


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize(
    ("space", "subject", "target"),
    [
        ("default", "", {"what": "fact", "entity": MARK, "key": MARK}),
        ("default", "", {"what": "entity", "entity": MARK}),
        ("default", MARK, {"what": "subject", "subject": MARK}),
        (MARK, MARK, {"what": "space", "space": MARK}),
    ],
    ids=["fact", "entity", "subject", "space"],
)
def test_no_trace_is_left(store, clock, space, subject, target):
    if sql.on_sqlite():
        sql.execute("PRAGMA secure_delete = OFF")  # As in most builds.
    if space != "default":
        Agent("admin").post("spaces", {"name": space})
    admin, operator = plant(space, subject, clock)
    planted = {name.split("_")[1] for name in tables_with(MARK)}
    assert planted >= {
        *("fact", "observation", "version", "checkpoint", "posting", "embedding", "event"),
        *("operation", "proposal", "checker", "checkrun", "memo", "import", "upload", "recheck"),
        *(["token", "webhook", "turn"] if subject else []),
    }
    assert not sql.on_sqlite() or marked_files()

    previewed = admin.post("erase", target)
    assert {name.split("_")[1] for name in tables_with(MARK)} == planted
    erased = erase(admin, **target)

    assert erased["counts"] == previewed["counts"]
    assert tables_with(MARK) == set()
    assert not sql.on_sqlite() or (marked_files(), erased["notices"]) == ([], [])
    assert not Demand.objects.exists()
    assert set(Posting.objects.values_list("fact_id")) == set(Fact.objects.values_list("id"))
    record = Operation.objects.get(action="erase", space__name="default")
    assert (record.actor, record.after["facts"]) == ("agent:agent", erased["counts"]["facts"])
    if space == "default":
        assert admin.read("bystander")["value"] == "stays"
        assert admin.get("events", all_subjects=True)["items"]
        assert "Erase</b> a" in operator.page("audit/")
        for path in ("", "review/", "imports/", f"imports/{Import.objects.get().pk}/"):
            operator.page(path)
    else:
        assert list(Space.objects.values_list("name", flat=True)) == ["default"]


def derive(admin, clock):
    """Answers that rest on `k` in every way, and one that never has."""
    for key in ("k", "other"):
        admin.write(key, 1, observed_at=ago("9h"))
    admin.write("today", 1, inputs=on("k", "other"))
    admin.write("above", 1, inputs=on("today"))
    admin.write("formerly", 1, inputs=on("k"))
    admin.write("backdated", 1, inputs=on("other"))
    admin.write("backdated", 2, inputs=on("k"), observed_at=ago("1h"))
    admin.write("unrelated", 1, inputs=on("other"))
    admin.write("circle", 1, inputs=on("formerly"))
    clock.advance("1h")
    admin.write("circle", 1, inputs=on("other"))
    admin.write("formerly", 1, inputs=on("circle"))
    for n in range(5):
        admin.write("k", n)


def test_every_answer_ever_derived_from_it_goes(admin, clock):
    derive(admin, clock)
    found = admin.post("erase", ONE_FACT)
    named = [answer["key"] for answer in found["answers"]]
    assert named == ["today", "above", "formerly", "backdated", "circle"]
    assert not found["erased"]
    assert erase(admin)["counts"]["derived_answers"] == 5
    assert keys() == ["other", "unrelated"]
    admin.write("k", "anew")
    assert len(admin.about("history", "k")["items"]) == 1


@pytest.mark.usefixtures("short_turns")
def test_it_can_be_interrupted_after_any_transaction(admin, operator, clock, monkeypatch):
    derive(admin, clock)
    earlier, remove_some, allowed = ago("30m"), removing.remove_some, []

    def only_once(*arguments):
        if not allowed:
            raise KeyboardInterrupt
        allowed.pop()
        return remove_some(*arguments)

    monkeypatch.setattr(removing, "remove_some", only_once)
    runs = 0
    while "k" in keys():
        for key in keys():
            admin.read(key)
            assert admin.read(key, expect=None, at=earlier).status_code in (200, 404)
            admin.about("history", key)
            operator.page("fact/", entity="e", key=key)
        operator.open("export/").getvalue()
        deliver()
        allowed.append(True)
        runs += 1
        with suppress(KeyboardInterrupt):
            erase(admin)
    assert runs > 6
    assert keys() == ["other", "unrelated"]


def test_long_texts_leave_the_word_index_in_several_transactions(admin, monkeypatch):
    admin.batch([{"key": key, "value": f"{key}one {key}two"} for key in "klm"])
    monkeypatch.setattr(removing, "INDEXED_CHARACTERS_A_TURN", 1)
    prepare, indexed = scrubbing.prepare, []

    def count_and_prepare():
        indexed.append(Posting.objects.values("fact_id").distinct().count())
        prepare()

    monkeypatch.setattr(scrubbing, "prepare", count_and_prepare)
    assert erase(admin, what="entity", entity="e")["counts"]["facts"] == 3
    assert set(indexed) == {3, 2, 1, 0}


def test_an_answer_derived_meanwhile_goes_too(admin, monkeypatch):
    admin.write("k", 1)
    prepare, late = scrubbing.prepare, [lambda: admin.write("late", 1, inputs=on("k"))]
    monkeypatch.setattr(scrubbing, "prepare", lambda: (prepare(), late and late.pop()()))
    assert erase(admin)["counts"]["derived_answers"] == 1
    assert keys() == []


def test_an_event_goes_with_the_last_answer_that_it_tells_of(admin):
    admin.write("input", 1)
    admin.write("k", 1, inputs=on("input"))
    admin.write("input", 2)
    assert [each["type"] for each in admin.get("events")["items"]] == ["changed", "answer.out"]
    erase(admin)
    assert [each["type"] for each in admin.get("events")["items"]] == ["changed"]


def test_a_cursor_at_an_erased_event_still_works(admin):
    for key in ("k", "other"):
        admin.write(key, 1)
    admin.write("k", 2)
    cursor = admin.get("events")["next"]
    erase(admin)
    assert admin.get("events", cursor=cursor)["items"] == []
    admin.write("other", 2)
    assert [each["key"] for each in admin.get("events", cursor=cursor)["items"]] == ["other"]


def test_a_decision_on_it_and_others_can_still_be_undone(admin, operator):
    admin.batch([{"key": "k", "value": 1}, {"key": "other", "value": 1}])
    recast = operator.correct("k", 1, kind="location")
    both = f"{operator.target('k')} {operator.target('other')}"
    retracted = operator.post("decide/", {"targets": both, "action": "retract"})
    erase(admin)
    operator.undo(retracted)
    operator.undo(recast)
    assert admin.read("other")["verdict"] == "in"
    operator.post("undo/", {"operation": Operation.objects.get(action="erase").pk}, 409)


def test_a_late_retry_does_not_bring_it_back(admin):
    body, once = {"entity": "e", "key": "k", "value": 1}, {"Idempotency-Key": "once"}
    admin.post("facts", body, headers=once)
    erase(admin)
    admin.post("facts", body, 422, headers=once)
    assert keys() == []


def test_a_budget_is_shared_among_those_that_are_left(admin):
    admin.checker("asking", type="agent", instructions="Ask.", checks_per_day=10)
    admin.batch([{"key": key, "value": 1, "check": {"checker": "asking"}} for key in "kl"])
    learn()
    assert Checker.objects.get().competing == 2
    erase(admin)
    assert Checker.objects.get().competing == Estimate.objects.count() == 1


def test_work_under_way_on_it_comes_to_nothing(admin):
    admin.checker("asking", type="agent", instructions="Ask.")
    admin.write("k", 1, check={"checker": "asking"}, observed_at=ago("40d"))
    work()
    [job] = admin.post("rechecks/claim", {})["items"]
    admin.read("k")
    erase(admin)
    work()
    report = {"lease": job["lease"], "result": "value", "value": 2}
    assert admin.post("rechecks/report", report, None).status_code in (404, 409)
    assert (keys(), CheckRun.objects.count()) == ([], 0)


@pytest.mark.parametrize(
    ("target", "status"),
    [
        ({"entity": "e"}, 422),
        ({"what": "fact", "entity": "e"}, 422),
        ({"what": "fact", "entity": "e", "key": ""}, 422),
        ({"what": "entity", "entity": "e", "kye": "k"}, 422),
        ({"what": "entity", "entity": "e", "key": "k"}, 422),
        ({"what": "subject"}, 422),
        ({"what": "subject", "subject": ""}, 422),
        ({"what": "space"}, 422),
        ({"what": "space", "space": "other"}, 422),
        ({"what": "space", "space": "default", "subject": "u1"}, 422),
        ({"what": "subject", "subject": "u"}, 404),
        ({"what": "entity", "entity": "%"}, 404),
        ({"what": "entity", "entity": "E"}, 404),
    ],
)
def test_an_empty_or_misspelt_filter_erases_nothing(admin, target, status):
    admin.batch([{"key": "k", "value": 1}, {"key": "k", "value": 1, "subject": "u1"}])
    erase(admin, status, **target)
    assert keys() == ["k", "k"]
    assert not Operation.objects.exists()


def test_it_stays_within_its_space_and_subject(admin):
    elsewhere, bound = Agent(space="other"), Agent(subject="u10")
    for agent in (admin, elsewhere, bound, Agent(subject="u1")):
        agent.write("k", 1)
    erase(admin, what="entity", entity="e")
    assert erase(admin, what="subject", subject="u1")["counts"]["tokens"] == 1
    assert elsewhere.keys() == bound.keys() == ["k"]
    assert Fact.objects.count() == 2


def test_only_an_admin_of_the_whole_space_may(admin, operator):
    admin.write("k", 1, subject="u1")
    own = ONE_FACT | {"subject": "u1"}
    for agent in (Agent("pin"), Agent("admin", subject="u1")):
        agent.post("erase", own, 403)
        erase(agent, 403, **own)
    operator.open("erase/", 403, **own)
    operator.post("erase/", own, 403)
    assert "Erase" not in operator.page("fact/", subject="u1", entity="e", key="k")
    assert keys() == ["k"]


def test_it_waits_for_an_import_that_is_under_way(admin, operator):
    admin.write("k", 1)
    upload(operator, "entity,key,value\ne,k,2\n", start=False)
    Import.objects.update(state="writing", leased_until=store_clock.now() + 1)
    assert "import is under way" in erase(admin, 409)["detail"]
    assert keys() == ["k"]


@pytest.mark.parametrize(
    "arguments",
    [["space"], ["entity", "--entity", "e", "--subject", ""], ["space", "--space", "defualt"]],
)
def test_the_command_takes_nothing_for_granted(admin, arguments):
    admin.write("k", 1)
    with pytest.raises(CommandError):
        call_command("erase", *arguments, "--yes")
    assert keys() == ["k"]


def test_the_preview_says_what_will_happen_to_the_file(admin, postgresql, monkeypatch):
    admin.write("k", 1)
    monkeypatch.setattr(scrubbing, "_size", lambda: 40 * scrubbing.BYTES_A_SECOND)
    monkeypatch.setattr(scrubbing, "has_room", lambda: True)
    [notice] = admin.post("erase", ONE_FACT)["notices"]
    assert ("PostgreSQL keeps" if postgresql else "may wait about 40 seconds") in notice
    assert notice in Operator("admin").page("erase/", **ONE_FACT)


@contextmanager
def a_long_read():
    with closing(sqlite3.connect(connection.settings_dict["NAME"])) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT 1 FROM knowledge_fact").fetchall()
        yield "busy"


@contextmanager
def a_full_disk():
    with patch("shutil.disk_usage", return_value=SimpleNamespace(free=4096)):
        yield "lacks room"


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("obstacle", [a_long_read, a_full_disk])
def test_a_worker_finishes_what_was_held_up(admin, clock, postgresql, monkeypatch, obstacle):
    if postgresql:
        with pytest.raises(CommandError, match="VACUUM FULL"):
            call_command("compact")
        return
    monkeypatch.setattr(scrubbing, "READERS_AWAITED_SECONDS", 0)
    admin.batch([{"key": key, "value": MARK} for key in "klm"])
    with obstacle() as cause:
        assert cause in erase(admin)["notices"][0]
        assert cause in Operator("admin").post("erase/", ONE_FACT | {"key": "l"}).text
        for command in (["erase", "entity", "--entity", "e", "--yes"], ["compact"]):
            with pytest.raises(CommandError, match=cause):
                call_command(*command)
    clock.advance("61s")
    tasks.finish_erasing()
    assert (scrubbing.is_owed(), marked_files()) == (False, [])


@pytest.mark.django_db(transaction=True)
def test_a_worker_leaves_the_file_alone_while_an_erasure_is_deleting(store, postgresql):
    scrubbing.prepare()
    tasks.finish_erasing()
    assert scrubbing.is_owed() == (not postgresql)


def test_the_totals_of_reads_stay_until_their_space_goes(admin, operator, clock):
    admin.write("k", 1)
    admin.read("k")
    uses.flush()
    admin.post("erase", {"what": "fact", "entity": "e", "key": "k", "confirm": True})
    shown = operator.open().context
    assert (shown["total"], shown["reads"]) == ((0, 0, 0), (1, 0, 0))
    admin.post("erase", {"what": "space", "space": "default", "confirm": True})
    assert not Traffic.objects.exists()
