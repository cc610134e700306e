"""Drop every copy of the totals but the one in `Slice.figures`."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0009_totals_into_slices")]
    operations = [
        # With a default, a column can be added back to a table that has rows, when this migration is reversed.
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.AlterField("slice", "overall", models.FloatField(default=0)),
                migrations.AlterField("standing", "overall", models.FloatField(default=0)),
                migrations.AlterField("standing", "dimensions", models.JSONField(default=dict)),
                migrations.AlterField("standing", "cases", models.PositiveIntegerField(default=0)),
                migrations.AlterField("standing", "judged", models.PositiveIntegerField(default=0)),
                migrations.AlterField("standing", "categories", models.JSONField(default=dict)),
            ]
        ),
        migrations.RemoveField("slice", "overall"),
        migrations.RemoveField("standing", "overall"),
        migrations.RemoveField("standing", "dimensions"),
        migrations.RemoveField("standing", "accuracy"),
        migrations.RemoveField("standing", "cases"),
        migrations.RemoveField("standing", "judged"),
        migrations.RemoveField("standing", "categories"),
        migrations.RemoveField("standing", "subsets"),
    ]
