from django.db import models
from django.db.models import Q

from knowledge.accounts.models import Space
from knowledge.models.facts import Fact


class Event(models.Model):
    """Added only under the space's lock, so that within a space ids rise in order of commit.

    It holds no values: who may see one is decided when it is read.
    """

    class Type(models.TextChoices):
        CHANGED = "changed"
        REFUTED = "refuted"
        RETRACTED = "retracted"
        FLAPPING = "flapping"
        ANSWER_OUT = "answer.out"
        ANSWER_BACK = "answer.back"
        PROPOSAL = "proposal"
        CHECKER_FAILING = "checker.failing"
        CHECKER_RECOVERED = "checker.recovered"

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    at = models.BigIntegerField()
    type = models.CharField(max_length=32, choices=Type)
    fact = models.ForeignKey(Fact, models.CASCADE, null=True)  # For answers, the cause.
    subject = models.TextField()
    details = models.TextField()

    class Meta:
        indexes = [
            models.Index(fields=["space", "id"], name="events_in_order"),
            models.Index(fields=["space", "subject", "id"], name="events_by_subject"),
        ]


class Turn(models.Model):
    """An answer went out or came back. It gets its event once all with that cause are known."""

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    event = models.ForeignKey(Event, models.CASCADE, null=True, db_index=False)
    answer = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    subject = models.TextField()
    cause = models.BigIntegerField()
    reason = models.CharField(max_length=16)  # Empty if it came back.
    at = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["event", "subject", "id"], name="turns_by_event"),
            models.Index(fields=["space", "id"], condition=Q(event=None), name="turns_untold"),
        ]
