from django.db import models

from knowledge.accounts.models import Space, Token
from knowledge.models.facts import Fact

# An import's action in the audit log, and its name as a writer.
IMPORT = "import"


class Operation(models.Model):
    """An operator's decision or a change of settings: what is audited, and undone as one."""

    space = models.ForeignKey(Space, models.CASCADE)
    at = models.BigIntegerField()
    actor = models.TextField()
    action = models.CharField(max_length=32)
    target = models.TextField(default="")
    reason = models.TextField(default="")
    # Of a setting.
    before = models.JSONField(null=True)
    after = models.JSONField(null=True)
    # Of a decision: how many things it decided, and how the first few facts stood before and after.
    count = models.IntegerField(default=0)
    changes = models.JSONField(default=list)
    # A fact's kind isn't in its log, so an undo finds it here: id to [was, by operator, became].
    kinds = models.JSONField(default=dict)
    # The marker that voids another operation's observations, from `at` on.
    undoes = models.OneToOneField("self", models.CASCADE, null=True, related_name="undo")


class Proposal(models.Model):
    """A write or an action that waits for an operator."""

    class Status(models.TextChoices):
        OPEN = "open"
        ACCEPTED = "accepted"
        REJECTED = "rejected"

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    fingerprint = models.CharField(max_length=32)
    guard = models.CharField(max_length=16)
    type = models.CharField(max_length=8)
    digest = models.CharField(max_length=32)
    request = models.TextField()
    proposer = models.TextField()
    repeats = models.BigIntegerField(default=1)
    first_at = models.BigIntegerField()
    last_at = models.BigIntegerField()
    status = models.CharField(max_length=8, choices=Status, default=Status.OPEN)
    # A repeat doesn't reopen a rejected proposal before this.
    closed_until = models.BigIntegerField(default=0)
    decision = models.ForeignKey(Operation, models.SET_NULL, null=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["fact", "fingerprint"], name="repeats_are_one_row")
        ]
        indexes = [models.Index(fields=["space", "status"], name="proposals_by_status")]


class Snooze(models.Model):
    """Keeps an item out of the review queue, and touches nothing else."""

    operation = models.ForeignKey(Operation, models.CASCADE)
    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    fact = models.ForeignKey(Fact, models.CASCADE)
    item = models.CharField(max_length=32)
    version = models.CharField(max_length=32)  # It ends early once the fact's differs.
    until = models.BigIntegerField()

    class Meta:
        indexes = [models.Index(fields=["space", "until"], name="snoozes_by_end")]


class Receipt(models.Model):
    """What came of a request that carried an Idempotency-Key. It holds no values."""

    token = models.ForeignKey(Token, models.CASCADE, db_index=False)
    key = models.CharField(max_length=32)
    request = models.CharField(max_length=32)
    outcome = models.TextField()
    at = models.BigIntegerField(db_index=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["token", "key"], name="one_receipt_a_key")]
