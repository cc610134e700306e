from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0017_challenges_and_baselines"),
    ]

    operations = [
        migrations.AddField(
            model_name="caseimport",
            name="proposal",
            field=models.JSONField(
                blank=True, default=dict, help_text="How cases are proposed, for a zip of pictures."
            ),
        ),
    ]
