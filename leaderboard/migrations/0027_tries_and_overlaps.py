"""Ask how outputs were chosen, and record which match those of earlier entries."""

from typing import Any

import django.core.validators
import django.db.models.deletion
from django.db import migrations, models


def leave_the_past_unstated(apps: Any, schema_editor: Any) -> None:
    """Nobody was asked until now, so an answer that is given later must not show in an earlier table."""
    for past in apps.get_model("leaderboard", "PastDetails").objects.iterator():
        past.details = {"tries": None, "judge_picked": None} | past.details
        past.save(update_fields=["details"])


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0026_accuracy_as_headline"),
    ]

    operations = [
        migrations.CreateModel(
            name="Overlap",
            fields=[
                (
                    "submission",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="overlap",
                        serialize=False,
                        to="leaderboard.submission",
                    ),
                ),
                (
                    "inputs",
                    models.CharField(
                        help_text="A hash of what was compared. A change makes it due again.", max_length=64
                    ),
                ),
                (
                    "edited",
                    models.PositiveIntegerField(
                        help_text="How many of its outputs differ enough from their sources to tell."
                    ),
                ),
                (
                    "matches",
                    models.JSONField(
                        default=dict, help_text="By each earlier submission's id, the ids of matching outputs."
                    ),
                ),
                (
                    "cleared",
                    models.JSONField(
                        default=list, help_text="The ids of matching outputs that a moderator has accepted."
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="submission",
            name="judge_picked",
            field=models.BooleanField(
                blank=True,
                help_text="Any model or metric that scores outputs counts as a judge.",
                null=True,
                verbose_name="Did a judge choose among them?",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="overlap_mark",
            field=models.CharField(
                blank=True,
                choices=[("same", "same outputs as an earlier entry"), ("mixed", "outputs match earlier entries")],
                help_text="Most of its outputs match those of earlier entries.",
                max_length=8,
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="tries",
            field=models.PositiveIntegerField(
                blank=True,
                help_text="1 if you kept the first. If it varied, give the most.",
                null=True,
                validators=[
                    django.core.validators.MinValueValidator(1),
                    django.core.validators.MaxValueValidator(1000000),
                ],
                verbose_name="How many outputs were tried for each case?",
            ),
        ),
        migrations.AlterField(
            model_name="event",
            name="kind",
            field=models.CharField(
                choices=[
                    ("publish", "Published"),
                    ("withdraw", "Withdrawn"),
                    ("amend", "Declarations changed"),
                    ("take_back", "Added outputs taken back"),
                    ("verify", "Verified"),
                    ("unverify", "No longer verified"),
                    ("hide", "Hidden"),
                    ("show", "Shown again"),
                    ("retry", "Judging retried"),
                    ("unreadable", "An output ruled unreadable"),
                    ("clear", "Mark for matching outputs cleared"),
                ],
                max_length=12,
            ),
        ),
        migrations.RunPython(leave_the_past_unstated, migrations.RunPython.noop),
    ]
