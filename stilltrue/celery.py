"""The Celery app: over Redis if there is one, and otherwise in memory, inside `serve`."""

import os
import ssl
import threading
from typing import Any

from celery import Celery, Task, signals
from celery.worker import state

from knowledge import outages
from stilltrue import garbage

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stilltrue.settings")

from django.conf import settings


class PatientTask(Task):  # type: ignore[type-arg]
    """An outage isn't a task's failure. The work is still in the database, and is found again."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        with outages.tolerated():
            self.run(*args, **kwargs)


app = Celery(
    "stilltrue",
    broker=settings.REDIS_URL or "memory://localhost/",
    include=["checkers.tasks"],
    task_cls=PatientTask,
)
app.conf.update(
    task_default_queue="stilltrue",
    task_ignore_result=True,
    task_publish_retry=False,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    broker_transport_options=(
        {"socket_connect_timeout": 2, "socket_timeout": 10}
        if settings.REDIS_URL
        else {"polling_interval": 0.05}
    ),
    # Left to itself, Celery accepts any certificate. Options in the URL replace this.
    broker_use_ssl=(
        {"ssl_cert_reqs": ssl.CERT_REQUIRED} if settings.REDIS_URL.startswith("rediss:") else False
    ),
    worker_pool="threads",
    worker_concurrency=settings.WORKER_THREADS,
    # The in-memory transport looks for messages only every two seconds once it has hit a limit.
    worker_prefetch_multiplier=1 if settings.REDIS_URL else 0,
    # No task here is acknowledged late, so this only stops a warning.
    worker_cancel_long_running_tasks_on_connection_loss=True,
    worker_enable_remote_control=False,
    worker_redirect_stdouts=False,
)
# Otherwise tasks sent from another thread go to a default app, and never run.
app.set_default()


@signals.setup_logging.connect
def keep_our_logging(**_: Any) -> None:
    """Celery sets up its own unless something listens for this."""


@signals.worker_ready.connect
def start_dispatcher(**_: Any) -> None:
    from checkers.dispatcher import Dispatcher

    garbage.collect_rarely()
    dispatcher = Dispatcher()
    signals.worker_shutting_down.connect(lambda **_: dispatcher.stopping.set(), weak=False)
    dispatcher.start()


class EmbeddedWorker(threading.Thread):
    def __init__(self) -> None:
        super().__init__(name="celery", daemon=True)

    def run(self) -> None:
        app.loader.import_default_modules()
        worker = app.WorkController(
            ready_callback=lambda consumer: start_dispatcher(),
            without_gossip=True,
            without_heartbeat=True,
            without_mingle=True,
        )
        worker.start()

    def stop(self, seconds: float) -> None:
        """Give checks under way this long, then put them back in the queue."""
        from checkers.running import hand_back

        signals.worker_shutting_down.send(sender=None)
        state.should_stop = 0  # type: ignore[assignment]
        self.join(seconds)
        hand_back()
