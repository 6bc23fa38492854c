from typing import Any

from django.conf import settings
from django.core.management import CommandError
from django.db import connections

from stilltrue.celery import app
from stilltrue.management.base import StoreCommand, keep_watch, load_meaning


class Command(StoreCommand):
    help = "Run rechecks as a Celery worker over Redis. Start as many as you like."

    def run(self, **options: Any) -> None:
        if not settings.REDIS_URL:
            raise CommandError("Set REDIS_URL. Without it, `serve` runs the rechecks itself.")
        load_meaning()
        connections.close_all()
        keep_watch()
        self.stdout.write("Stilltrue's worker is starting.")
        quietly = ["--without-gossip", "--without-heartbeat", "--without-mingle"]
        app.worker_main(["--quiet", "worker", *quietly])
