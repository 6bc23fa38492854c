from django.db import models
from django.db.models import Q

from knowledge.accounts.models import Space, Token
from knowledge.models.facts import Fact
from knowledge.models.policy import Checker


class Recheck(models.Model):
    """An open recheck. This table is the queue; Celery's messages only say that it has work."""

    class Priority(models.IntegerChoices):
        ASKED = 1
        READ = 2
        REPAIR = 3
        SCHEDULED = 4

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True)
    checker = models.ForeignKey(Checker, models.CASCADE, db_index=False)
    priority = models.SmallIntegerField(choices=Priority)
    requested_at = models.BigIntegerField()
    not_before = models.BigIntegerField()
    request = models.BigIntegerField(null=True)  # A hint: jobs with the same may share one.
    awaits_inputs = models.BooleanField(default=False)
    lease = models.TextField(default="")
    leased_until = models.BigIntegerField(default=0)
    failures = models.IntegerField(default=0)
    error = models.TextField(default="")

    class Meta:
        indexes = [
            models.Index(fields=["checker", "priority", "not_before"], name="rechecks_in_order"),
            models.Index(
                fields=["checker", "leased_until"],
                condition=Q(leased_until__gt=0),
                name="rechecks_running",
            ),
            models.Index(
                fields=["request"], condition=Q(request__isnull=False), name="rechecks_alike"
            ),
        ]


class Use(models.Model):
    """How often one token read one value in one hour. It is never evidence."""

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    fact = models.ForeignKey(Fact, models.CASCADE, db_index=False)
    token = models.ForeignKey(Token, models.CASCADE, db_index=False)
    hour = models.BigIntegerField()
    digest = models.CharField(max_length=32)
    met = models.CharField(max_length=8)  # fresh, stale or out
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["fact", "hour", "token", "digest", "met"], name="one_tally_an_hour"
            )
        ]
        indexes = [
            models.Index(fields=["space", "hour"], name="uses_by_hour"),
            models.Index(fields=["space", "hour"], condition=~Q(met="fresh"), name="let_down"),
        ]


class Mark(models.Model):
    """When something last happened to the whole store, such as a worker's heartbeat."""

    name = models.CharField(max_length=32, primary_key=True)
    at = models.BigIntegerField()
