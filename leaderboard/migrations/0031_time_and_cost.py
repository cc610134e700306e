from typing import Any

from django.db import migrations, models


def leave_the_past_unstated(apps: Any, schema_editor: Any) -> None:
    """Nobody was asked until now, so a figure that is given later must not show in an earlier table."""
    for past in apps.get_model("leaderboard", "PastDetails").objects.iterator():
        past.details = {"seconds": None, "cost": None, "hardware": ""} | past.details
        past.save(update_fields=["details"])


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0030_revealed_placings"),
    ]

    operations = [
        migrations.AddField(
            model_name="submission",
            name="seconds",
            field=models.FloatField("Seconds for an edit", null=True, blank=True, help_text="The median, such as 3.2."),
        ),
        migrations.AddField(
            model_name="submission",
            name="cost",
            field=models.FloatField(
                "Cost for an edit",
                null=True,
                blank=True,
                help_text="The mean in US dollars, such as 0.04. Give 0 if it is free.",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="hardware",
            field=models.CharField(
                "What it ran on", max_length=60, blank=True, help_text="Such as one H100, or a service."
            ),
        ),
        migrations.RunPython(leave_the_past_unstated, migrations.RunPython.noop),
    ]
