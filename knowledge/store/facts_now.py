"""The SQL view `facts_now`. It only compares the stored moments with the database's clock."""

from typing import Any

from django.db import connection

from knowledge import sql

_SQLITE_NOW = "CAST(ROUND((julianday('now') - 2440587.5) * 86400000) AS INTEGER) * 1000"
_POSTGRES_NOW = "CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000000 AS BIGINT)"

_VIEW = """
    SELECT s.name AS space, f.subject, f.entity, f.key, f.kind,
        CASE WHEN f.in_from <= clock.now AND clock.now < f.in_until THEN f.value END AS value,
        CASE WHEN clock.now > f.checked_at
            THEN CAST(clock.now - f.checked_at AS DOUBLE PRECISION) / 1000000 ELSE 0 END AS age,
        CASE WHEN clock.now >= f.expires_at THEN 'expired'
            WHEN clock.now >= f.stale_at THEN 'stale' ELSE 'fresh' END AS state,
        CASE WHEN f.in_from <= clock.now AND clock.now < f.in_until THEN 'in' ELSE 'out' END
            AS verdict,
        f.source
    FROM knowledge_fact f JOIN accounts_space s ON s.id = f.space_id, (SELECT {now} AS now) clock
    WHERE f.digest <> ''
"""


def drop_for_migration(plan: list[Any], **_: Any) -> None:
    """Neither database lets a migration rebuild a table from under a view."""
    if any(migration.app_label in ("accounts", "knowledge") for migration, _ in plan):
        sql.execute("DROP VIEW IF EXISTS facts_now")


def create(**_: Any) -> None:
    tables = connection.introspection.table_names(include_views=True)
    if "knowledge_fact" in tables and "facts_now" not in tables:
        now = _SQLITE_NOW if sql.on_sqlite() else _POSTGRES_NOW
        sql.execute(f"CREATE VIEW facts_now AS {_VIEW.format(now=now)}")
