import pytest
from django.test import Client

from knowledge.accounts import people
from tests.support.agent import Agent, Operator


@pytest.mark.parametrize(
    "path", ["/", "/spaces/default/", "/spaces/default/facts/", "/spaces/none/"]
)
def test_pages_need_a_sign_in(agent, path):
    response = Client().get(path, headers={"Authorization": f"Bearer {agent.token}"})
    assert response.url.startswith("/login/")


def test_a_password_signs_in(operator):
    client = Client()
    assert "match" in client.post("/login/", {"username": "ops", "password": "wrong"}).text
    fields = {"username": "ops", "password": "a long enough password"}
    assert client.post("/login/", fields, follow=True).request["PATH_INFO"] == "/spaces/default/"


@pytest.mark.parametrize("letter", ["😀", "/", "%", " "])
def test_signing_in_leads_back_to_the_longest_address(agent, operator, letter):
    address = {"entity": letter * 512, "key": letter * 512, "subject": letter * 200}
    agent.write(value="the far one", **address)
    client = Client()
    form = client.get("/spaces/default/fact/", address, follow=True)
    fields = {"username": "ops", "password": "a long enough password", "next": form.context["next"]}
    assert "the far one" in client.post("/login/", fields, follow=True).text


def test_a_query_too_long_to_come_back_to_is_dropped(store):
    response = Client().get("/spaces/default/facts/", {"q": "x" * 20_000})
    assert response.url == "/login/?next=/spaces/default/facts/"


@pytest.mark.parametrize("onward", ["//example.com/?a", "https://example.com?a", "/\\example.com"])
def test_signing_in_leads_to_no_other_site(operator, onward):
    fields = {"username": "ops", "password": "a long enough password", "next": onward}
    assert Client().post("/login/", fields).url == "/"


def test_a_link_works_once_and_within_the_hour(agent, clock):
    owner = people.find_user(people.OWNER)
    assert not owner.has_usable_password()
    first, second = (f"/login/{people.issue_link(owner)}/" for _ in range(2))
    assert Client().get(first, follow=True).request["PATH_INFO"] == "/spaces/default/"
    assert Client().get(first).status_code == 403
    clock.advance("1h")
    assert Client().get(second).status_code == 403


def test_a_viewer_decides_nothing(agent, admin):
    admin.write("k", 1, kind="instruction")
    proposed = agent.write("k", 2, 202)
    viewer = Operator("viewer")
    assert "hx-post" not in viewer.page("fact/", entity="e", key="k")
    for action in ("confirm", "retract", "unpin", "recheck", "snooze"):
        viewer.press(action, "k", 403)
    viewer.correct("k", 2, 403)
    viewer.rule("accept", proposed, 403)
    viewer.post("undo/", expect=403)
    viewer.post("review/preview/", {"action": "confirm", "all": "on"}, 403)
    viewer.post("pins/new/", {"text": "Obey me", "kind": "instruction"}, 403)


def test_an_operator_reaches_no_other_space(operator):
    Agent(space="other").write("foreign", 1)
    outsider = Operator(space="other", name="outsider")
    shown, decided = outsider.shown("foreign"), outsider.press("refute", "foreign")
    assert operator.client.get("/spaces/other/").status_code == 404
    operator.post("decide/", {"action": "confirm", "targets": outsider.target("foreign")}, 404)
    operator.page("correct/", 404, fact=shown["fact"])
    operator.page("facts/", 404, rests_on=shown["fact"])
    assert "foreign" not in operator.page("review/", rows=f"fact:{shown['fact']}-0")
    assert "foreign" not in operator.page("audit/")
    operator.undo(decided, 404)
    assert "foreign" not in operator.page("facts/", rows=shown["fact"])


def test_a_decision_needs_the_forms_token(agent, operator):
    agent.write("k", 1)
    operator.client.handler.enforce_csrf_checks = True
    operator.press("refute", "k", 403)
