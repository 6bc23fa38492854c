"""A real nginx, configured as the manual says, with a certificate made for the test."""

import os
import re
import ssl
import subprocess
from contextlib import contextmanager
from pathlib import Path

import trustme

from tests.support.programs import find, listening, until

MANUAL = Path(__file__).parents[2] / "docs" / "deploying.md"


@contextmanager
def nginx(folder, host, port, upstream_port):
    """Yields a TLS context that trusts it."""
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.configure_trust(context)
    certificate = authority.issue_cert(host)
    certificate.cert_chain_pems[0].write_to_path(folder / "fullchain.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")

    [server] = re.findall(r"```nginx\n(.*?)```", MANUAL.read_text(), re.DOTALL)
    replacements = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "stilltrue.example.com": host,
        "/etc/ssl/stilltrue": str(folder),
        "127.0.0.1:8000": f"127.0.0.1:{upstream_port}",
    }
    with running(folder, port, server, replacements):
        yield context


@contextmanager
def running(folder, port, server, replacements):
    program = find("nginx", "nginx", "/usr/sbin")
    for theirs, ours in replacements.items():
        assert theirs in server
        server = server.replace(theirs, ours)
    buffers = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    paths = "".join(f"{name}_temp_path {folder / name};\n" for name in buffers)
    user = "user root;" if os.geteuid() == 0 else ""  # Or it couldn't enter the test's folder.
    (folder / "nginx.conf").write_text(
        f"{user} daemon off; master_process off; pid {folder / 'nginx.pid'}; events {{}}\n"
        f"http {{ access_log off; {paths} {server} }}"
    )
    with subprocess.Popen([program, "-e", "stderr", "-c", folder / "nginx.conf"]) as process:
        try:
            until(lambda: listening(port) or process.poll() is not None)
            assert process.poll() is None
            yield
        finally:
            process.kill()
