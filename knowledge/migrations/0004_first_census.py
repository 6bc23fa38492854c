"""Fills in the running totals of an earlier store, and sorts entities alike on both databases."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# So that all the entities within one are a range of their index, whatever the locale.
_POSTGRESQL = 'ALTER TABLE knowledge_fact ALTER COLUMN entity TYPE text COLLATE "C"'
_FILLING = [
    """INSERT INTO knowledge_headcount (space_id, kind, is_answer, condition, count)
    SELECT space_id, kind, is_answer, CASE WHEN in_from > 0 OR in_until <= 0 THEN 'out'
        WHEN stale_at <= 0 THEN 'stale' ELSE 'fresh' END, COUNT(*)
    FROM knowledge_fact WHERE digest <> '' GROUP BY 1, 2, 3, 4""",
    """INSERT INTO knowledge_traffic (space_id, hour, met, count)
    SELECT space_id, hour, met, SUM(count) FROM knowledge_use GROUP BY 1, 2, 3""",
    """UPDATE knowledge_fact AS f SET only_imported = TRUE
    WHERE NOT EXISTS (SELECT 1 FROM knowledge_dependency WHERE input_id = f.id) AND NOT EXISTS (
        SELECT 1 FROM knowledge_observation
        WHERE fact_id = f.id AND NOT (role = 'agent' AND actor = 'import')
    )""",
]


def fill_in(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        editor.execute(_POSTGRESQL)
    for statement in _FILLING:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0003_census")]
    operations = [migrations.RunPython(fill_in)]
