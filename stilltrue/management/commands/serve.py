import os
import socket
import sys
import threading
import time
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.core.management import CommandError, CommandParser
from django.db import connections
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from checkers.demo.space import load_on_first_start
from knowledge.accounts import people
from knowledge.accounts.spaces import DEFAULT_SPACE, ensure_space
from stilltrue.celery import EmbeddedWorker
from stilltrue.management.base import StoreCommand, keep_watch, load_meaning
from stilltrue.monitoring import counters_folder

GRACE_SECONDS = 3

_EVERYWHERE = {"0.0.0.0": "127.0.0.1", "::": "::1"}


class Command(StoreCommand):
    help = "Run the dashboard, the API, MCP and, unless REDIS_URL is set, the rechecks."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--workers", type=int, default=1, help="web processes")
        parser.add_argument("--no-demo", action="store_true", help="don't load the demo space")
        parser.add_argument(
            "--link", action="store_true", help="print a sign-in link even if there are accounts"
        )

    def run(self, **options: Any) -> None:
        port = options["port"]
        address = _free_address(options["host"], port)
        os.environ["STILLTRUE_SERVED_HOST"] = (
            "*" if address in _EVERYWHERE else _in_url(options["host"])
        )
        ensure_space(DEFAULT_SPACE)
        load_meaning()
        if not options["no_demo"]:
            load_on_first_start()
        local = _EVERYWHERE.get(address, address)
        greeting = _greeting(
            settings.PUBLIC_URL or f"http://{_in_url(local)}:{port}", options["link"]
        )
        connections.close_all()
        keep_watch()

        server = Granian(
            "stilltrue.asgi:application",
            address=address,
            port=port,
            interface=Interfaces.ASGI,
            workers=options["workers"],
            websockets=False,
            respawn_failed_workers=True,
            workers_kill_timeout=GRACE_SECONDS,
            log_level=LogLevels(settings.LOG_LEVEL),
            log_dictconfig=settings.LOGGING,
        )
        worker = None if settings.REDIS_URL else EmbeddedWorker()
        if worker:
            worker.start()
        threading.Thread(target=_greet, args=[local, port, greeting], daemon=True).start()
        status = 1
        try:
            with counters_folder.shared_with_children():
                server.serve()
            status = 0
        finally:
            if worker:
                worker.stop(GRACE_SECONDS)
                if worker.is_alive():  # Python would wait for a hung check's thread.
                    sys.stdout.flush()
                    os._exit(status)


def _free_address(host: str, port: int) -> str:
    """Granian shares a port that another Granian holds, so it is tried here first."""
    try:
        family, *_, place = min(socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
        if not 0 < port < 65536:
            raise CommandError("A port is a number from 1 to 65535.")
        socket.create_server((str(place[0]), port), family=family).close()
    except OSError as error:
        raise CommandError(
            f"Can't listen on {host}:{port}: {error.strerror}. Choose another with --port, "
            "or: make run PORT=8001"
        ) from None
    return str(place[0])


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host


def _greeting(url: str, link_wanted: bool) -> str:
    lines = [f"Stilltrue is running at {url}/ with its data in {_whereabouts()}."]
    # Once there are accounts, the log is no place for a way in.
    if link_wanted or not people.anyone_has_a_password():
        secret = people.issue_link(people.find_user(people.OWNER))
        lines += [
            "Sign in with this link. It works once, within an hour:",
            f"  {url}/login/{secret}/",
        ]
    if settings.REDIS_URL:
        lines.append("REDIS_URL is set, so rechecks need the `worker` command running too.")
        if not os.environ.get("STILLTRUE_SECRET_KEY"):
            lines.append("Set STILLTRUE_SECRET_KEY if other machines are to share its sign-ins.")
    return "\n\n".join(lines) + "\n"


def _whereabouts() -> str:
    database = settings.DATABASES["default"]
    return str(database["NAME"]) if "sqlite" in str(database["ENGINE"]) else "PostgreSQL"


def _greet(host: str, port: int, greeting: str) -> None:
    """Not before the port answers, so that the link works the moment that it is shown."""
    while True:
        with suppress(OSError), socket.create_connection((host, port), timeout=1):
            break
        time.sleep(0.05)
    print(greeting, flush=True)
