"""Keep the second opinion of final results as it was revealed."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0029_peoples_order"),
    ]

    operations = [
        migrations.AddField(
            model_name="board",
            name="revealed_placings",
            field=models.JSONField(
                default=dict,
                editable=False,
                help_text="Of final results: by view and standing id, both places and the mark.",
            ),
        ),
    ]
