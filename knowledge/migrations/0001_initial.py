import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("accounts", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Fact",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("locator", models.CharField(max_length=32)),
                ("subject", models.TextField()),
                ("entity", models.TextField()),
                ("key", models.TextField()),
                ("kind", models.CharField(max_length=100)),
                ("kind_set_by_operator", models.BooleanField()),
                ("stale_at", models.BigIntegerField()),
                ("expires_at", models.BigIntegerField()),
                ("in_from", models.BigIntegerField()),
                ("in_until", models.BigIntegerField()),
                ("doubted_from", models.BigIntegerField()),
                ("check_at", models.BigIntegerField(null=True)),
                ("told_out_by", models.BigIntegerField()),
                ("turns_at", models.BigIntegerField(null=True)),
                ("digest", models.CharField(max_length=32)),
                ("checked_at", models.BigIntegerField()),
                ("source", models.TextField()),
                ("pinned", models.BooleanField()),
                ("dismissed", models.BooleanField()),
                ("is_answer", models.BooleanField()),
                ("weighed", models.BooleanField()),
                ("flaps", models.BooleanField()),
                ("embedded", models.BooleanField()),
                ("unlearnt", models.BooleanField()),
                ("observation_count", models.BigIntegerField()),
                ("recorded_at", models.BigIntegerField()),
                ("asked_at", models.BigIntegerField()),
                ("rest_until", models.BigIntegerField()),
                ("tried_inputs", models.CharField(max_length=32)),
                ("checker", models.CharField(max_length=100)),
                ("check_args", models.TextField()),
                ("held", models.TextField()),
                ("value", models.TextField()),
                ("words", models.TextField()),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mark",
            fields=[
                ("name", models.CharField(max_length=32, primary_key=True, serialize=False)),
                ("at", models.BigIntegerField()),
            ],
        ),
        migrations.CreateModel(
            name="Demand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fact_id", models.BigIntegerField()),
                ("reads", models.BigIntegerField()),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Embedding",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("model", models.BigIntegerField()),
                ("subject", models.BigIntegerField()),
                ("vector", models.BinaryField()),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
                (
                    "fact",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, to="knowledge.fact"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Dependency",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                (
                    "answer",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
                (
                    "input",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checkpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("observed_at", models.BigIntegerField()),
                ("sequence", models.BigIntegerField()),
                ("recorded_at", models.BigIntegerField()),
                ("held", models.TextField()),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Answer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("derivation", models.CharField(max_length=32)),
                ("bindings", models.TextField()),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Event",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.BigIntegerField()),
                (
                    "type",
                    models.CharField(
                        choices=[
                            ("changed", "Changed"),
                            ("refuted", "Refuted"),
                            ("retracted", "Retracted"),
                            ("flapping", "Flapping"),
                            ("answer.out", "Answer Out"),
                            ("answer.back", "Answer Back"),
                            ("proposal", "Proposal"),
                            ("checker.failing", "Checker Failing"),
                            ("checker.recovered", "Checker Recovered"),
                        ],
                        max_length=32,
                    ),
                ),
                ("subject", models.TextField()),
                ("details", models.TextField()),
                (
                    "fact",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.CASCADE, to="knowledge.fact"
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="FormerDependency",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "answer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
                (
                    "input",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="KindOverride",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("settings", models.TextField()),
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
            name="Operation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.BigIntegerField()),
                ("actor", models.TextField()),
                ("action", models.CharField(max_length=32)),
                ("target", models.TextField(default="")),
                ("reason", models.TextField(default="")),
                ("before", models.JSONField(null=True)),
                ("after", models.JSONField(null=True)),
                ("count", models.IntegerField(default=0)),
                ("changes", models.JSONField(default=list)),
                ("kinds", models.JSONField(default=dict)),
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
                    ),
                ),
                (
                    "undoes",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="undo",
                        to="knowledge.operation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Observation",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("type", models.CharField(max_length=8)),
                ("observed_at", models.BigIntegerField()),
                ("sequence", models.BigIntegerField()),
                ("recorded_at", models.BigIntegerField()),
                ("digest", models.CharField(max_length=32)),
                ("source", models.TextField()),
                ("role", models.CharField(max_length=8)),
                ("actor", models.TextField()),
                ("basis", models.CharField(max_length=8)),
                ("ttl", models.BigIntegerField(null=True)),
                ("valid_until", models.BigIntegerField(null=True)),
                ("pins", models.BooleanField()),
                ("corrects", models.CharField(max_length=32)),
                ("stated_at", models.BigIntegerField(null=True)),
                ("derivation", models.CharField(max_length=32)),
                ("note", models.TextField()),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="knowledge.operation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Pool",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("state", models.BinaryField()),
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
            name="Posting",
            fields=[
                (
                    "pk",
                    models.CompositePrimaryKey(
                        "space_id",
                        "term",
                        "subject",
                        "fact_id",
                        blank=True,
                        editable=False,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("term", models.TextField()),
                ("subject", models.TextField()),
                ("fact_id", models.BigIntegerField()),
                (
                    "space",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Proposal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("fingerprint", models.CharField(max_length=32)),
                ("guard", models.CharField(max_length=16)),
                ("type", models.CharField(max_length=8)),
                ("digest", models.CharField(max_length=32)),
                ("request", models.TextField()),
                ("proposer", models.TextField()),
                ("repeats", models.BigIntegerField(default=1)),
                ("first_at", models.BigIntegerField()),
                ("last_at", models.BigIntegerField()),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("accepted", "Accepted"),
                            ("rejected", "Rejected"),
                        ],
                        default="open",
                        max_length=8,
                    ),
                ),
                ("closed_until", models.BigIntegerField(default=0)),
                (
                    "decision",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="knowledge.operation",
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
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Receipt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32)),
                ("request", models.CharField(max_length=32)),
                ("outcome", models.TextField()),
                ("at", models.BigIntegerField(db_index=True)),
                (
                    "token",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.token",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Snooze",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("item", models.CharField(max_length=32)),
                ("version", models.CharField(max_length=32)),
                ("until", models.BigIntegerField()),
                (
                    "fact",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="knowledge.fact"
                    ),
                ),
                (
                    "operation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="knowledge.operation"
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Source",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("reliability", models.FloatField()),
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
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("subject", models.TextField()),
                ("cause", models.BigIntegerField()),
                ("reason", models.CharField(max_length=16)),
                ("at", models.BigIntegerField()),
                (
                    "answer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="knowledge.fact",
                    ),
                ),
                (
                    "event",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.event",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Use",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("hour", models.BigIntegerField()),
                ("digest", models.CharField(max_length=32)),
                ("met", models.CharField(max_length=8)),
                ("count", models.BigIntegerField()),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
                (
                    "token",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.token",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Version",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=32)),
                ("value", models.TextField()),
                (
                    "fact",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.fact",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Checker",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.TextField()),
                ("type", models.CharField(max_length=32)),
                ("settings", models.JSONField()),
                ("shared_by", models.JSONField(null=True)),
                ("paused_until", models.BigIntegerField(default=0)),
                ("budget_day", models.BigIntegerField(default=0)),
                ("budget_spent", models.BigIntegerField(default=0)),
                ("spent_on_reads", models.BigIntegerField(default=0)),
                ("competing", models.BigIntegerField(default=0)),
                ("pace", models.BinaryField(null=True)),
                ("plan_at", models.BigIntegerField(null=True)),
                ("failures", models.BigIntegerField(default=0)),
                ("error", models.TextField(default="")),
                ("probes", models.IntegerField(default=0)),
                ("told_failing", models.BooleanField(default=False)),
                ("told_at", models.BigIntegerField(default=0)),
                ("polled_at", models.BigIntegerField(default=0)),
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
                "constraints": [
                    models.UniqueConstraint(fields=("space", "name"), name="one_checker_a_name")
                ],
            },
        ),
        migrations.CreateModel(
            name="Estimate",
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
                ("kind", models.CharField(max_length=100)),
                ("family", models.BigIntegerField()),
                ("draw", models.BigIntegerField()),
                ("sequence", models.BigIntegerField()),
                ("seen_at", models.BigIntegerField()),
                ("digest", models.CharField(max_length=32)),
                ("due", models.BigIntegerField()),
                ("state", models.BinaryField()),
                (
                    "checker",
                    models.ForeignKey(
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        to="knowledge.checker",
                    ),
                ),
                (
                    "space",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="accounts.space",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Recheck",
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
                (
                    "priority",
                    models.SmallIntegerField(
                        choices=[(1, "Asked"), (2, "Read"), (3, "Repair"), (4, "Scheduled")]
                    ),
                ),
                ("requested_at", models.BigIntegerField()),
                ("not_before", models.BigIntegerField()),
                ("request", models.BigIntegerField(null=True)),
                ("awaits_inputs", models.BooleanField(default=False)),
                ("lease", models.TextField(default="")),
                ("leased_until", models.BigIntegerField(default=0)),
                ("failures", models.IntegerField(default=0)),
                ("error", models.TextField(default="")),
                (
                    "checker",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="knowledge.checker",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Unsettled",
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
                (
                    "space",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="accounts.space"
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "id"], name="facts_by_space"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "subject", "id"], name="facts_by_subject"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "entity", "id"], name="facts_by_entity"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "kind", "id"], name="facts_by_kind"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(fields=["space", "stale_at"], name="facts_by_deadline"),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("is_answer", True)), fields=["space", "id"], name="answers"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("pinned", True)), fields=["space", "subject", "id"], name="pins"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("flaps", True)), fields=["space", "id"], name="flapping"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("embedded", False)), fields=["id"], name="to_embed"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("unlearnt", True)), fields=["space", "id"], name="to_learn"
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("check_at__isnull", False)),
                fields=["check_at"],
                name="facts_due",
            ),
        ),
        migrations.AddIndex(
            model_name="fact",
            index=models.Index(
                condition=models.Q(("turns_at__isnull", False)),
                fields=["space", "turns_at"],
                name="turning",
            ),
        ),
        migrations.AddConstraint(
            model_name="fact",
            constraint=models.UniqueConstraint(fields=("locator",), name="one_fact_an_address"),
        ),
        migrations.AddIndex(
            model_name="embedding",
            index=models.Index(fields=["space", "model", "id"], name="embeddings_in_order"),
        ),
        migrations.AddIndex(
            model_name="dependency",
            index=models.Index(fields=["input", "answer"], name="dependents"),
        ),
        migrations.AddConstraint(
            model_name="dependency",
            constraint=models.UniqueConstraint(fields=("answer", "input"), name="one_edge_a_pair"),
        ),
        migrations.AddIndex(
            model_name="checkpoint",
            index=models.Index(fields=["fact", "observed_at", "sequence"], name="checkpoints"),
        ),
        migrations.AddConstraint(
            model_name="answer",
            constraint=models.UniqueConstraint(
                fields=("fact", "derivation"), name="one_row_a_derivation"
            ),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["space", "id"], name="events_in_order"),
        ),
        migrations.AddIndex(
            model_name="event",
            index=models.Index(fields=["space", "subject", "id"], name="events_by_subject"),
        ),
        migrations.AddConstraint(
            model_name="formerdependency",
            constraint=models.UniqueConstraint(fields=("input", "answer"), name="one_former_edge"),
        ),
        migrations.AddConstraint(
            model_name="kindoverride",
            constraint=models.UniqueConstraint(
                fields=("space", "name"), name="one_kindoverride_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("operation__isnull", False)),
                fields=["operation"],
                name="log_by_operation",
            ),
        ),
        migrations.AddIndex(
            model_name="observation",
            index=models.Index(
                condition=models.Q(("stated_at__isnull", False)),
                fields=["fact", "stated_at"],
                name="log_clamped",
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                fields=("fact", "observed_at", "sequence"), name="log_order"
            ),
        ),
        migrations.AddConstraint(
            model_name="pool",
            constraint=models.UniqueConstraint(fields=("space", "name"), name="one_pool_a_name"),
        ),
        migrations.AddIndex(
            model_name="proposal",
            index=models.Index(fields=["space", "status"], name="proposals_by_status"),
        ),
        migrations.AddConstraint(
            model_name="proposal",
            constraint=models.UniqueConstraint(
                fields=("fact", "fingerprint"), name="repeats_are_one_row"
            ),
        ),
        migrations.AddConstraint(
            model_name="receipt",
            constraint=models.UniqueConstraint(fields=("token", "key"), name="one_receipt_a_key"),
        ),
        migrations.AddIndex(
            model_name="snooze",
            index=models.Index(fields=["space", "until"], name="snoozes_by_end"),
        ),
        migrations.AddConstraint(
            model_name="source",
            constraint=models.UniqueConstraint(fields=("space", "name"), name="one_source_a_name"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["event", "subject", "id"], name="turns_by_event"),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(
                condition=models.Q(("event", None)), fields=["space", "id"], name="turns_untold"
            ),
        ),
        migrations.AddIndex(
            model_name="use",
            index=models.Index(fields=["space", "hour"], name="uses_by_hour"),
        ),
        migrations.AddConstraint(
            model_name="use",
            constraint=models.UniqueConstraint(
                fields=("fact", "hour", "token", "digest", "met"), name="one_tally_an_hour"
            ),
        ),
        migrations.AddConstraint(
            model_name="version",
            constraint=models.UniqueConstraint(fields=("fact", "digest"), name="one_row_a_value"),
        ),
        migrations.AddIndex(
            model_name="estimate",
            index=models.Index(fields=["family", "fact"], name="siblings"),
        ),
        migrations.AddIndex(
            model_name="estimate",
            index=models.Index(fields=["space", "kind", "draw"], name="samples"),
        ),
        migrations.AddIndex(
            model_name="estimate",
            index=models.Index(
                condition=models.Q(("checker__isnull", False)),
                fields=["checker", "due"],
                name="worth_first",
            ),
        ),
        migrations.AddIndex(
            model_name="estimate",
            index=models.Index(
                condition=models.Q(("checker__isnull", False)),
                fields=["checker", "fact"],
                name="in_turn",
            ),
        ),
        migrations.AddIndex(
            model_name="recheck",
            index=models.Index(
                fields=["checker", "priority", "not_before"], name="rechecks_in_order"
            ),
        ),
        migrations.AddIndex(
            model_name="recheck",
            index=models.Index(
                condition=models.Q(("leased_until__gt", 0)),
                fields=["checker", "leased_until"],
                name="rechecks_running",
            ),
        ),
        migrations.AddIndex(
            model_name="recheck",
            index=models.Index(
                condition=models.Q(("request__isnull", False)),
                fields=["request"],
                name="rechecks_alike",
            ),
        ),
    ]
