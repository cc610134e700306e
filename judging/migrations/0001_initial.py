import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("benchmarks", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Judge",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("name", models.CharField(max_length=100)),
                ("protocol_key", models.CharField(max_length=50, verbose_name="protocol")),
                ("fingerprint", models.CharField(max_length=64, unique=True)),
                ("description", models.JSONField(help_text="What the fingerprint is the hash of.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                (
                    "owner_key",
                    models.CharField(help_text="Runs take turns by this key. It means nothing else.", max_length=100),
                ),
                (
                    "priority",
                    models.SmallIntegerField(choices=[(0, "Background"), (10, "Normal")], default=10),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("open", "Open"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        db_index=True,
                        default="open",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("served_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True)),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="runs", to="judging.judge"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Verdict",
            fields=[
                (
                    "key",
                    models.CharField(
                        help_text="Hash of the fingerprint, question, case and output.",
                        max_length=64,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("question", models.CharField(max_length=50)),
                ("scores", models.JSONField()),
                ("reply", models.TextField(blank=True)),
                ("seconds", models.FloatField(help_text="This verdict's share of its batch's time.")),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="verdicts",
                        to="judging.judge",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("question", models.CharField(max_length=50)),
                ("outputs", models.JSONField(help_text="An asset's hash for each of the case's slots.")),
                (
                    "key",
                    models.CharField(db_index=True, help_text="Of the verdict that answers it.", max_length=64),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("lease", models.CharField(blank=True, db_index=True, max_length=32)),
                (
                    "available_at",
                    models.DateTimeField(
                        default=django.utils.timezone.now,
                        help_text="End of the lease, or of a retry's delay.",
                    ),
                ),
                ("error", models.TextField(blank=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="benchmarks.case"
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="jobs", to="judging.run"
                    ),
                ),
                (
                    "verdict",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="jobs",
                        to="judging.verdict",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Worker",
            fields=[
                (
                    "id",
                    models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID"),
                ),
                ("name", models.CharField(max_length=100)),
                (
                    "state",
                    models.CharField(
                        choices=[("preparing", "Preparing"), ("judging", "Judging"), ("unable", "Unable")],
                        max_length=10,
                    ),
                ),
                ("detail", models.TextField(blank=True)),
                ("seen_at", models.DateTimeField()),
                (
                    "judge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="workers",
                        to="judging.judge",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="run",
            index=models.Index(fields=["owner_key", "-served_at"], name="judging_run_owner_k_a25af5_idx"),
        ),
        migrations.AddIndex(
            model_name="verdict",
            index=models.Index(fields=["judge", "-created_at"], name="judging_ver_judge_i_62b344_idx"),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("run", "case", "question"), name="job_unique"),
        ),
        migrations.AddConstraint(
            model_name="worker",
            constraint=models.UniqueConstraint(fields=("name", "judge"), name="worker_unique"),
        ),
    ]
