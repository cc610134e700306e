import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models

import leaderboard.votes.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("benchmarks", "0008_richer_cases_and_members"),
        ("leaderboard", "0018_proposed_cases"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Poll",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("language", models.CharField(max_length=8)),
                ("changed_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="benchmarks.version"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100)),
                (
                    "kind",
                    models.CharField(
                        choices=[("compare", "Compare two outputs"), ("rate", "Rate each output from 1 to 5")],
                        default="compare",
                        max_length=10,
                        verbose_name="task",
                    ),
                ),
                (
                    "question",
                    models.CharField(
                        blank=True, help_text="Optional, such as: Which looks more natural?", max_length=200
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        default=leaderboard.votes.models.new_key,
                        help_text="The secret part of its link.",
                        max_length=50,
                        unique=True,
                    ),
                ),
                ("is_open", models.BooleanField(default=True)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "board",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="leaderboard.board"
                    ),
                ),
                ("cases", models.ManyToManyField(related_name="+", to="benchmarks.case")),
                (
                    "owner",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to=settings.AUTH_USER_MODEL
                    ),
                ),
                ("submissions", models.ManyToManyField(related_name="+", to="leaderboard.submission")),
            ],
            options={
                "verbose_name_plural": "studies",
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "ratings",
                    models.JSONField(
                        default=dict, help_text="Over all cases, by submission id. Pairs are drawn by these."
                    ),
                ),
                (
                    "details",
                    models.JSONField(
                        default=dict, help_text="Each category's ratings, the agreement, and the disputes."
                    ),
                ),
                ("counted_at", models.DateTimeField(help_text="When the count started.")),
                ("due_at", models.DateTimeField(help_text="It is not counted again before.")),
                (
                    "board",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="leaderboard.board"
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="Voter",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "checks",
                    models.PositiveIntegerField(
                        default=0, help_text="Pairs with an output that was broken on purpose."
                    ),
                ),
                ("failed_checks", models.PositiveIntegerField(default=0)),
                ("voided", models.BooleanField(default=False, help_text="By an admin. None of their votes count.")),
                (
                    "favours",
                    models.TextField(blank=True, help_text="Models that they pick far more often than others do."),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "user",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Vote",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        default=leaderboard.votes.models.new_key,
                        help_text="All that the browser knows it by.",
                        max_length=50,
                        unique=True,
                    ),
                ),
                ("first_is_left", models.BooleanField(default=True)),
                ("is_check", models.BooleanField(default=False, help_text="The second output is shown broken.")),
                ("is_own", models.BooleanField(default=False, help_text="The voter owns one of the models.")),
                (
                    "case_weight",
                    models.FloatField(default=1, help_text="The case's even chance over the chance that it had."),
                ),
                ("pair_weight", models.FloatField(default=1, help_text="The same for the pair of models.")),
                (
                    "answer",
                    models.CharField(blank=True, help_text="An `Answer`, or a rating from 1 to 5.", max_length=10),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "case",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="+", to="benchmarks.case"
                    ),
                ),
                (
                    "first",
                    models.ForeignKey(
                        help_text="The one with the lower id.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="leaderboard.submission",
                    ),
                ),
                (
                    "poll",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="votes.poll",
                    ),
                ),
                (
                    "second",
                    models.ForeignKey(
                        help_text="In a rating, it is the first again.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="leaderboard.submission",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="votes",
                        to="votes.study",
                    ),
                ),
                (
                    "voter",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="votes", to="votes.voter"
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="poll",
            constraint=models.UniqueConstraint(fields=("version", "language"), name="poll_unique"),
        ),
        migrations.AddIndex(
            model_name="vote",
            index=models.Index(fields=["poll", "-id"], name="latest_votes"),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_check", False), ("study", None)),
                fields=("voter", "case", "first", "second"),
                name="one_vote_a_pair",
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                fields=("voter", "study", "case", "first", "second"), name="one_answer_an_item"
            ),
        ),
    ]
