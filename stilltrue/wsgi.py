"""What each web process runs."""

import io
import multiprocessing
import multiprocessing.util
import os
import threading
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIEnvironment

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "stilltrue.settings")
django_application = get_wsgi_application()

from django.conf import settings  # noqa: E402

from knowledge.services import uses  # noqa: E402
from stilltrue import urls  # noqa: E402, F401 (so that the first request doesn't pay for it)


def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
    if "HTTP_TRANSFER_ENCODING" in environ:
        # Django takes a chunked body for an empty one. One byte over the limit makes it refuse.
        body = environ["wsgi.input"].read(settings.DATA_UPLOAD_MAX_MEMORY_SIZE + 1)
        environ |= {"wsgi.input": io.BytesIO(body), "CONTENT_LENGTH": str(len(body))}
    return django_application(environ, start_response)


def _end_with_parent(parent: multiprocessing.process.BaseProcess) -> None:
    """If `serve` is killed outright, an orphan would go on holding its port."""
    parent.join()
    os._exit(1)


threading.Thread(target=uses.keep_flushing, name="uses", daemon=True).start()
multiprocessing.util.Finalize(None, uses.flush, exitpriority=0)
if _parent := multiprocessing.parent_process():
    threading.Thread(target=_end_with_parent, args=[_parent], daemon=True).start()
