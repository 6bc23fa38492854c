from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="SignInAttempt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("counter", models.CharField(max_length=64)),
                ("at", models.BigIntegerField()),
            ],
            options={
                "indexes": [models.Index(fields=["counter", "at"], name="attempts_by_counter")],
            },
        ),
    ]
