from typing import Any

import django.db.models.deletion
from django.db import migrations, models


def note_public_ranks(apps: Any, schema_editor: Any) -> None:
    """A benchmark whose box "Private" was ever changed may have shown ranks to visitors."""
    history = apps.get_model("admin", "LogEntry").objects.filter(content_type__model="benchmark")
    changed_ids = set(history.filter(change_message__contains='"Private"').values_list("object_id", flat=True))
    for benchmark in apps.get_model("benchmarks", "Benchmark").objects.filter(private=True):
        if str(benchmark.pk) in changed_ids:
            benchmark.traces.create(kind="ranks")


class Migration(migrations.Migration):
    dependencies = [
        ("admin", "0003_logentry_add_action_flag_choices"),
        ("benchmarks", "0008_richer_cases_and_members"),
    ]

    operations = [
        migrations.CreateModel(
            name="Trace",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("asset", "Asset"),
                            ("verdict", "Verdict"),
                            ("judge", "Judge"),
                            ("rejection", "Rejection"),
                            ("ranks", "Public Ranks"),
                        ],
                        max_length=10,
                    ),
                ),
                ("key", models.CharField(blank=True, max_length=64)),
                (
                    "benchmark",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="traces", to="benchmarks.benchmark"
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("kind", "key", "benchmark"), name="trace_unique")],
            },
        ),
        migrations.RunPython(note_public_ranks, migrations.RunPython.noop),
    ]
