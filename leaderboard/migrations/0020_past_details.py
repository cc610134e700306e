"""Keep what past tables show of an entry: its earlier names and details, and when a standing ceased to count."""

from typing import Any

import django.core.serializers.json
import django.db.models.deletion
from django.db import migrations, models


def date_standings_taken_back(apps: Any, schema_editor: Any) -> None:
    """An entry that had a standing, and has none today, lost it when outputs were last taken back."""
    events = apps.get_model("leaderboard", "Event").objects
    standings = apps.get_model("leaderboard", "Standing").objects

    for take_back in events.filter(kind="take_back").order_by("pk"):
        lost = standings.filter(entry__submission=take_back.submission_id, entry__standing=None)
        lost.update(taken_back_at=take_back.created_at)


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0019_import_options"),
    ]

    operations = [
        migrations.AddField(
            model_name="standing",
            name="taken_back_at",
            field=models.DateTimeField(blank=True, help_text="When outputs behind it were taken back.", null=True),
        ),
        migrations.CreateModel(
            name="PastDetails",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("until", models.DateTimeField(auto_now_add=True)),
                ("editor_id", models.PositiveBigIntegerField(help_text="Its model then, which may no longer exist.")),
                ("editor_name", models.CharField(max_length=100)),
                (
                    "details",
                    models.JSONField(
                        encoder=django.core.serializers.json.DjangoJSONEncoder,
                        help_text="Values of its fields, by name.",
                    ),
                ),
                (
                    "submission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="past_details",
                        to="leaderboard.submission",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "past details",
                "ordering": ["pk"],
            },
        ),
        migrations.RunPython(date_standings_taken_back, migrations.RunPython.noop),
    ]
