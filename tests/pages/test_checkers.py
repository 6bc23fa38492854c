import pytest

from checkers import tasks
from checkers.models import CheckRun
from knowledge.models import Checker
from tests.support.agent import Operator, ago, on
from tests.support.queue import take, work

FACT = {"entity": "e", "key": "k"}


@pytest.fixture
def boss(store, clock):
    return Operator("admin", name="boss")


@pytest.fixture
def form(source):
    return {"name": "prices", "type": "http", "url": source.url + "/{key}", "select": "$.price"}


def test_a_trial_shows_the_response_and_the_value_and_saves_nothing(boss, agent, source, form):
    agent.write("k", 7)
    source.says({"price": 8, "note": "<b>sale</b>"})
    shown = boss.post("checker/new/", form | FACT).text
    assert "It would change the value" in shown
    assert '<code id="selected">8</code>' in shown
    assert "&lt;b&gt;sale" in shown
    assert "matched nothing" in boss.post("checker/new/", form | FACT | {"select": "$.cost"}).text
    assert (Checker.objects.count(), CheckRun.objects.count(), agent.read("k")["value"]) == (
        0,
        0,
        7,
    )


def test_a_trial_hides_a_secret_that_the_source_echoes(boss, admin, source, form, monkeypatch):
    monkeypatch.setenv("QUOTES", "s3cr3t/+")
    admin.space.secret_names = ["QUOTES"]
    admin.space.save()
    admin.write("k", 7)
    source.respond = lambda request: request.reply({"price": 7, "self": request.path})
    url = source.url + "/?key={secret.QUOTES}"
    assert "s3cr3t" not in boss.post("checker/new/", form | FACT | {"url": url}).text
    tried = admin.post(
        "rechecks/try", FACT | {"checker": {"type": "http", "url": url, "select": "$.price"}}
    )
    assert (tried["outcome"], "key=(hidden)" in tried["response"]) == ("confirmed", True)


def test_saving_can_hand_it_a_kind(boss, admin, source, form):
    admin.write("k", 7, kind="shipping.rate", observed_at=ago("30h"))
    boss.post(
        "checker/new/", form | {"save": "1", "kind": "shipping.rate", "absent_on": "404, 410"}
    )
    work()
    assert admin.read("k")["value"] == 1
    assert admin.get("checkers")["items"][0]["absent_on"] == [404, 410]
    assert "already" in boss.post("checker/new/", form | {"save": "1"}, 409).text


def test_editing_keeps_a_hidden_header_only_for_its_own_host(boss, admin, source, form):
    admin.checker("prices", url=form["url"], headers={"X-Key": "k3y"})
    opened = boss.open("checkers/prices/edit/")
    assert "k3y" not in opened.text + boss.page("checkers/prices/")
    edit = form | {"save": "1", "headers": "X-Key: (hidden)", "seen": opened.context["seen"]}
    boss.post("checkers/prices/edit/", edit | {"url": "http://127.0.0.1:1/{key}"}, 422)
    boss.post("checkers/prices/edit/", edit)
    assert Checker.objects.get().settings["headers"] == {"X-Key": "k3y"}
    assert "Someone else" in boss.post("checkers/prices/edit/", edit, 409).text


def test_only_admins_set_up_and_nobody_defines_code_here(boss, operator, admin, form):
    admin.checker("prices", url=form["url"])
    for path in (
        "checker/new/",
        "checkers/prices/edit/",
        "checkers/prices/remove/",
        "settings/webhook/",
    ):
        operator.open(path, 403)
        operator.post(path, form | {"save": "1"}, 403)
    assert form["url"] not in operator.page("checkers/prices/")
    Operator("viewer", name="viewer").post("checkers/prices/retry/", expect=403)
    recording = {"name": "r", "type": "recording", "started_at": "1", "save": "1"}
    assert "policy file" in boss.post("checker/new/", recording, 403).text


def test_a_waiting_recheck_says_why(admin, operator, source, clock, settings):
    def says():
        pages = operator.page("fact/", **FACT), operator.page("checkers/prices/")
        return lambda words: all(words in page for page in pages)

    admin.checker("prices", url=source.url + "/{key}", select="$.price", checks_per_day=2)
    admin.write("k", 1, observed_at=ago("40d"), check={"checker": "prices"})
    assert "Its checker has a budget" in operator.page("fact/", **FACT)
    admin.act("recheck", "k")
    assert says()("No worker is running")
    tasks.beat()
    assert says()("Waiting its turn")

    settings.ALLOW_NETWORKS = []
    work()
    assert says()("Backing off until <time")
    assert says()("STILLTRUE_ALLOW_NETWORKS")
    clock.advance("10s")
    take()
    assert says()("Being checked")
    clock.advance("1m")
    tasks.beat()
    assert says()("budget is spent")


def test_an_answer_says_that_it_waits_for_its_inputs(admin, operator, source, clock):
    admin.checker("prices", url=source.url)
    admin.write("input", 1)
    admin.write("k", 1, inputs=on("input"), check={"checker": "prices"})
    admin.write("input", 2)
    admin.act("refute", "input")
    tasks.beat()
    work()
    assert "Waiting for its inputs" in operator.page("fact/", **FACT)


def test_the_figures_and_the_banners(admin, operator, source, clock):
    admin.checker("prices", url=source.url + "/{key}", select="$.price")
    old = {"value": 1, "observed_at": ago("40d"), "check": {"checker": "prices"}}
    admin.batch([{"key": f"good{n}", **old} for n in range(5)])
    work()
    source.says(status=503)
    admin.batch([{"key": f"bad{n}", **old} for n in range(8)])
    work()
    clock.advance("3m")
    [status] = operator.open("checkers/").context["statuses"]
    assert (status.queued, status.errors, status.runs, status.condition) == (8, 5, 10, "down")
    page = operator.page("checkers/prices/")
    assert all(words in page for words in ("<b>3 minutes</b>", "<b>50%</b>", "5 times, last"))
    for path in ("", "facts/", "review/", "pins/", "audit/", "checkers/", "settings/kinds/"):
        page = operator.page(path)
        assert "No worker is running, so" in page
        assert "this checker is failing" in page


def test_a_nul_is_refused_in_a_name_and_in_settings(admin, operator, source):
    operator.open("checkers/%00/", 404)
    settings = {"type": "mcp", "url": source.url, "tool": "t"}
    assert "NUL" in admin.checker("c", 422, arguments={"a": "\0"}, **settings)["detail"]
    admin.checker("c", arguments={"a": r"\u0000"}, **settings)
