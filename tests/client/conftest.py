import uuid

import pytest

from stilltrue_client import Stilltrue
from tests.client.support import Awaited, Proxy, Space
from tests.support.live import Installation


@pytest.fixture(scope="session")
def root(tmp_path_factory, postgresql):
    """An admin of the one server that all these tests share."""
    home = tmp_path_factory.mktemp("client")
    with Installation(home, postgresql and postgresql.new_database()) as installed:
        installed.env["STILLTRUE_ALLOW_NETWORKS"] = "127.0.0.1/32"
        installed.serve("--workers", "1")
        yield Space(installed.url, installed.agent().token)


@pytest.fixture
def space(root):
    return Space(root.url, root.admin.post("spaces", {"name": uuid.uuid4().hex})["token"])


@pytest.fixture
def client(space):
    with Stilltrue(space.url, space.token) as made:
        yield made


@pytest.fixture(params=[Stilltrue, Awaited], ids=["sync", "async"])
def connect(request, space):
    """Makes either client, behind the same blocking calls."""
    made = []

    def make(url=space.url, token=space.token, **options):
        made.append(request.param(url, token, **options))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def either(connect):
    return connect()


@pytest.fixture
def proxy(space):
    with Proxy(space.url) as running:
        yield running


@pytest.fixture
def proxied(space, proxy):
    with Stilltrue(proxy.url, space.token, retries=0, outage_pause=0) as made:
        yield made
