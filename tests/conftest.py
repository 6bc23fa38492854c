import os
from datetime import UTC, datetime

import pytest
import time_machine
from django.conf import settings as django_settings
from django.db import connections
from hypothesis import HealthCheck
from hypothesis import settings as hypothesis_settings

from stilltrue import environment
from tests.support import programs
from tests.support.agent import Agent, Clock, Operator
from tests.support.source import Source

hypothesis_settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
hypothesis_settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--postgresql", action="store_true", help="run on PostgreSQL, not SQLite")
    parser.addoption("--load-seconds", type=int, default=0, help="for tests/machines, at least")


def pytest_ignore_collect(collection_path, config):
    """Those tests start and stop a PostgreSQL of their own, so one of the two passes is enough."""
    return (collection_path.name == "machines" and config.getoption("--postgresql")) or None


@pytest.fixture(scope="session")
def postgresql(request):
    """The server, or None when the run is on SQLite."""
    if not request.config.getoption("--postgresql"):
        yield None
        return
    with programs.postgresql() as server:
        yield server


@pytest.fixture(scope="session")
def django_db_modify_db_settings(postgresql):
    if postgresql:
        with pytest.MonkeyPatch.context() as patch:
            patch.setitem(os.environ, "DATABASE_URL", postgresql.url("postgres"))
            config = environment.database(django_settings.HOME)
        connections.settings["default"].update(config)
        connections.settings["default"]["TEST"]["NAME"] = "tests"
        for connection in connections.all(initialized_only=True):
            del connections[connection.alias]


@pytest.fixture
def clock():
    with time_machine.travel(datetime(2026, 3, 1, tzinfo=UTC), tick=False) as traveller:
        yield Clock(traveller)


@pytest.fixture
def store(db):
    from knowledge.services import uses

    yield
    from knowledge.accounts.models import Space
    from knowledge.store import census

    assert all(census.is_right(each.pk) for each in Space.objects.all())
    uses.flush()  # So that no test's reads reach the next one.


@pytest.fixture
def agent(store):
    return Agent()


@pytest.fixture
def admin(store):
    return Agent(scope="admin", name="admin")


@pytest.fixture
def operator(store):
    return Operator()


@pytest.fixture
def source(settings):
    settings.ALLOW_NETWORKS = environment.parse_networks("127.0.0.1/32")
    with Source() as server:
        yield server
