import pytest

from knowledge.erasing import removing, service
from knowledge.transfer import pacing
from tests.live.conftest import installation, page

__all__ = ["installation", "page"]


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "_GAP_SECONDS", 0)


@pytest.fixture
def short_turns(monkeypatch):
    """So that a few facts take as many transactions as a large space does."""
    monkeypatch.setattr(service, "FACTS_A_TURN", 1)
    monkeypatch.setattr(removing, "ROWS_A_TURN", 3)
