"""Give the authors' totals of each subset a field of their own."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0007_folders_and_orphaned_reports")]
    operations = [
        migrations.AddField(
            "standing",
            "authors_subsets",
            models.JSONField(blank=True, default=dict, help_text="Those two fields again, for each subset."),
        ),
    ]
