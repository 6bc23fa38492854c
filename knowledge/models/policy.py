from django.db import models

from knowledge.accounts.models import Space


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
    paused_until = models.BigIntegerField(default=0)
    budget_day = models.BigIntegerField(default=0)
    budget_spent = models.BigIntegerField(default=0)
