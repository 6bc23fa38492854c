from django.db import models
from django.db.models import Q

from knowledge.models import Checker, Fact
from knowledge.models.policy import Named


class CheckRun(models.Model):
    """One finished check, kept for a while so that people can see what the checkers do."""

    class Outcome(models.TextChoices):
        CONFIRMED = "confirmed"
        CHANGED = "changed"
        REFUTED = "refuted"
        OUTDATED = "outdated"  # Another value, but dated before the one that is held.
        PROPOSED = "proposed"
        FAILED = "failed"

    checker = models.ForeignKey(Checker, models.CASCADE, db_index=False)
    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    started_at = models.BigIntegerField(db_index=True)
    outcome = models.CharField(max_length=16, choices=Outcome)
    error = models.TextField(default="")  # Or why the value was refuted.

    class Meta:
        indexes = [
            models.Index(fields=["fact", "started_at"], name="runs_by_fact"),
            models.Index(fields=["checker", "started_at"], name="runs_by_checker"),
            models.Index(
                fields=["checker", "started_at"], condition=Q(outcome="failed"), name="failed_runs"
            ),
        ]


class Memo(models.Model):
    """What a checker wants back at its next check of a fact, for as long as the value stands."""

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True)
    digest = models.CharField(max_length=32)
    content = models.TextField()


class Webhook(Named):
    """A reader of the event feed, whose cursor moves only once the receiver has said yes."""

    url = models.TextField()
    format = models.CharField(max_length=16)
    types = models.JSONField()
    subject = models.TextField(null=True)  # noqa: DJ001 (null is every subject; "" is the shared one)
    secret = models.TextField()
    stream = models.CharField(max_length=32)  # Makes its message ids unique.
    cursor = models.BigIntegerField()
    not_before = models.BigIntegerField(default=0)
    lease = models.CharField(max_length=32, default="")
    leased_until = models.BigIntegerField(default=0)
    failures = models.IntegerField(default=0)
    error = models.TextField(default="")


class Delivery(models.Model):
    """One attempt to send one message. It keeps no payload."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, db_index=False)
    at = models.BigIntegerField(db_index=True)
    message = models.TextField()
    about = models.TextField()
    attempt = models.IntegerField()
    status = models.IntegerField(null=True)
    error = models.TextField()

    class Meta:
        indexes = [models.Index(fields=["webhook", "id"], name="deliveries_in_order")]
