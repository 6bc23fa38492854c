import asyncio
import os
import signal
import threading
from typing import Any, NoReturn

from django.conf import settings
from django.core.management import CommandParser

from knowledge.accounts.spaces import ensure_space
from knowledge.accounts.tokens import local_agent
from knowledge.fields import parse
from knowledge.services import uses
from knowledge.services.access import NewToken
from stilltrue.celery import EmbeddedWorker
from stilltrue.management.base import (
    StoreCommand,
    add_agent_options,
    highest_scope,
    keep_watch,
    load_meaning,
)
from stilltrue.mcp_transports import over_stdio

GRACE_SECONDS = 1


class Command(StoreCommand):
    help = "Speak MCP on standard input and output, straight on the local store."

    def add_arguments(self, parser: CommandParser) -> None:
        add_agent_options(parser)

    def run(self, **options: Any) -> None:
        subject = parse(NewToken, {"name": "mcp", "subject": options["subject"]}).subject
        scope = highest_scope(options["scopes"])
        actor = local_agent(ensure_space(options["space"]), "mcp", scope, subject)
        load_meaning()
        keep_watch()
        worker = None if settings.REDIS_URL else EmbeddedWorker()
        if worker:
            worker.start()
        threading.Thread(target=uses.keep_flushing, name="uses", daemon=True).start()

        def finish() -> NoReturn:
            uses.flush()
            if worker:
                worker.stop(GRACE_SECONDS)
            os._exit(0)  # Python would wait for a hung check, and for the read of standard input.

        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: threading.Thread(target=finish).start())
        asyncio.run(over_stdio(actor))
        finish()
