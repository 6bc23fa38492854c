"""What has been learnt of how facts change. `knowledge.learning` gives the bytes their meaning.

All of it can be rebuilt from the log, apart from recent demand.
"""

from django.db import models
from django.db.models import Q

from knowledge.accounts.models import Space
from knowledge.models.facts import Fact
from knowledge.models.policy import Checker, Named


class Estimate(models.Model):
    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True)
    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    kind = models.CharField(max_length=100)
    family = models.BigIntegerField()  # The same for the keys of one entity.
    draw = models.BigIntegerField()  # At random, for sampling a kind.
    # How far into its log this has read, and what it then held.
    sequence = models.BigIntegerField()
    seen_at = models.BigIntegerField()
    digest = models.CharField(max_length=32)
    # The budget that it competes for, if any, and when it will be worth a check.
    checker = models.ForeignKey(Checker, models.SET_NULL, null=True, db_index=False)
    due = models.BigIntegerField()
    state = models.BinaryField()

    class Meta:
        indexes = [
            models.Index(fields=["family", "fact"], name="siblings"),
            models.Index(fields=["space", "kind", "draw"], name="samples"),
            models.Index(
                fields=["checker", "due"], condition=Q(checker__isnull=False), name="worth_first"
            ),
            models.Index(
                fields=["checker", "fact"], condition=Q(checker__isnull=False), name="in_turn"
            ),
        ]


class Pool(Named):
    """What the facts of one kind have taught together."""

    state = models.BinaryField()


class Demand(models.Model):
    """Reads that the schedule hasn't heard of yet. Readers only add rows, so they never wait."""

    space = models.ForeignKey(Space, models.CASCADE)
    fact_id = models.BigIntegerField()
    reads = models.BigIntegerField()
