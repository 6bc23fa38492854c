from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("knowledge", "0004_first_census"),
    ]

    operations = [
        migrations.AddField(
            model_name="checkpoint",
            name="thin_at",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="observation",
            name="run",
            field=models.BinaryField(null=True),
        ),
        migrations.AddField(
            model_name="observation",
            name="run_length",
            field=models.IntegerField(null=True),
        ),
        migrations.AddField(
            model_name="observation",
            name="run_until",
            field=models.BigIntegerField(null=True),
        ),
        # Logs that are already there are thinned too, once a day old.
        migrations.RunSQL(
            "UPDATE knowledge_checkpoint SET thin_at = observed_at + 86400000000",
            migrations.RunSQL.noop,
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(
                condition=models.Q(("thin_at__isnull", False)), fields=["thin_at"], name="to_thin"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("run_until__isnull", False)),
                fields=["fact", "run_until", "observed_at"],
                name="log_runs",
            ),
        ),
    ]
