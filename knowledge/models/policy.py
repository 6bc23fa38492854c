from django.db import models

from knowledge.accounts.models import Space
from knowledge.rules.times import DAY
from knowledge.rules.values import Value

AGENT = "agent"


class Named(models.Model):
    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    name = models.TextField()

    class Meta:
        abstract = True
        constraints = [
            models.UniqueConstraint(fields=["space", "name"], name="one_%(class)s_a_name")
        ]


class KindOverride(Named):
    """A kind that a space has added, or a built-in one that it has edited."""

    settings = models.TextField()


class Source(Named):
    reliability = models.FloatField()


class Checker(Named):
    """A registered checker. The `checkers` package gives its type and settings their meaning."""

    type = models.CharField(max_length=32)
    settings = models.JSONField()
    # Facts alike in these parts share a request. Null if none do.
    shared_by = models.JSONField(null=True)
    paused_until = models.BigIntegerField(default=0)
    budget_day = models.BigIntegerField(default=0)
    budget_spent = models.BigIntegerField(default=0)
    spent_on_reads = models.BigIntegerField(default=0)  # Of that day's budget.
    # With a budget: how many facts compete for it, the schedule's state, and when to plan next.
    competing = models.BigIntegerField(default=0)
    pace = models.BinaryField(null=True)
    plan_at = models.BigIntegerField(null=True)
    failures = models.BigIntegerField(default=0)  # Requests in a row.
    error = models.TextField(default="")
    probes = models.IntegerField(default=0)  # Above 0 while its source is taken to be down.
    told_failing = models.BooleanField(default=False)
    told_at = models.BigIntegerField(default=0)
    polled_at = models.BigIntegerField(default=0)  # When an agent last asked it for work.

    @property
    def budget(self) -> int | None:
        per_day: int | None = self.settings.get("checks_per_day")
        return per_day

    def turn_to(self, now: int) -> None:
        """Start the counts again if they are of an earlier day."""
        if self.budget_day != now // DAY:
            self.budget_day, self.budget_spent, self.spent_on_reads = now // DAY, 0, 0

    @property
    def version(self) -> str:
        return Value.of(self.settings).digest

    @property
    def by_agents(self) -> bool:
        """Its jobs are claimed over the API, and not by workers."""
        return self.type == AGENT
