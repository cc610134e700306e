import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import leaderboard.models.challenges


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0008_richer_cases_and_members"),
        ("judging", "0008_job_parts"),
        ("leaderboard", "0016_storage_quota_and_retention"),
    ]

    operations = [
        migrations.CreateModel(
            name="TeamMember",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
            ],
        ),
        migrations.AddField(
            model_name="attempt",
            name="created_at",
            field=models.DateTimeField(default=django.utils.timezone.now, help_text="A team's limits count from this."),
        ),
        migrations.AddField(
            model_name="caseimport",
            name="columns",
            field=models.JSONField(blank=True, default=dict, help_text="For each of our columns, the table's own."),
        ),
        migrations.AddField(
            model_name="caseimport",
            name="protocol_definition",
            field=models.TextField(blank=True, editable=False, help_text="That of the zip's file, as JSON."),
        ),
        migrations.AddField(
            model_name="editor",
            name="unclaimed",
            field=models.BooleanField(default=False, help_text="An organiser ran it, and its authors can claim it."),
        ),
        migrations.AddField(
            model_name="submission",
            name="by_organiser",
            field=models.BooleanField(default=False, help_text="The benchmark's organiser ran the model."),
        ),
        migrations.AddField(
            model_name="submission",
            name="chosen",
            field=models.BooleanField(default=False, help_text="Its team wants it in the final results."),
        ),
        migrations.AddField(
            model_name="submission",
            name="copy_of",
            field=models.ForeignKey(
                blank=True,
                help_text="For one in the final results.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="leaderboard.submission",
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="baselines",
            field=models.JSONField(
                blank=True,
                help_text="Set if it is an organiser's baselines, with the details of each model.",
                null=True,
            ),
        ),
        migrations.AddField(
            model_name="user",
            name="may_host",
            field=models.BooleanField(
                default=False, help_text="They can start benchmarks and challenges of their own."
            ),
        ),
        migrations.CreateModel(
            name="Challenge",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "opens_at",
                    models.DateTimeField(
                        blank=True, help_text="Empty means at once.", null=True, verbose_name="Opens (UTC)"
                    ),
                ),
                (
                    "closes_at",
                    models.DateTimeField(
                        blank=True, help_text="Empty means not yet decided.", null=True, verbose_name="Closes (UTC)"
                    ),
                ),
                (
                    "daily_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="For one team, in any 24 hours.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="Entries a day",
                    ),
                ),
                (
                    "total_limit",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="For one team.",
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="Entries in all",
                    ),
                ),
                (
                    "team_size",
                    models.PositiveIntegerField(
                        blank=True,
                        null=True,
                        validators=[django.core.validators.MinValueValidator(1)],
                        verbose_name="Largest team",
                    ),
                ),
                (
                    "rules",
                    models.TextField(blank=True, help_text="Anything else that teams should know.", max_length=10000),
                ),
                ("revealed_at", models.DateTimeField(blank=True, null=True)),
                (
                    "benchmark",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="challenge", to="benchmarks.benchmark"
                    ),
                ),
                (
                    "final",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="final_of",
                        to="benchmarks.benchmark",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("evidence", models.TextField(max_length=1000)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "editor",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="leaderboard.editor",
                        verbose_name="model",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="RubricTrial",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="trial", to="judging.run"
                    ),
                ),
                (
                    "version",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="benchmarks.version"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Team",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=60)),
                (
                    "invitation_key",
                    models.CharField(
                        default=leaderboard.models.challenges.new_invitation_key, max_length=50, unique=True
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "challenge",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="teams", to="leaderboard.challenge"
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="attempt",
            name="team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="attempts",
                to="leaderboard.team",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="team",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="submissions",
                to="leaderboard.team",
            ),
        ),
        migrations.AddConstraint(
            model_name="submission",
            constraint=models.UniqueConstraint(
                condition=models.Q(("chosen", True)), fields=("team", "language"), name="one_chosen_a_team"
            ),
        ),
        migrations.AddField(
            model_name="teammember",
            name="challenge",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="leaderboard.challenge"
            ),
        ),
        migrations.AddField(
            model_name="teammember",
            name="team",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="members", to="leaderboard.team"
            ),
        ),
        migrations.AddField(
            model_name="teammember",
            name="user",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddConstraint(
            model_name="claim",
            constraint=models.UniqueConstraint(fields=("editor", "user"), name="claim_unique"),
        ),
        migrations.AddConstraint(
            model_name="team",
            constraint=models.UniqueConstraint(fields=("challenge", "name"), name="team_name_unique"),
        ),
        migrations.AddConstraint(
            model_name="teammember",
            constraint=models.UniqueConstraint(fields=("challenge", "user"), name="one_team_a_challenge"),
        ),
    ]
