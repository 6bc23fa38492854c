from django.db import models

from knowledge.accounts.models import Space
from knowledge.models import Operation


class Import(models.Model):
    """One file on its way in, from the dashboard or the command line."""

    class State(models.TextChoices):
        CHECKING = "checking"
        PREVIEWED = "previewed"
        WRITING = "writing"
        DONE = "done"
        FAILED = "failed"
        UNDONE = "undone"

    space = models.ForeignKey(Space, models.CASCADE)
    name = models.TextField()
    actor = models.TextField()
    may_restore = models.BooleanField()
    options = models.JSONField()
    created_at = models.BigIntegerField()

    state = models.CharField(max_length=16, choices=State, db_index=True)
    # Whoever is working on it renews this. Once it has passed, a worker takes over.
    leased_until = models.BigIntegerField(default=0)
    percent = models.IntegerField(default=0)
    rows_done = models.BigIntegerField(default=0)
    report = models.TextField(default="{}")
    error = models.TextField(default="")

    # Null until it has changed something.
    operation = models.OneToOneField(Operation, models.CASCADE, null=True, related_name="+")
    # The last observation that an undo has taken back so far.
    undone_through = models.BigIntegerField(default=0)


class Upload(models.Model):
    """Here and not on disk, since the worker may be on another machine. Deleted once imported."""

    job = models.OneToOneField(Import, models.CASCADE, primary_key=True)
    content = models.BinaryField()
