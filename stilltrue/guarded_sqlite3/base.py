from typing import Any

from django.db.backends.sqlite3 import base

from stilltrue.guarded_sqlite3.files import files


class DatabaseWrapper(base.DatabaseWrapper):
    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        files.require()  # Or SQLite would make an empty store there.
        return super().get_new_connection(conn_params)

    def create_cursor(self, name: Any = None) -> Any:
        if files.are_gone:
            files.require()
        return super().create_cursor(name)

    def is_usable(self) -> bool:
        """Django asks at the start of each request."""
        return files.are_in_place()

    def commit(self) -> None:
        super().commit()
        files.require()  # Afterwards, so that no write is acknowledged unless it is at the path.
