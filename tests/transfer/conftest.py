import pytest

from knowledge.services import decisions
from knowledge.transfer import importing, pacing, undoing


@pytest.fixture(autouse=True)
def frozen_store(store, clock, monkeypatch):
    monkeypatch.setattr(pacing, "_GAP_SECONDS", 0)


@pytest.fixture
def short_turns(monkeypatch):
    """So that a few rows take as many transactions as a large file does."""
    monkeypatch.setattr(importing, "ROWS_A_TURN", 2)
    for module in (decisions, undoing):
        monkeypatch.setattr(module, "UNDONE_AT_ONCE", 2)
