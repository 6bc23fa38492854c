"""Running totals, so that no page counts the rows of a large space."""

from django.db import models

from knowledge.accounts.models import Space


class Census(models.Model):
    """The moment that a space's headcounts are as of. Without a row, it is 1970."""

    space = models.OneToOneField(Space, models.CASCADE, primary_key=True)
    at = models.BigIntegerField()


class Headcount(models.Model):
    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    kind = models.CharField(max_length=100)
    is_answer = models.BooleanField()
    condition = models.CharField(max_length=8)  # fresh, stale or out
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["space", "kind", "is_answer", "condition"], name="one_headcount_a_group"
            )
        ]


class Traffic(models.Model):
    """All of a space's reads in one hour that met the same condition."""

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    hour = models.BigIntegerField()
    met = models.CharField(max_length=8)
    count = models.BigIntegerField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["space", "hour", "met"], name="one_total_an_hour")
        ]
