import pytest

from knowledge.transfer import pacing


@pytest.fixture(autouse=True)
def no_pauses(monkeypatch):
    monkeypatch.setattr(pacing, "_GAP_SECONDS", 0)
