from typing import Any

from django.db import migrations
from django.db.models import Q


def mark_affected_standings(apps: Any, schema_editor: Any) -> None:
    """Mark the standings whose macro average has a category of one case. Migration 0025 does the rest."""
    is_macro = Q(protocol_key="gedit") | Q(protocol_definition__regex=r'"macro": ?true')
    versions = apps.get_model("benchmarks", "Version").objects.filter(is_macro)

    slices = apps.get_model("leaderboard", "Slice").objects
    single_cases = slices.filter(standing__entry__board__version__in=versions, figures__cases=1)

    breakdowns = apps.get_model("leaderboard", "Breakdown").objects
    breakdowns.filter(standing__in=single_cases.values("standing")).update(estimates_due=True)


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0007_protocol_definitions"),
        ("leaderboard", "0013_removed_entries_and_due_estimates"),
    ]

    operations = [
        migrations.RunPython(mark_affected_standings, migrations.RunPython.noop),
    ]
