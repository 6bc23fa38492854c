from urllib.parse import urlencode

import pytest
import trustme

from tests.support import programs
from tests.support.programs import until

BEATS = "from knowledge.models import Mark; print(Mark.objects.count())"


@pytest.fixture
def tls_redis(tmp_path):
    """Its port, and the file of the authority that vouches for it as 127.0.0.1."""
    authority, port = trustme.CA(), programs.free_port()
    identity, vouching = tmp_path / "redis.pem", tmp_path / "authority.pem"
    authority.cert_pem.write_to_path(vouching)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(identity)
    tls = ["--tls-port", str(port), "--tls-cert-file", identity, "--tls-key-file", identity]
    with programs.redis(port, *tls, "--tls-auth-clients", "no", "--port", "0"):
        yield port, vouching


def reaches_redis(installation, url):
    installation.env["REDIS_URL"] = url
    installation.run("token", "list")
    installation.start("worker")

    def has_beaten():
        return installation.run("shell", "--no-imports", "-c", BEATS).stdout.strip() != "0"

    until(lambda: "Can't reach Redis" in installation.output() or has_beaten(), 60)
    return has_beaten()


def test_a_worker_refuses_a_redis_that_nobody_vouches_for(installation, tls_redis):
    port, _ = tls_redis
    assert not reaches_redis(installation, f"rediss://127.0.0.1:{port}/0")


@pytest.mark.parametrize(("host", "is_trusted"), [("127.0.0.1", True), ("localhost", False)])
def test_a_private_authority_vouches_for_one_name(installation, tls_redis, host, is_trusted):
    port, authority = tls_redis
    url = f"rediss://{host}:{port}/0?{urlencode({'ssl_ca_certs': authority})}"
    assert reaches_redis(installation, url) == is_trusted


def test_the_systems_authorities_are_trusted(installation, tls_redis):
    port, authority = tls_redis
    installation.env["SSL_CERT_FILE"] = str(authority)
    assert reaches_redis(installation, f"rediss://127.0.0.1:{port}/0")


@pytest.mark.parametrize(
    ("url", "says"),
    [
        ("redis://127.0.0.1:1/0?password=hunter2", "takes no options"),
        ("redis://127.0.0.1:1/0?ssl_cert_reqs=required", "takes no options"),
        ("rediss://127.0.0.1:1/0?password=hunter2", "takes only"),
        ("rediss://127.0.0.1:1/0?ssl_cert_reqs=requird", "required or none"),
        ("redis://:hunter2/more@127.0.0.1:1/0", "percent-encoded"),
        ("redis://:hunter2;more@127.0.0.1:1/0", "percent-encoded"),
        ("redis://:a[hunter2]b@127.0.0.1:1/0", "percent-encoded"),
        ("redis://127.0.0.1:99999/0", "must look like"),
        ("redis://127.0.0.1:1/first", "must look like"),
        ("redis://", "must look like"),
    ],
)
def test_a_redis_url_that_cannot_work_is_refused_without_quoting_it(installation, url, says):
    done = installation.run("token", "list", check=False, REDIS_URL=url)
    assert done.returncode == 1
    assert done.stderr.startswith("REDIS_URL")
    assert says in done.stderr
    assert "hunter2" not in done.stderr
