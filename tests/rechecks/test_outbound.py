"""The judgement is tested as a pure function, and the whole only against our own server."""

import gzip
import ssl
from ipaddress import ip_address

import pytest
import trustme

from checkers import outbound
from checkers.interface import CheckError
from checkers.networks import may_dial, parse_networks
from tests.support.source import Source


@pytest.mark.parametrize(
    "address",
    """
    127.0.0.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 192.0.0.8 224.0.0.1
    255.255.255.255 ::1 :: fe80::1 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
    64:ff9b::a00:1 2002:a00:1:: 2001::1 3fff::1 192.88.99.1
    """.split(),  # noqa: SIM905
)
def test_an_address_that_is_not_global_is_refused(address):
    assert not may_dial(ip_address(address), [])


@pytest.mark.parametrize("address", ["93.184.216.34", "2606:2800::1", "::ffff:93.184.216.34"])
def test_a_global_address_is_allowed(address):
    assert may_dial(ip_address(address), [])


def test_a_listed_network_is_allowed_and_no_more():
    allowed = parse_networks("127.0.0.0/8, 10.1.0.0/16,")
    verdicts = [
        may_dial(ip_address(a), allowed) for a in ("10.1.9.9", "::ffff:10.1.0.1", "10.2.0.1")
    ]
    assert verdicts == [True, True, False]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_by_default_a_private_address_is_not_contacted(source, settings, host):
    settings.ALLOW_NETWORKS = []
    with pytest.raises(CheckError, match="STILLTRUE_ALLOW_NETWORKS"):
        outbound.get(f"http://{host}:{source.server_port}/", {}, 5)
    assert source.paths == []


def test_each_redirect_is_judged(source, settings):
    with Source() as elsewhere:

        def redirect(request):
            settings.ALLOW_NETWORKS = []
            request.reply(status=302, Location=elsewhere.url)

        source.respond = redirect
        with pytest.raises(CheckError, match="STILLTRUE_ALLOW_NETWORKS"):
            outbound.get(source.url, {}, 5)
        assert elsewhere.paths == []


def test_headers_do_not_follow_a_redirect_to_another_origin(source):
    with Source() as elsewhere:
        source.says(status=307, Location=elsewhere.url)
        assert outbound.get(source.url, {"X-Key": "secret"}, 5).status == 200
        assert "X-Key" not in elsewhere.requests[0].headers


def test_a_redirect_to_another_scheme_is_refused(source):
    source.says(status=302, Location="ftp://127.0.0.1/")
    with pytest.raises(CheckError, match="Only http"):
        outbound.get(source.url, {}, 5)


def test_a_connection_is_used_again(source):
    for _ in range(3):
        outbound.get(source.url, {}, 5)
    assert len({request.client_address for request in source.requests}) == 1


def test_size_is_capped_after_unpacking(source):
    source.says(gzip.compress(bytes(outbound.MAX_BODY_BYTES + 1)), Content_Encoding="gzip")
    with pytest.raises(CheckError, match="8 MiB"):
        outbound.get(source.url, {}, 5)


def test_a_body_that_is_cut_short_is_an_error(source):
    def cut_short(request):
        request.reply(b"12", Content_Length=4)
        request.close_connection = True

    source.respond = cut_short
    with pytest.raises(CheckError, match="failed"):
        outbound.get(source.url, {}, 5)


@pytest.mark.parametrize("opening", [b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.0 200 OK\r\n\r\n"])
def test_total_time_is_capped_however_the_bytes_trickle(source, opening):
    def trickle(request):
        request.wfile.write(opening)
        while not source.closing.wait(0.02):
            request.wfile.write(b"1")

    source.respond = trickle
    with pytest.raises(CheckError, match=r"within 0\.2 seconds"):
        outbound.get(source.url, {}, 0.2)


def test_https_verifies_the_name_in_the_url(settings, monkeypatch):
    settings.ALLOW_NETWORKS = parse_networks("127.0.0.1/32")
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("localhost").configure_cert(context)
    secure = Source()
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure, authority.cert_pem.tempfile() as trusted:
        with pytest.raises(CheckError, match="secure connection"):
            outbound.get(f"https://localhost:{secure.server_port}/", {}, 5)
        monkeypatch.setenv("SSL_CERT_FILE", trusted)
        assert outbound.get(f"https://localhost:{secure.server_port}/", {}, 5).status == 200
        with pytest.raises(CheckError, match="secure connection"):
            outbound.get(f"https://127.0.0.1:{secure.server_port}/", {}, 5)
