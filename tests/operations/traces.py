"""Looking for text in all that the database has, whatever tables there are."""

from pathlib import Path

from django.db import connection

from knowledge import sql


def tables_with(marker):
    def holds(cell):
        text = bytes(cell).decode("latin-1") if isinstance(cell, bytes | memoryview) else str(cell)
        return marker in text.lower()

    return {
        table
        for table in connection.introspection.table_names()
        if any(holds(cell) for row in sql.rows(f"SELECT * FROM {table}") for cell in row)
    }


def files_with(marker, database):
    """Never call this while this process has the file open: closing it would drop its locks."""
    found = Path(database).parent.glob(f"{Path(database).name}*")
    return [file.name for file in found if marker.encode() in file.read_bytes().lower()]
