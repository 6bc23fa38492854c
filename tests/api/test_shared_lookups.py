"""What befalls one of the lookups that share a query isn't told to the others."""

import pytest

from knowledge.accounts import rate_limits
from knowledge.api import direct
from knowledge.models import Fact, Use
from knowledge.reads import views
from knowledge.services import uses


def look_up(agent, *keys):
    """Whether each succeeds, with the route answering what the short cut leaves."""
    replies = direct.look_up(f"Bearer {agent.token}", [f"entity=e&key={key}" for key in keys])
    return [
        isinstance(reply, bytes)
        or agent.call("GET", f"facts/lookup?entity=e&key={key}", expect=None).status_code == 200
        for key, reply in zip(keys, replies, strict=True)
    ]


@pytest.fixture(params=["row", "view"])
def damaged(request, admin, monkeypatch):
    admin.batch({"key": key, "value": 1} for key in ("good", "bad"))
    bad = Fact.objects.filter(key="bad")
    kind = bad.get().kind
    if request.param == "row":
        bad.update(kind="unheard-of")
    else:
        monkeypatch.setattr(views, "sentence", lambda read: {"good": ""}[read.node.address.key])
    yield
    bad.update(kind=kind)


def test_a_fact_that_cannot_be_read_fails_only_its_own_lookup(
    admin, clock, damaged, settings, monkeypatch
):
    settings.REQUESTS_PER_MINUTE = 3
    monkeypatch.setattr(rate_limits, "_buckets", {})
    assert look_up(admin, "good", "bad", "good") == [True, False, True]
    uses.flush()
    assert Use.objects.get(fact__key="good").count == 2
