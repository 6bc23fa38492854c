"""Database URLs: which can be queried read-only, and how to show one."""

import re

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from checkers.asking import HIDDEN

DIALECTS = {
    "postgres": "checkers.databases.postgresql:Postgresql",
    "postgresql": "checkers.databases.postgresql:Postgresql",
    "sqlite": "checkers.databases.sqlite:Sqlite",
    "mysql": "checkers.databases.mysql:Mysql",
    "mariadb": "checkers.databases.mysql:Mysql",
}

_PASSWORD = re.compile(
    r"(://[^:/]*:).*(?=@)|([?&][^=&]*(?:pass|pwd|secret|token)[^=&]*=)[^&]*", re.I
)


def parsed(text: str) -> URL:
    """The message never quotes the URL, which may hold a password."""
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        raise ValueError(
            "This isn't a database URL, such as postgresql://user@host/name or sqlite:////path."
        ) from None
    backend = url.get_backend_name()
    if backend not in DIALECTS:
        raise ValueError(
            f"A query on {backend} can't be kept read-only; one on PostgreSQL, SQLite, MySQL or "
            "MariaDB can. For another database, use a python checker."
        )
    if backend == "sqlite" and url.database in (None, "", ":memory:"):
        raise ValueError("Give the path of a SQLite file, as in sqlite:////path/to/file.")
    if "@" in (url.host or ""):
        raise ValueError("Write an @ in the password as %40.")
    return url


def without_password(text: str) -> str:
    return _PASSWORD.sub(lambda match: (match[1] or match[2]) + HIDDEN, text)
