"""The audit log's page."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from knowledge.accounts.actors import Actor
from knowledge.fields import parse
from knowledge.pages.deciding import PAST_TENSE
from knowledge.pages.shell import filled_in, in_space, page
from knowledge.reads.audit import AuditFilters, audit

ROWS_A_PAGE = 30


@require_safe
@in_space
def audit_page(request: HttpRequest, actor: Actor) -> HttpResponse:
    filters = parse(AuditFilters, {"limit": ROWS_A_PAGE, **filled_in(request.GET)})
    records, cursor = audit(actor, filters)
    rows = [
        (each, PAST_TENSE.get(each.operation.action, each.operation.action)) for each in records
    ]
    # A refresh starts at the same record, so that a newer one doesn't push the rest down.
    query = request.GET.copy()
    query["cursor"] = str(records[0].operation.pk + 1 if records else 0)
    return page(
        request,
        actor,
        "pages/audit.html",
        section="audit",
        filters=filters,
        records=rows,
        cursor=cursor,
        live_url=f"{request.path}?{query.urlencode()}",
        refresh_seconds=0,
    )
