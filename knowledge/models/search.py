from django.db import models

from knowledge.accounts.models import Space
from knowledge.models.facts import Fact


class Posting(models.Model):
    """A fact's address or current value has this term.

    Neither database's own full-text index is used. They would stem and rank differently, and
    PostgreSQL's can't stop after the first thousand matches.
    """

    pk = models.CompositePrimaryKey("space_id", "term", "subject", "fact_id")
    space = models.ForeignKey(Space, models.CASCADE, db_index=False, db_constraint=False)
    term = models.TextField()
    subject = models.TextField()
    fact_id = models.BigIntegerField()


class Embedding(models.Model):
    """What one value of a fact means. A newer row has a higher id, within its space."""

    space = models.ForeignKey(Space, models.CASCADE, db_index=False)
    fact = models.OneToOneField(Fact, models.CASCADE)
    digest = models.CharField(max_length=32)
    model = models.BigIntegerField()
    subject = models.BigIntegerField()  # A checksum of it.
    vector = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["space", "model", "id"], name="embeddings_in_order")]
