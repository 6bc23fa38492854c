"""What an agent would be given for a query, and why. It counts no read, and queues nothing."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from knowledge.accounts.actors import Actor
from knowledge.fields import parse
from knowledge.pages.shell import filled_in, in_space, page
from knowledge.reads.prompt import PromptQuery, pack

LEFT_OUT_SHOWN = 40


@require_safe
@in_space
def prompt_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    query = parse(PromptQuery, {"query": "", **filled_in(request.GET)})
    prompt = pack(actor._replace(role="agent"), query)
    left_out = [each for each in prompt.candidates if each.fate not in ("pinned", "packed")]
    return page(
        request,
        actor,
        "pages/prompt.html",
        section="prompt",
        filters=query,
        prompt=prompt,
        left_out=left_out[:LEFT_OUT_SHOWN],
        unlisted=len(left_out[LEFT_OUT_SHOWN:]),
        refresh_seconds=0,
    )
