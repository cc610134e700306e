"""Let a board have a second opinion."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0011_public_columns"),
        ("judging", "0011_remote_workers"),
        ("leaderboard", "0027_tries_and_overlaps"),
    ]

    operations = [
        migrations.CreateModel(
            name="FirstOpinion",
            fields=[
                (
                    "slice",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="first_opinion",
                        serialize=False,
                        to="leaderboard.slice",
                    ),
                ),
                ("figures", models.JSONField(help_text="As in a slice.")),
                ("deviations", models.BinaryField(help_text="As in a slice.")),
            ],
        ),
        migrations.RemoveConstraint(
            model_name="board",
            name="board_unique",
        ),
        migrations.AddField(
            model_name="board",
            name="ended_at",
            field=models.DateTimeField(editable=False, help_text="When it ceased to be the second opinion.", null=True),
        ),
        migrations.AddField(
            model_name="board",
            name="first_board",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="leaderboard.board",
            ),
        ),
        migrations.AddField(
            model_name="board",
            name="had_second_judge",
            field=models.BooleanField(default=False, editable=False, help_text="Now or at any earlier time."),
        ),
        migrations.AddField(
            model_name="board",
            name="sample",
            field=models.JSONField(default=list, editable=False, help_text="The ids of its cases, unless it has all."),
        ),
        migrations.AddField(
            model_name="entry",
            name="follows",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="leaderboard.standing",
            ),
        ),
        migrations.AddField(
            model_name="standing",
            name="follows",
            field=models.ForeignKey(
                help_text="If a second judge gave it: the first judge's.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="leaderboard.standing",
            ),
        ),
        migrations.AlterField(
            model_name="board",
            name="state",
            field=models.CharField(
                choices=[
                    ("filling", "Being scored, to replace the live board"),
                    ("live", "Live"),
                    ("retired", "Retired"),
                    ("second", "The second opinion of a live board"),
                ],
                max_length=10,
            ),
        ),
        migrations.AddConstraint(
            model_name="board",
            constraint=models.UniqueConstraint(
                condition=models.Q(("first_board", None)), fields=("version", "language", "judge"), name="board_unique"
            ),
        ),
    ]
