import itertools
import random
import re

import pytest

from knowledge.rules.times import DAY, LONGEST_DURATION, parse_duration
from knowledge.services.lifetimes import adapt_learning_kinds
from tests.support.agent import Operator, ago, on
from tests.support.queue import learn, work
from tests.transfer.files import bring, table


@pytest.fixture
def history(admin, clock):
    """Twenty facts, seen daily until `quiet_for` days ago, each changing once in `gap` days."""

    def write(kind="rate", gap=50, days=90, quiet_for=0, **settings):
        admin.kind(kind, **{"fresh_for": "1h", "expire_after": "never"} | settings)
        dice, writes = random.Random(1), []
        for n in range(20):
            value = 0
            for day in range(days, 0, -1):
                value += dice.random() < 1 / gap
                seen = {"value": value, "kind": kind, "observed_at": ago(f"{day + quiet_for}d")}
                writes.append({"entity": f"{kind}{n}", "key": kind, **seen})
        admin.batch(writes)
        learn()

    return write


def chance(admin, key="rate", entity="rate0"):
    return admin.read(key, entity=entity, chance=True)["chance"]


def fresh_for(admin):
    return next(each["fresh_for"] for each in admin.get("kinds")["items"] if each["name"] == "rate")


def test_nothing_is_said_before_there_is_history(admin, operator, history):
    history(days=2, learn={"min": "1m", "max": "1d"})
    adapt_learning_kinds()
    assert (chance(admin), admin.get("kinds/rate/lifetime"), fresh_for(admin)) == (
        None,
        {"suggestion": None},
        "1h",
    )
    assert "enough history" in operator.page("settings/kinds/rate/")
    assert 'id="chance"' not in operator.page("fact/", entity="rate0", key="rate")


def test_the_chance_falls_with_age_and_a_sighting_restores_it_at_once(
    admin, operator, history, clock
):
    history()
    admin.write("both", 1, inputs=on("rate", entity="rate0") + on("rate", entity="rate1"))
    young = chance(admin)
    clock.advance("30d")
    assert 0.2 < chance(admin) < 0.9 < young
    assert chance(admin, "both", "e") == pytest.approx(
        chance(admin) * chance(admin, entity="rate1"), abs=1e-5
    )
    assert f"{chance(admin):.0%} likely" in operator.page("fact/", entity="rate0", key="rate")
    admin.act("confirm", "rate", entity="rate0")
    assert chance(admin) == 1
    admin.act("refute", "rate", entity="rate0")
    assert (chance(admin), chance(admin, "both", "e")) == (None, None)
    assert "chance" not in admin.read("rate", entity="rate1")
    assert admin.get("facts", chance=True)["items"][1]["chance"] == chance(admin, entity="rate1")


def test_a_suggestion_is_near_the_truth_and_changes_nothing_until_it_is_accepted(
    admin, operator, history
):
    history(gap=100)
    suggested = admin.get("kinds/rate/lifetime")["suggestion"]
    # Of Poisson changes every 100 days, 95% are still right after 5.1.
    assert 3 * DAY <= parse_duration(suggested["fresh_for"]) <= 9 * DAY
    assert suggested["evidence"].startswith("checked 1,780 times, changed ")
    adapt_learning_kinds()
    assert fresh_for(admin) == "1h"

    boss = Operator("admin", name="boss")
    shown = boss.open("settings/kinds/rate/")
    form = {name: suggested[name] for name in ("fresh_for", "expire_after")}
    form |= {"seen": shown.context["seen"], "reason": suggested["evidence"]}
    assert "20 facts would turn fresh" in boss.page("settings/kinds/rate/accept/", **form)
    assert fresh_for(admin) == "1h"
    assert "previewing" in shown.text
    assert "previewing" not in operator.page("settings/kinds/rate/")
    operator.post("settings/kinds/rate/accept/", form, 403)
    boss.post("settings/kinds/rate/accept/", form)
    assert (fresh_for(admin), admin.keys(state="stale")) == (suggested["fresh_for"], [])
    assert "1,780 times" in boss.page("audit/")
    boss.post("settings/kinds/rate/accept/", form, 409)


@pytest.mark.parametrize(
    ("settings", "learnt"),
    [
        ({"learn": {"min": "1m", "max": "12h"}}, "12h"),
        ({"learn": {"min": "30d", "max": "never"}}, "30d"),
        ({"learn": {"min": "1m", "max": "90d"}, "expire_after": "6h"}, "6h"),
        ({"learn": {"min": "1m", "max": "90d"}, "expire_after": None, "strict": True}, "4h"),
    ],
)
def test_a_kind_that_learns_keeps_to_its_bounds_and_is_audited_once(
    admin, history, settings, learnt
):
    history(**settings)
    for _ in range(2):
        adapt_learning_kinds()
    assert fresh_for(admin) == learnt
    [record] = admin.get("audit", actor="agent:learning")["items"]
    assert (record["before"]["fresh_for"], record["after"]["fresh_for"]) == ("1h", learnt)


def test_bounds_are_checked(admin):
    assert (
        "above its max"
        in admin.kind("k", 422, fresh_for="1h", learn={"min": "2d", "max": "1d"})["detail"]
    )
    assert "learn.max" in admin.kind("k", 422, fresh_for="1h", learn={"min": "2d"})["detail"]


def test_review_puts_what_has_likely_changed_first(admin, operator, history):
    history("steady", gap=400, quiet_for=10)
    history("restless", gap=5, quiet_for=10)
    assert [key for key, _ in operator.queue()] == ["restless"] * 20 + ["steady"] * 20
    assert "likely still true" in operator.page("review/")


def test_a_refutation_and_its_correction_are_one_change(admin, history, clock):
    history(days=3, gap=10**9)
    for n in range(3):
        for step in (
            lambda **at: admin.act("refute", "rate", **at),
            lambda **at: admin.write("rate", 1, **at),
        ):
            clock.advance("1h")
            step(entity=f"rate{n}")
            learn()
    assert (
        "checked 46 times, changed 3 times"
        in admin.get("kinds/rate/lifetime")["suggestion"]["evidence"]
    )


def test_a_writer_that_reports_only_changes_makes_them_seem_no_quicker(admin, clock):
    admin.kind("rate", fresh_for="1h")
    dice, writes = random.Random(1), []
    for n in range(20):
        hours = itertools.accumulate(dice.expovariate(1 / 2400) for _ in range(20))
        for value, age in enumerate(hours):
            seen = {"value": value, "kind": "rate", "observed_at": ago(f"{1 + int(age)}h")}
            writes.append({"entity": str(n), "key": "rate", **seen})
    admin.batch(writes)
    learn()
    # Of Poisson changes every 100 days, half are still right after 69.
    half_right = admin.get("kinds/rate/lifetime")["suggestion"]["expire_after"]
    assert 50 * DAY <= parse_duration(half_right) <= 95 * DAY


def test_the_time_since_an_undated_import_is_no_evidence(admin, clock):
    admin.kind("rate", fresh_for="30d")
    keys = [str(n) for n in range(40)]
    bring(table(*(f"{key},rate,old,rate" for key in keys), header="entity,key,value,kind"))
    learn()
    suggestions = []
    for wait in ("1m", "10d"):
        clock.advance(wait)
        admin.batch([{"entity": key, "key": "rate", "value": wait} for key in keys])
        learn()
        suggestions.append(admin.get("kinds/rate/lifetime")["suggestion"])
    assert suggestions[0] is None
    assert suggestions[1]["evidence"].startswith("checked 40 times, changed 40 times")


def test_review_takes_an_undated_row_to_be_in_doubt(admin, operator, history):
    history(quiet_for=10)
    bring(table("e,undated,1,rate", header="entity,key,value,kind"))
    admin.write("answer", 1, inputs=on("undated"))
    learn()
    assert operator.queue()[0] == ("undated", "stale")


def test_an_undone_confirmation_no_longer_raises_the_chance(admin, operator, history, clock):
    history()
    admin.write("k", 1, kind="rate")
    learn()
    clock.advance("30d")
    before = chance(admin, "k", "e")
    confirmed = operator.press("confirm", "k")
    learn()
    operator.undo(confirmed)
    learn()
    assert chance(admin, "k", "e") == pytest.approx(before, abs=0.15)


def test_a_check_that_disagrees_gives_no_chance(admin, operator, history, source, clock):
    history()
    admin.checker("prices", url=source.url, select="$.price")
    admin.write("k", 1, kind="rate", check={"checker": "prices"})
    operator.correct("k", 2)
    clock.advance("30m")
    admin.act("recheck", "k")
    work()
    learn()
    assert operator.queue()[0] == ("k", "proposal")
    assert chance(admin, "k", "e") is None


def test_ancient_dates_suggest_only_what_a_kind_can_be_given(admin, clock):
    admin.kind("rate", fresh_for="1h", learn={"min": "1h", "max": "never"})
    seen = itertools.product(range(40), ["0002-01-01T00:00:00Z", ago("1d")])
    admin.batch([{"key": str(n), "value": 1, "kind": "rate", "observed_at": at} for n, at in seen])
    learn()
    boss = Operator("admin")
    form = dict(re.findall(r'name="(\w+)" value="(.*?)"', boss.page("settings/kinds/rate/")))
    del form["csrfmiddlewaretoken"]
    assert 'id="accept"' in boss.page("settings/kinds/rate/accept/", **form)
    adapt_learning_kinds()
    assert parse_duration(fresh_for(admin)) == LONGEST_DURATION
