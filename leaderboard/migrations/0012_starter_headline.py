from typing import Any

from django.db import migrations
from django.db.models import Q
from django.utils import timezone


def lead_with_the_strict_score(apps: Any, schema_editor: Any) -> None:
    """The starter is known by its examples or its description, since an admin's own benchmark may have its slug."""
    has_examples = Q(versions__submissions__editor__name="Example-Exact")
    has_description = Q(description__startswith="Simple edits that a program can do exactly.")
    starter = apps.get_model("benchmarks", "Benchmark").objects.filter(has_examples | has_description, slug="starter")

    boards = apps.get_model("leaderboard", "Board").objects.filter(version__benchmark__in=starter)
    boards.update(headline="strict", changed_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0011_headlines_and_labels"),
    ]

    operations = [
        migrations.RunPython(lead_with_the_strict_score, migrations.RunPython.noop),
    ]
