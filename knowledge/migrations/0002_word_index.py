"""What Django's models can't say about the word index."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor

# SQLite would otherwise store each row twice: once in the table, and once in its key's index.
_SQLITE = [
    "DROP TABLE knowledge_posting",
    """CREATE TABLE knowledge_posting (
        space_id bigint NOT NULL, term text NOT NULL, subject text NOT NULL,
        fact_id bigint NOT NULL, PRIMARY KEY (space_id, term, subject, fact_id)
    ) WITHOUT ROWID""",
]
# Terms that begin alike must sort together, whatever the database's locale.
_POSTGRESQL = ['ALTER TABLE knowledge_posting ALTER COLUMN term TYPE text COLLATE "C"']


def lay_out(apps: Apps, editor: BaseDatabaseSchemaEditor) -> None:
    for statement in _SQLITE if editor.connection.vendor == "sqlite" else _POSTGRESQL:
        editor.execute(statement)


class Migration(migrations.Migration):
    dependencies = [("knowledge", "0001_initial")]
    operations = [migrations.RunPython(lay_out)]
