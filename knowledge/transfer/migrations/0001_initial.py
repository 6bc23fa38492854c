import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
        ("knowledge", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Import",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("actor", models.TextField()),
                ("may_restore", models.BooleanField()),
                ("options", models.JSONField()),
                ("created_at", models.BigIntegerField()),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("checking", "Checking"),
                            ("previewed", "Previewed"),
                            ("writing", "Writing"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("undone", "Undone"),
                        ],
                        db_index=True,
                        max_length=16,
                    ),
                ),
                ("leased_until", models.BigIntegerField(default=0)),
                ("percent", models.IntegerField(default=0)),
                ("rows_done", models.BigIntegerField(default=0)),
                ("report", models.TextField(default="{}")),
                ("error", models.TextField(default="")),
                ("undone_through", models.BigIntegerField(default=0)),
                (
                    "operation",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.operation",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                (
                    "job",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="transfer.import",
                    ),
                ),
                ("content", models.BinaryField()),
            ],
        ),
    ]
