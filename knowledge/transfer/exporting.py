"""Exporting a space, or one subject of it."""

from collections.abc import Generator
from typing import Literal

from knowledge.accounts.actors import Actor
from knowledge.errors import NotFoundError
from knowledge.models import Fact
from knowledge.services.decisions import require_operator
from knowledge.transfer.writers import stilltrue, table
from knowledge.transfer.writers.snapshot import snapshot

ExportFormat = Literal["jsonl", "csv"]

_WRITERS = {"jsonl": stilltrue.write, "csv": table.write}


def export(actor: Actor, format: ExportFormat, subject: str | None) -> Generator[bytes]:
    """It holds what strict kinds keep from agents. Read it on one thread, and close it."""
    require_operator(actor)
    # A misspelt name would otherwise give what looks like a complete export.
    if subject and not Fact.objects.filter(space_id=actor.space_id, subject=subject).exists():
        raise NotFoundError(f"Space {actor.space!r} holds nothing of subject {subject!r}.")

    def chunks() -> Generator[bytes]:
        with snapshot():
            yield from _WRITERS[format](actor.space_id, subject)

    return chunks()
