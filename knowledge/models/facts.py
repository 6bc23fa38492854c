from django.db import models
from django.db.models import Q

from knowledge.accounts.models import Space
from knowledge.rules.addresses import Address
from knowledge.rules.times import ALWAYS


class Fact(models.Model):
    """One address, with the present result of folding its log."""

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    locator = models.CharField(max_length=32)
    subject = models.TextField()
    entity = models.TextField()
    key = models.TextField()
    kind = models.CharField(max_length=100)
    kind_set_by_operator = models.BooleanField()

    # For filtering and counting. The rules compute them, over an answer's inputs too.
    stale_at = models.BigIntegerField()
    expires_at = models.BigIntegerField()
    in_from = models.BigIntegerField()
    in_until = models.BigIntegerField()
    doubted_from = models.BigIntegerField()  # By its own evidence, whatever its inputs do.
    # When the schedule next wants it. Null once queued, or if nothing checks it.
    check_at = models.BigIntegerField(null=True)
    # The fact that the event feed last blamed for an answer being out; 0 if it has it as in.
    told_out_by = models.BigIntegerField()
    turns_at = models.BigIntegerField(null=True)  # When that stops being so.

    # Copied out of `held` for SQL's sake. The digest is empty if every write was undone.
    digest = models.CharField(max_length=32)
    checked_at = models.BigIntegerField()
    source = models.TextField()
    pinned = models.BooleanField()
    dismissed = models.BooleanField()
    is_answer = models.BooleanField()
    weighed = models.BooleanField()
    flaps = models.BooleanField()
    embedded = models.BooleanField()
    only_imported = models.BooleanField(default=False)  # Nor does any answer rest on it.
    unlearnt = models.BooleanField()  # Its estimate has yet to take in its latest change.

    observation_count = models.BigIntegerField()
    recorded_at = models.BigIntegerField()
    asked_at = models.BigIntegerField()  # Its last check, whatever date the source gave.
    # A check that couldn't make it fresh isn't repeated before this.
    rest_until = models.BigIntegerField()
    tried_inputs = models.CharField(max_length=32)  # Of that check. Others end an answer's rest.
    checker = models.CharField(max_length=100)

    # The long columns come last, so that SQLite needn't step over them.
    check_args = models.TextField()
    held = models.TextField()
    value = models.TextField()
    words = models.TextField()  # Its terms in the index, each between spaces.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["locator"], name="one_fact_an_address")]
        indexes = [
            # With the moments, so that a list passes over other states without reading their rows.
            models.Index(
                fields=["space", "id", "stale_at", "expires_at", "in_from", "in_until"],
                name="facts_by_space",
            ),
            models.Index(fields=["space", "subject", "id"], name="facts_by_subject"),
            models.Index(fields=["space", "entity", "id"], name="facts_by_entity"),
            models.Index(fields=["space", "kind", "id"], name="facts_by_kind"),
            models.Index(fields=["space", "stale_at", "expires_at"], name="facts_by_deadline"),
            models.Index(fields=["space", "in_until"], name="facts_by_end"),
            models.Index(
                fields=["space", "in_from"], condition=Q(in_from__gt=ALWAYS), name="in_later"
            ),
            models.Index(
                fields=["space", "doubted_from", "id"],
                condition=Q(dismissed=False, only_imported=False),
                name="to_review",
            ),
            models.Index(
                fields=["space", "doubted_from"], condition=Q(only_imported=True), name="imported"
            ),
            models.Index(fields=["space", "id"], condition=Q(is_answer=True), name="answers"),
            models.Index(fields=["space", "subject", "id"], condition=Q(pinned=True), name="pins"),
            models.Index(fields=["space", "id"], condition=Q(flaps=True), name="flapping"),
            models.Index(fields=["id"], condition=Q(embedded=False), name="to_embed"),
            models.Index(fields=["space", "id"], condition=Q(unlearnt=True), name="to_learn"),
            models.Index(
                fields=["check_at"], condition=Q(check_at__isnull=False), name="facts_due"
            ),
            models.Index(
                fields=["space", "turns_at"], condition=Q(turns_at__isnull=False), name="turning"
            ),
        ]

    @property
    def address(self) -> Address:
        return Address(self.subject, self.entity, self.key)


class Dependency(models.Model):
    """An answer rests on this input today. What it rested on before is in `Answer`."""

    answer = models.ForeignKey(Fact, models.CASCADE, related_name="+", db_index=False)
    input = models.ForeignKey(Fact, models.CASCADE, related_name="+", db_index=False)
    digest = models.CharField(max_length=32)  # The input's, as the answer was derived from it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["answer", "input"], name="one_edge_a_pair")]
        indexes = [models.Index(fields=["input", "answer"], name="dependents")]


class FormerDependency(models.Model):
    """An answer once rested on this input. It is kept to find who was told what."""

    answer = models.ForeignKey(Fact, models.CASCADE, related_name="+")
    input = models.ForeignKey(Fact, models.CASCADE, related_name="+", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["input", "answer"], name="one_former_edge")]


class Unsettled(models.Model):
    """A fact whose stored moments are waiting to be recomputed in the background."""

    fact = models.OneToOneField(Fact, models.CASCADE, primary_key=True)
    space = models.ForeignKey(Space, models.CASCADE)
