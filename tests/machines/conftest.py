import pytest

from tests.machines.fleet import Fleet


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as machines:
        yield machines
