"""A fact as a LangGraph item, and a namespace as an entity."""

import re
from typing import Any, Self
from urllib.parse import unquote

from langgraph.store.base import SearchItem

from stilltrue_client.replies import Fact, State

Namespace = tuple[str, ...]

_ESCAPE = re.compile("%25|%2F")


def entity_of(namespace: Namespace) -> str:
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in namespace)


def namespace_of(entity: str) -> Namespace:
    return tuple(_ESCAPE.sub(lambda found: unquote(found[0]), part) for part in entity.split("/"))


def value_of(fact: Fact) -> dict[str, Any]:
    """LangGraph's values are all maps, but other writers' needn't be."""
    return fact.value if isinstance(fact.value, dict) else {"value": fact.value}


class AgedItem(SearchItem):
    """An item that says whether it is stale, and has a `sentence` with its age for a prompt."""

    __slots__ = ("sentence", "state")

    def __init__(self, *, state: State, sentence: str, **item: Any) -> None:
        super().__init__(**item)
        self.state = state
        self.sentence = sentence

    @classmethod
    def of(cls, fact: Fact, score: float | None = None) -> Self:
        return cls(
            namespace=namespace_of(fact.entity),
            key=fact.key,
            value=value_of(fact),
            created_at=fact.stamp.first or fact.observed_at,
            updated_at=fact.checked_at,
            score=score,
            state=fact.state,
            sentence=fact.sentence,
        )

    def dict(self) -> dict[str, Any]:
        """A checkpoint saves this, and passes it back to __init__."""
        return super().dict() | {"state": self.state, "sentence": self.sentence}
