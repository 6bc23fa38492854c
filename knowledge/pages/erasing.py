"""The dialog that previews an erasure and carries it out."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.views.decorators.http import require_http_methods
from django_htmx.http import HttpResponseClientRedirect

from knowledge.accounts.actors import Actor
from knowledge.erasing import scrubbing, service
from knowledge.erasing.target import Target
from knowledge.fields import parse
from knowledge.pages.shell import dialog, in_space

ANSWERS_SHOWN = 6


@require_http_methods(["GET", "POST"])
@in_space
def erase(request: HttpRequest, actor: Actor) -> HttpResponse:
    actor.require_whole_space()
    # With its empty fields, so that an empty key is refused and not passed over.
    target = parse(Target, (request.POST if request.method == "POST" else request.GET).dict())
    if request.method == "POST":
        erased = service.erase(actor, target)
        if scrubbing.is_owed() and erased.notice:
            return dialog(request, actor, "erased", erasure=erased)
        # The fact's page is gone, and the audit log now says what went.
        return HttpResponseClientRedirect(reverse("audit", args=[actor.space]))
    found = service.preview(actor, target)
    shown = found.answers[:ANSWERS_SHOWN]
    more = found.counts["derived_answers"] - len(shown)
    return dialog(request, actor, "erase", target=target, erasure=found, answers=shown, more=more)
