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
            name="Memo",
            fields=[
                (
                    "fact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="knowledge.fact",
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("content", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Webhook",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("url", models.TextField()),
                ("format", models.CharField(max_length=16)),
                ("types", models.JSONField()),
                ("subject", models.TextField(null=True)),
                ("secret", models.TextField()),
                ("stream", models.CharField(max_length=32)),
                ("cursor", models.BigIntegerField()),
                ("not_before", models.BigIntegerField(default=0)),
                ("lease", models.CharField(default="", max_length=32)),
                ("leased_until", models.BigIntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.BigIntegerField(db_index=True)),
                ("message", models.TextField()),
                ("about", models.TextField()),
                ("attempt", models.IntegerField()),
                ("status", models.IntegerField(null=True)),
                ("error", models.TextField()),
                (
                    "webhook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="checkers.webhook",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="CheckRun",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("started_at", models.BigIntegerField(db_index=True)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("confirmed", "Confirmed"),
                            ("changed", "Changed"),
                            ("refuted", "Refuted"),
                            ("outdated", "Outdated"),
                            ("proposed", "Proposed"),
                            ("failed", "Failed"),
                        ],
                        max_length=16,
                    ),
                ),
                ("error", models.TextField(default="")),
                (
                    "checker",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.checker",
                    ),
                ),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
            ],
            options={
                "indexes": [
                    models.Index(fields=["fact", "started_at"], name="runs_by_fact"),
                    models.Index(fields=["checker", "started_at"], name="runs_by_checker"),
                    models.Index(
                        condition=models.Q(("outcome", "failed")),
                        fields=["checker", "started_at"],
                        name="failed_runs",
                    ),
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="webhook",
            constraint=models.UniqueConstraint(fields=("space", "name"), name="one_webhook_a_name"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["webhook", "id"], name="deliveries_in_order"),
        ),
    ]
