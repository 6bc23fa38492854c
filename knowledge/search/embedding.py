"""Working out what new values mean, in the background. No write waits for it."""

import zlib
from collections import defaultdict

import msgspec
import numpy as np
from django.conf import settings

from knowledge.models import Embedding, Fact, Mark
from knowledge.rules.addresses import Address
from knowledge.rules.words import as_prose
from knowledge.search.encoder import encoder
from knowledge.store.locking import writing, writing_to

AT_ONCE = 100

_MODEL_IN_USE = "meaning model"


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


def has_work() -> bool:
    if not settings.MEANING_MODEL:
        return False
    return Fact.objects.filter(embedded=False).exists() or not _is_the_same_model()


def embed_some() -> bool:
    """Newest first, so that a new fact needn't wait for an import. Return whether it did any."""
    if not _is_the_same_model():
        with writing():
            Mark(_MODEL_IN_USE, checksum(settings.MEANING_MODEL)).save()
            Fact.objects.filter(embedded=True).update(embedded=False)
    fields = ("id", "space_id", "digest", "value", "subject", "entity", "key")
    waiting = Fact.objects.filter(embedded=False).order_by("-id").values_list(*fields)[:AT_ONCE]
    by_space: dict[int, list[Embedding]] = defaultdict(list)
    for fact_id, space_id, digest, value, *place in list(waiting):
        vector = encoder().encode(as_prose(Address(*place), msgspec.json.decode(value)))
        by_space[space_id].append(
            Embedding(
                space_id=space_id,
                fact_id=fact_id,
                digest=digest,
                model=checksum(settings.MEANING_MODEL),
                subject=checksum(place[0]),
                vector=np.rint(vector * 127 / np.abs(vector).max()).astype(np.int8).tobytes(),
            )
        )
    for space_id, made in by_space.items():
        _store(space_id, made)
    return bool(by_space)


def _store(space_id: int, made: list[Embedding]) -> None:
    with writing_to(space_id):
        facts = Fact.objects.filter(id__in=[each.fact_id for each in made], embedded=False)
        held = dict(facts.values_list("id", "digest"))
        current = [each for each in made if held.get(each.fact_id) == each.digest]
        ids = [each.fact_id for each in current]
        Embedding.objects.filter(fact_id__in=ids).delete()
        Embedding.objects.bulk_create(current)
        Fact.objects.filter(id__in=ids).update(embedded=True)


def _is_the_same_model() -> bool:
    return Mark.objects.filter(name=_MODEL_IN_USE, at=checksum(settings.MEANING_MODEL)).exists()
