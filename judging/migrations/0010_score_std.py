from django.db import migrations, models


class Migration(migrations.Migration):
    """Only the field's name in Python changes. The column stays as it is."""

    dependencies = [("judging", "0009_daily_cap")]

    operations = [
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RenameField("verdict", "doubt", "score_std"),
                migrations.AlterField(
                    "verdict",
                    "score_std",
                    models.JSONField(
                        blank=True,
                        db_column="doubt",
                        default=dict,
                        help_text="The spread of each score's distribution.",
                    ),
                ),
            ]
        )
    ]
