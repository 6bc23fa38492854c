import pytest

from knowledge.accounts import rate_limits
from knowledge.api import direct, direct_writes


@pytest.fixture(autouse=True)
def three_a_minute(settings, monkeypatch, clock):
    settings.REQUESTS_PER_MINUTE = 3
    monkeypatch.setattr(rate_limits, "_buckets", {})


def ask(agent, times):
    return [agent.call("GET", "whoami", expect=None).status_code for _ in range(times)]


def test_a_token_past_its_limit_is_told_how_long_to_wait(agent, admin, clock):
    assert ask(agent, 9) == [200] * 3 + [429] * 6
    assert ask(admin, 1) == [200]
    refused = agent.call("POST", "facts", body={"text": "Not saved"}, expect=None)
    assert refused["Retry-After"] == "20"
    assert "3 requests a minute" in refused.json()["detail"]
    assert admin.keys() == []
    clock.advance("19s")
    assert ask(agent, 1) == [429]
    clock.advance("1s")
    assert ask(agent, 2) == [200, 429]


def test_a_rest_saves_up_no_more_than_a_minutes_worth(agent, clock):
    ask(agent, 1)
    clock.advance("1d")
    assert ask(agent, 4) == [200] * 3 + [429]


def test_a_clock_that_is_set_back_does_not_lengthen_the_wait(agent, clock):
    ask(agent, 3)
    clock.rewind("1d")
    assert ask(agent, 1) == [429]
    clock.advance("20s")
    assert ask(agent, 1) == [200]


def test_the_short_cut_counts_only_what_it_answers(agent, admin):
    admin.write("k", 1)
    header = f"Bearer {agent.token}"
    assert direct.look_up(header, ["entity=e&key=missing"] * 5) == [None] * 5
    *views, refused = direct.look_up(header, ["entity=e&key=k"] * 4)
    assert all(b'"value":1' in view for view in views)
    assert (refused.status_code, refused["Retry-After"]) == (429, "20")


def test_writes_that_share_a_commit_are_each_counted_once(agent, admin):
    def save(*bodies):
        sent = [direct_writes.Sent(body.encode(), "") for body in bodies]
        replies = direct_writes.save_all(f"Bearer {agent.token}", sent)
        return [each and each.status_code for each in replies]

    assert save('{"text": "Left to the route", "kind": "unknown"}') == [None]
    assert save(*(f'{{"text": "Note {n}"}}' for n in range(5))) == [200] * 3 + [None] * 2
    assert ask(agent, 1) == [429]
    assert len(admin.keys()) == 3
