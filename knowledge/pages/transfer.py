"""Import and export: the upload, an import's preview and progress, and the download."""

from typing import Any, Literal, get_args

from django.conf import settings
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.urls import reverse
from django.utils.http import content_disposition_header
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from knowledge import clock
from knowledge.accounts.actors import Actor, Scope
from knowledge.errors import InvalidError, TooLargeError
from knowledge.fields import Strict, Subject, parse
from knowledge.pages.shell import dialog, done, filled_in, in_space, page
from knowledge.rules.times import to_datetime
from knowledge.transfer import jobs
from knowledge.transfer.exporting import ExportFormat, export
from knowledge.transfer.importing import report_of
from knowledge.transfer.models import Import
from knowledge.transfer.options import FORMAT_NAMES, DateOrder, Options
from knowledge.transfer.text import MIB

IMPORTS_LISTED = 30

_CONTENT_TYPES = {"jsonl": "application/jsonl", "csv": "text/csv; charset=utf-8"}


class Download(Strict):
    format: ExportFormat = "jsonl"
    subject: Subject | None = None


class Press(Strict):
    action: Literal["start", "skip", "discard"]


@require_safe
@in_space
def transfer_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    newest = Import.objects.filter(space_id=actor.space_id).order_by("-id")[:IMPORTS_LISTED]
    shown = [
        _shown(job) for job in newest.select_related("operation__undo").defer("operation__kinds")
    ]
    return page(request, actor, "pages/transfer.html", section="transfer", imports=shown)


@require_http_methods(["GET", "POST"])
@in_space
def upload(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require(Scope.WRITE)
    limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if request.method == "GET":
        return _options_dialog(request, actor, limit=limit // MIB)
    # A longer body has been cut off by now, and Django doesn't count files towards the limit.
    if int(request.headers.get("Content-Length") or 0) > limit:
        raise TooLargeError(
            f"An upload is at most {limit // MIB} MiB. Gzip the file, or use the import command."
        )
    file = request.FILES.get("file")
    if file is None:
        raise InvalidError("Choose a file.")
    options = parse(Options, filled_in(request.POST))
    job = jobs.upload(actor, str(file.name), file.read(), options)
    return HttpResponseClientRedirect(reverse("import", args=[actor.space, job.pk]))


@require_safe
@in_space
def import_page(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    actor.require(Scope.WRITE)
    shown = _shown(jobs.find(actor, number))
    return page(request, actor, "pages/import.html", section="transfer", refresh_seconds=1, **shown)


@require_http_methods(["GET", "POST"])
@in_space
def change_options(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    actor.require(Scope.WRITE)
    if request.method == "GET":
        return _options_dialog(request, actor, job=jobs.find(actor, number))
    jobs.check_again(actor, number, parse(Options, filled_in(request.POST)))
    return done(request, actor, "Checking the file again")


@require_POST
@in_space
def press(request: HttpRequest, actor: Actor, number: int) -> HttpResponse:
    action = parse(Press, filled_in(request.POST)).action
    if action == "discard":
        jobs.discard(actor, number)
        return HttpResponseClientRedirect(reverse("transfer", args=[actor.space]))
    jobs.start(actor, number, skip_bad_rows=action == "skip")
    return done(request, actor, "Import started")


@require_safe
@in_space
def download(request: HttpRequest, actor: Actor) -> Any:
    wanted = parse(Download, filled_in(request.GET))
    name = "-".join(filter(None, [actor.space, wanted.subject, f"{to_datetime(clock.now()):%F}"]))
    disposition = content_disposition_header(True, f"{name}.{wanted.format}")
    return StreamingHttpResponse(
        export(actor, wanted.format, wanted.subject),
        content_type=_CONTENT_TYPES[wanted.format],
        headers={"Content-Disposition": disposition},
    )


def _options_dialog(request: HttpRequest, actor: Actor, **context: Any) -> HttpResponse:
    choices = {"formats": FORMAT_NAMES, "date_orders": get_args(DateOrder)}
    return dialog(request, actor, "import", **choices, **context)


def _shown(job: Import) -> dict[str, Any]:
    is_undone = job.operation is not None and hasattr(job.operation, "undo")
    state = "undoing" if is_undone and job.state != Import.State.UNDONE else job.state
    return {
        "job": job,
        "state": "refused" if state == Import.State.PREVIEWED and job.error else state,
        "report": report_of(job),
        "can_be_undone": job.operation is not None and not is_undone,
    }
