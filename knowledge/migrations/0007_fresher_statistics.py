"""PostgreSQL takes a space that its statistics don't have for an empty one, and plans badly.

Left to itself, it renews them only once a tenth of a table has changed.
"""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def analyse_sooner(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    if editor.connection.vendor == "postgresql":
        for table in ("knowledge_fact", "knowledge_posting"):
            editor.execute(f"ALTER TABLE {table} SET (autovacuum_analyze_scale_factor = 0.01)")


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0006_moments_in_order")]
    operations = [migrations.RunPython(analyse_sooner, migrations.RunPython.noop)]
