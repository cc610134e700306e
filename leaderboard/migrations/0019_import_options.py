from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0018_proposed_cases"),
    ]

    operations = [
        migrations.AddField(
            model_name="caseimport",
            name="split",
            field=models.CharField(blank=True, help_text="Which split of the table is read.", max_length=100),
        ),
        migrations.AddField(
            model_name="caseimport",
            name="encoding",
            field=models.CharField(blank=True, help_text="That of the table, if it is not UTF-8.", max_length=40),
        ),
    ]
