"""Where a fact lives inside its space."""

from typing import NamedTuple

from knowledge.rules.values import fingerprint

SHARED = ""
NOTES = "notes"


class Address(NamedTuple):
    subject: str
    entity: str
    key: str

    def __str__(self) -> str:
        whose = f" of subject {self.subject!r}" if self.subject else ""
        return f"entity {self.entity!r}, key {self.key!r}{whose}"

    def locator(self, space_id: int) -> str:
        """What the unique index holds: the longest address outgrows a PostgreSQL index entry."""
        return fingerprint(f"{space_id}\0{self.subject}\0{self.entity}\0{self.key}".encode())

    @property
    def is_note(self) -> bool:
        return self.key.startswith("note-") and len(self.key) == len(note_key(""))


def note_key(text: str) -> str:
    """A hash, not the first words: an address stays visible when a strict value doesn't."""
    return "note-" + fingerprint(text.encode())[:20]
