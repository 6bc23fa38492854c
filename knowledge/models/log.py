from django.db import models
from django.db.models import Q

from knowledge.models.decisions import Operation
from knowledge.models.facts import Fact


class Observation(models.Model):
    """One row of the append-only log; `rules.log.Entry` explains the fields."""

    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    type = models.CharField(max_length=8)
    observed_at = models.BigIntegerField()
    sequence = models.BigIntegerField()  # Order of arrival at this address.
    recorded_at = models.BigIntegerField()
    digest = models.CharField(max_length=32)
    source = models.TextField()
    role = models.CharField(max_length=8)
    actor = models.TextField()
    basis = models.CharField(max_length=8)
    ttl = models.BigIntegerField(null=True)
    valid_until = models.BigIntegerField(null=True)
    pins = models.BooleanField()
    corrects = models.CharField(max_length=32)
    stated_at = models.BigIntegerField(null=True)
    derivation = models.CharField(max_length=32)
    note = models.TextField()
    operation = models.ForeignKey(Operation, models.RESTRICT, null=True, db_index=False)
    # Set where the row stands for a run of confirmations: see `store.runs`.
    run_until = models.BigIntegerField(null=True)
    run_length = models.IntegerField(null=True)
    run = models.BinaryField(null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact", "observed_at", "sequence"], name="log_order")
        ]
        indexes = [
            models.Index(
                fields=["operation"], condition=Q(operation__isnull=False), name="log_by_operation"
            ),
            models.Index(
                fields=["fact", "stated_at"],
                condition=Q(stated_at__isnull=False),
                name="log_clamped",
            ),
            models.Index(
                fields=["fact", "run_until", "observed_at"],
                condition=Q(run_until__isnull=False),
                name="log_runs",
            ),
        ]


class Version(models.Model):
    """A value that an address has held, stored once however often it is seen."""

    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    digest = models.CharField(max_length=32)
    value = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fact", "digest"], name="one_row_a_value")]


class Answer(models.Model):
    """One derivation of an answer: its inputs and their bound digests, stored once."""

    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    derivation = models.CharField(max_length=32)
    bindings = models.TextField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact", "derivation"], name="one_row_a_derivation")
        ]


class Checkpoint(models.Model):
    """The fold up to one observation, so that the past is read without replaying all of it."""

    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    observed_at = models.BigIntegerField()
    sequence = models.BigIntegerField()
    recorded_at = models.BigIntegerField()
    held = models.TextField()
    thin_at = models.BigIntegerField(null=True)  # When to thin the log before it. Null once done.

    class Meta:
        indexes = [
            models.Index(fields=["fact", "observed_at", "sequence"], name="checkpoints"),
            models.Index(fields=["thin_at"], condition=Q(thin_at__isnull=False), name="to_thin"),
        ]
