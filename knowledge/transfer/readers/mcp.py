"""The MCP memory server's file, and what its `read_graph` returns. Neither has any times."""

from collections.abc import Iterator

from knowledge.errors import InvalidError
from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import Fields, Records, Source, memory, words

_SOURCE = "import:mcp"


def recognises(row: Fields) -> bool:
    return "entityType" in row or "relationType" in row


def read(source: Source) -> Records:
    return source.convert_json(_convert)


def _convert(row: Fields) -> Iterator[FactWrite]:
    if "relationType" in row or row.get("type") == "relation":
        # As a sentence, since one entity may stand in the same relation to many.
        origin, relation, target = (words(row, name) for name in ("from", "relationType", "to"))
        yield memory(entity=origin, text=f"{origin} {relation} {target}", source=_SOURCE)
        return
    entity, observations = words(row, "name"), row.get("observations") or []
    if not isinstance(observations, list):
        raise InvalidError("Give a list of sentences.", "observations")
    if row.get("entityType"):
        yield memory(entity=entity, key="type", value=row["entityType"], source=_SOURCE)
    for observation in filter(None, observations):
        yield memory(entity=entity, text=observation, source=_SOURCE)
