"""Items of a LangGraph store, at the addresses where our own `BaseStore` looks for them."""

from knowledge.errors import InvalidError
from knowledge.requests import FactWrite
from knowledge.transfer.readers.common import Fields, Records, Source, either, memory


def recognises(row: Fields) -> bool:
    return "namespace" in row and "key" in row


def read(source: Source) -> Records:
    def convert(row: Fields) -> list[FactWrite]:
        if "value" not in row:
            raise InvalidError("This is required.", "value")
        changed = "updated_at" if either(row, "updated_at") else "created_at"
        return [
            memory(
                entity=_entity(row.get("namespace")),
                key=row.get("key"),
                value=row["value"],
                source="import:langgraph",
                observed_at=source.dates.moment(either(row, changed), changed),
            )
        ]

    return source.convert_json(convert)


def _entity(namespace: object) -> str:
    if not (namespace and isinstance(namespace, list) and {*map(type, namespace)} == {str}):
        raise InvalidError("Give a list of one name or more.", "namespace")
    return "/".join(part.replace("%", "%25").replace("/", "%2F") for part in namespace)
