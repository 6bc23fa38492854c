"""Everything that is kept only for a while. Each step deletes one batch, and says if it did."""

from datetime import UTC, datetime

from django.contrib.sessions.models import Session

from checkers.models import CheckRun, Delivery
from knowledge.rules.times import DAY, SECOND
from knowledge.services.feed import forget_old_events
from knowledge.services.outcomes import forget_old_receipts
from knowledge.services.thinning import thin_some
from knowledge.services.uses import forget_old_uses
from knowledge.store.pruning import delete_some
from knowledge.transfer.jobs import forget_old_uploads

LOGS_KEPT = 7 * DAY


def forget_old_checks(now: int) -> bool:
    return delete_some(
        CheckRun.objects.filter(started_at__lt=now - LOGS_KEPT).order_by("started_at")
    )


def forget_old_deliveries(now: int) -> bool:
    return delete_some(Delivery.objects.filter(at__lt=now - LOGS_KEPT).order_by("at"))


def forget_ended_sessions(now: int) -> bool:
    ended = Session.objects.filter(expire_date__lt=datetime.fromtimestamp(now / SECOND, UTC))
    return delete_some(ended.order_by("expire_date"))


STEPS = (
    forget_old_checks,
    forget_old_deliveries,
    forget_old_receipts,
    forget_old_events,
    forget_old_uses,
    forget_old_uploads,
    forget_ended_sessions,
    thin_some,
)
