from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("accounts", "0002_sign_in_attempts"),
        ("knowledge", "0005_thinning"),
    ]

    operations = [
        migrations.RemoveIndex(
            model_name="fact",
            name="facts_by_space",
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                fields=["space", "id", "stale_at", "expires_at", "in_from", "in_until"],
                name="facts_by_space",
            ),
        ),
    ]
