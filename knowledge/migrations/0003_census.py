import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_sign_in_attempts"),
        ("knowledge", "0002_word_index"),
    ]

    operations = [
        migrations.CreateModel(
            name="Census",
            fields=[
                (
                    "space",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="accounts.space",
                    ),
                ),
                ("at", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Headcount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=100)),
                ("is_answer", models.BooleanField()),
                ("condition", models.CharField(max_length=8)),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Traffic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.BigIntegerField()),
                ("met", models.CharField(max_length=8)),
                ("count", models.BigIntegerField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="fact",
            name="facts_by_deadline",
        ),
        migrations.AddField(
            model_name="fact",
            name="only_imported",
            field=models.BooleanField(default=False),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                fields=["space", "stale_at", "expires_at"], name="facts_by_deadline"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "in_until"], name="facts_by_end"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("in_from__gt", -4611686018427387904)),
                fields=["space", "in_from"],
                name="in_later",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("dismissed", False), ("only_imported", False)),
                fields=["space", "doubted_from", "id"],
                name="to_review",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("only_imported", True)),
                fields=["space", "doubted_from"],
                name="imported",
            ),
        ),
        migrations.AddIndex(
            model_name="use",
            index=models.Index(
                condition=models.Q(("met", "fresh"), _negated=True),
                fields=["space", "hour"],
                name="let_down",
            ),
        ),
        migrations.AddField(
            model_name="headcount",
            name="space",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
            ),
        ),
        migrations.AddField(
            model_name="traffic",
            name="space",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
            ),
        ),
        migrations.AddConstraint(
            model_name="headcount",
            constraint=models.UniqueConstraint(
                fields=("space", "kind", "is_answer", "condition"), name="one_headcount_a_group"
            ),
        ),
        migrations.AddConstraint(
            model_name="traffic",
            constraint=models.UniqueConstraint(
                fields=("space", "hour", "met"), name="one_total_an_hour"
            ),
        ),
    ]
