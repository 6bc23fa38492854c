import re

import pytest
from django.test import Client

from tests.support.agent import Agent, Operator, ago, ahead, on


@pytest.fixture
def boss(store):
    return Operator("admin", name="boss")


def test_a_pin_is_added_reworded_ended_and_unpinned(agent, operator, clock):
    pin = {"text": "Be brief", "kind": "instruction", "entity": "e", "key": "k", "subject": "alice"}
    operator.post("pins/new/", pin | {"valid_until": ahead("9d")})
    operator.post("pins/new/", pin, 409)
    operator.correct("k", "Be very brief")
    view = agent.read("k", subject="alice")
    assert (view["value"], view["pinned"], view["expires_at"]) == (
        "Be very brief",
        True,
        ahead("9d"),
    )
    assert "pinned by ops" in operator.page("pins/", subject="alice")
    assert "brief" not in operator.page("pins/", subject="bob")

    operator.post("pins/end/", operator.shown("k") | {"ends": ago("1h")}, 422)
    operator.post("pins/end/", operator.shown("k"))
    assert agent.read("k", subject="alice")["expires_at"] is None
    operator.press("unpin", "k")
    assert "brief" not in operator.page("pins/")


def test_adding_a_pin_can_be_undone_and_done_again(agent, operator):
    pin = {"text": "Be brief", "kind": "goal"}
    operator.undo(operator.post("pins/new/", pin))
    assert agent.keys() == []
    assert "nothing" in operator.page("audit/")
    operator.post("pins/new/", pin)
    assert len(agent.keys(pinned=True)) == 1


def test_a_kind_is_previewed_before_it_is_saved(agent, boss, clock):
    agent.batch([{"key": age, "value": 1, "observed_at": ago(age)} for age in ("2h", "3h", "9h")])
    agent.write("answer", 1, inputs=on("9h"))
    form = {"name": "general", "fresh_for": "1h", "absent_values": "[null]", "reason": "faster"}
    previewed = boss.post("settings/kind/", form)
    for words in ("1 fact would go out", "2 facts would turn stale", "1 answer would go out"):
        assert words in previewed.text
    form["previewed"] = previewed.context["previewed"]
    assert (
        "3 facts would turn stale"
        in boss.post("settings/kind/", form | {"expire_after": "1d"}).text
    )
    assert len(agent.keys(state="fresh")) == 4

    boss.post("settings/kind/", form)
    assert (agent.keys(state="stale"), agent.keys(verdict="out")) == (
        ["2h", "3h"],
        ["9h", "answer"],
    )
    log = boss.page("audit/")
    for words in ("operator:boss", "faster", "fresh for 30d", "fresh for 1h"):
        assert words in log
    assert "unit" in boss.post("settings/kind/", form | {"fresh_for": "5"}, 422).text
    boss.post("settings/kind/", form | {"is_new": "true"}, 409)


def test_a_source_is_rated(agent, boss):
    agent.write("k", 1, source="tool:quote")
    boss.post("settings/source/", {"name": "tool:quote", "reliability": "90"})
    assert boss.open("settings/sources/").context["sources"] == [("tool:quote", 1, 90, True)]


def test_a_token_is_shown_once_and_expires(boss, clock):
    issued = boss.post("settings/tokens/new/", {"name": "bot", "expires_at": ahead("1h")})
    token = issued.context["token"]
    bot = Client(headers={"Authorization": f"Bearer {token}"})
    assert bot.get("/api/v1/whoami").json()["name"] == "bot"
    assert token not in boss.page("settings/tokens/") + boss.page("audit/")
    clock.advance("1h")
    assert bot.get("/api/v1/whoami").status_code == 401


def test_only_this_spaces_tokens_are_revoked(agent, boss):
    stranger = Agent(space="other")
    boss.post("settings/tokens/revoke/", {"prefix": stranger.token[:15]}, 404)
    boss.post("settings/tokens/revoke/", {"prefix": agent.token[:15]})
    stranger.get("whoami")
    agent.get("whoami", 401)


def test_a_new_member_gets_a_link_and_sets_a_password(boss):
    invited = boss.post("settings/member/", {"name": "newcomer", "role": "viewer"})
    newcomer = Client()
    assert newcomer.get(invited.context["link"]).url == "/password/"
    newcomer.post(
        "/password/", dict.fromkeys(["new_password1", "new_password2"], "tall green door")
    )
    assert Client().login(username="newcomer", password="tall green door")
    assert newcomer.get("/spaces/default/").status_code == 200

    boss.post("settings/member/", {"name": "newcomer", "role": "none"})
    assert newcomer.get("/spaces/default/").status_code == 404
    boss.post("settings/member/", {"name": "boss", "role": "none"}, 409)


def test_adding_an_existing_account_gives_no_way_into_it(boss):
    Operator(space="other", name="elsewhere")
    added = boss.post("settings/member/", {"name": "elsewhere", "role": "viewer"})
    assert not re.search("/login/", added.text)
    boss.post("settings/member/", {"name": "owner", "role": "viewer"}, 409)


def test_whoever_creates_a_space_is_its_admin(boss):
    created = boss.post("settings/spaces/new/", {"name": "staging"})
    assert boss.client.get(created["HX-Redirect"] + "settings/tokens/").status_code == 200
    boss.post("settings/spaces/new/", {"name": "staging"}, 409)
    boss.post("settings/spaces/new/", {"name": "a/b"}, 422)


@pytest.mark.parametrize(
    "path", ["kind", "source", "tokens/new", "tokens/revoke", "member", "spaces/new"]
)
def test_settings_are_for_admins(operator, path):
    operator.post(f"settings/{path}/", expect=403)
    operator.page("settings/tokens/", 403)
    operator.page("settings/members/", 403)


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("settings/kinds/", "shipping.rate"),
        ("settings/kind/", "Add a kind"),
        ("settings/source/", "Rate a source"),
        ("settings/tokens/new/", "Create a token"),
        ("settings/members/", "boss"),
        ("settings/member/", "Add a member"),
        ("settings/spaces/", "you are here"),
        ("settings/spaces/new/", "Create a space"),
    ],
)
def test_each_tab_and_form_opens(boss, path, words):
    assert words in boss.page(path)


def test_two_admins_cannot_overwrite_each_others_kind(admin, boss):
    form = {"name": "location", "fresh_for": "9h"}
    form["seen"] = boss.open("settings/kind/", name="location").context["seen"]
    admin.kind("location", fresh_for="1h", strict=True)
    form["previewed"] = boss.post("settings/kind/", form).context["previewed"]
    assert "Someone else" in boss.post("settings/kind/", form, 409).text
