from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("leaderboard", "0010_drop_second_totals"),
    ]

    operations = [
        migrations.AddField(
            model_name="board",
            name="headline",
            field=models.CharField(
                choices=[("overall", "Overall score"), ("strict", "Strict score")],
                default="overall",
                max_length=10,
                verbose_name="headline score",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="label",
            field=models.CharField(
                blank=True,
                help_text="Such as v2 or step 2000. It tells this entry from the model's others.",
                max_length=40,
                verbose_name="Revision or checkpoint",
            ),
        ),
        migrations.AddField(
            model_name="submission",
            name="organisation",
            field=models.CharField(blank=True, help_text="The lab or company behind the model.", max_length=60),
        ),
    ]
