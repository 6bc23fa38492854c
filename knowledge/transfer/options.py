"""What someone may say about a file that its content doesn't."""

import io
from typing import Literal
from zoneinfo import ZoneInfo

from pydantic import field_validator

from knowledge.fields import Part, Strict, Subject

Format = Literal["stilltrue", "csv", "json", "mem0", "mcp", "langgraph", "graphiti", "markdown"]
DateOrder = Literal["day-first", "month-first"]

FORMAT_NAMES: dict[Format, str] = {
    "stilltrue": "a Stilltrue export",
    "csv": "CSV",
    "json": "JSON rows",
    "mem0": "mem0 memories",
    "mcp": "an MCP memory file",
    "langgraph": "LangGraph store items",
    "graphiti": "Graphiti edges",
    "markdown": "Markdown",
}


class Options(Strict):
    format: Format | None = None
    subject: Subject | None = None
    """Whose the rows are. One that names somebody else is a bad row."""
    dates: DateOrder | None = None
    timezone: Part | None = None
    """Of times that state none."""
    encoding: Part | None = None
    skip_bad_rows: bool = False

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            return name and ZoneInfo(name).key
        except KeyError, ValueError, OSError:
            raise ValueError("Give a zone's name, such as Europe/Berlin or UTC.") from None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return name and io.TextIOWrapper(io.BytesIO(), name).encoding
        except LookupError:
            raise ValueError("Give an encoding's name, such as utf-8 or cp1252.") from None
