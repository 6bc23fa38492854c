"""Reading the environment. A bad value stops start-up and names the remedy."""

import os
import re
import secrets
import sys
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import dj_database_url
from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock
from platformdirs import user_data_path

from checkers.networks import Network, parse_networks

# A longer log lets one checkpoint cover many writes to the same pages of an index.
_SQLITE_PRAGMAS = "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA wal_autocheckpoint=8000"
# Celery reads a semicolon as the start of a second URL.
_REDIS_URL = re.compile(
    r"rediss?://([^][/?#;]*@)?([\w.-]+|\[[\w:]+\])(:(?P<port>\d{1,5}))?(/\d*)?(\?[^;]*)?"
)
_REDIS_TLS_OPTIONS = ["ssl_ca_certs", "ssl_certfile", "ssl_keyfile", "ssl_cert_reqs"]


def home() -> Path:
    path = Path(os.environ.get("STILLTRUE_HOME") or user_data_path("stilltrue"))
    path = path.expanduser().resolve()
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
        (path / "lock").touch(mode=0o600)
    except OSError as error:
        raise ImproperlyConfigured(
            f"Can't write to {path}: {error.strerror}. Set STILLTRUE_HOME to a folder of your own."
        ) from None
    return path


def secret_key(home: Path) -> str:
    if stated := os.environ.get("STILLTRUE_SECRET_KEY"):
        return stated
    path = home / "secret_key"
    with FileLock(home / "secret_key.lock", mode=0o600):
        _create_private(path)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(48))
        return path.read_text().strip()


def database(home: Path) -> dict[str, Any]:
    default = {"ENGINE": "django.db.backends.sqlite3", "NAME": str(home / "stilltrue.sqlite3")}
    try:
        url = os.environ.get("DATABASE_URL")
        config: dict[str, Any] = dict(dj_database_url.parse(url)) if url else default
        if config["ENGINE"].endswith("sqlite3"):
            _create_private(Path(config["NAME"]))  # SQLite gives its other files the same mode.
            config["ENGINE"] = "stilltrue.guarded_sqlite3"
            options = {
                "init_command": _SQLITE_PRAGMAS,
                "transaction_mode": "IMMEDIATE",
                "timeout": 30,
            }
        elif config["ENGINE"].endswith("postgresql"):
            options = {"connect_timeout": 10, **config.get("OPTIONS", {})}
        else:
            raise ValueError
    except ValueError, OSError:
        raise ImproperlyConfigured(
            "DATABASE_URL must look like postgres://USER:PASSWORD@HOST:5432/NAME, with special "
            f"characters percent-encoded. Unset it to use SQLite in {home}."
        ) from None
    return config | {"OPTIONS": options, "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def redis_url() -> str:
    url = os.environ.get("REDIS_URL", "")
    parts = _REDIS_URL.fullmatch(url)
    if url and not (parts and int(parts["port"] or 0) < 2**16):
        raise ImproperlyConfigured(
            "REDIS_URL must look like redis://:PASSWORD@HOST:6379/0, with special characters "
            "percent-encoded, or be unset."
        )
    options = dict(parse_qsl(url.partition("?")[2]))
    if options and url.startswith("redis://"):
        raise ImproperlyConfigured(
            "REDIS_URL takes no options after redis://. For TLS, use rediss://. A password goes "
            "before the host: redis://:PASSWORD@HOST:6379/0."
        )
    if options.keys() - _REDIS_TLS_OPTIONS:
        raise ImproperlyConfigured(f"REDIS_URL takes only {', '.join(_REDIS_TLS_OPTIONS)}.")
    if options.get("ssl_cert_reqs", "required") not in ("required", "none"):
        raise ImproperlyConfigured("REDIS_URL's ssl_cert_reqs is either required or none.")
    return url


def networks(variable: str) -> list[Network]:
    try:
        return parse_networks(os.environ.get(variable, ""))
    except ValueError as error:
        raise ImproperlyConfigured(
            f"{variable}: {error}. List networks such as 127.0.0.0/8,10.1.0.0/16."
        ) from None


def requests_per_minute() -> int:
    stated = os.environ.get("STILLTRUE_REQUESTS_PER_MINUTE", "").strip() or "1200000"
    if not stated.isdecimal() or int(stated) == 0:
        raise ImproperlyConfigured(
            "STILLTRUE_REQUESTS_PER_MINUTE must be a whole number above 0, such as 600."
        )
    return int(stated)


def metrics_token() -> str:
    token = os.environ.get("STILLTRUE_METRICS_TOKEN", "").strip()
    if token and not (len(token) >= 16 and token.isascii() and token.isprintable()):
        raise ImproperlyConfigured(
            "STILLTRUE_METRICS_TOKEN must be 16 ASCII characters or more. "
            "Make one with: openssl rand -hex 32"
        )
    return token


def log_level() -> str:
    return _one_of("STILLTRUE_LOG_LEVEL", ["info", "warning", "error"], "warning")


def log_format() -> str:
    is_watched = sys.stderr is not None and sys.stderr.isatty()
    default = "text" if is_watched else "json"
    return _one_of("STILLTRUE_LOG_FORMAT", ["json", "text", "raw"], default)


def meaning_model() -> str:
    stated = os.environ.get("STILLTRUE_MEANING", "").strip()
    switch = dict.fromkeys(["on", "1", "true"], "Xenova/all-MiniLM-L6-v2")
    return (switch | dict.fromkeys(["off", "0", "false"], "")).get(stated.lower(), stated)


def public_url() -> SplitResult:
    url = urlsplit(os.environ.get("STILLTRUE_URL", ""))
    if any(url) and (
        url.scheme not in ("http", "https") or not url.hostname or url.path.strip("/")
    ):
        raise ImproperlyConfigured("STILLTRUE_URL must look like https://stilltrue.example.com.")
    return url


def _one_of(variable: str, choices: list[str], default: str) -> str:
    stated = os.environ.get(variable, "").strip().lower() or default
    if stated not in choices:
        raise ImproperlyConfigured(f"{variable} must be one of: {', '.join(choices)}.")
    return stated


def _create_private(path: Path) -> None:
    if not path.exists():
        path.touch(mode=0o600)
