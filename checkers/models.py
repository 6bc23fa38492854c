from django.db import models

from knowledge.models import Checker, Fact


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
    error = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["fact", "started_at"], name="runs_by_fact"),
            models.Index(fields=["checker", "outcome", "started_at"], name="runs_by_outcome"),
        ]


class Memo(models.Model):
    """What a checker wants back at its next check of a fact, for as long as the value stands."""

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True)
    digest = models.CharField(max_length=32)
    content = models.JSONField()
