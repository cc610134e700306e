from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0020_past_details"),
    ]

    operations = [
        migrations.AddField(
            model_name="challenge",
            name="scoring_began_at",
            field=models.DateTimeField(
                blank=True, help_text="From then on, its rules and choices are fixed, even after a discard.", null=True
            ),
        ),
    ]
