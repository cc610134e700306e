from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0010_sealed_benchmarks"),
    ]

    operations = [
        migrations.AddField(
            model_name="benchmark",
            name="public_columns",
            field=models.JSONField(
                blank=True,
                default=list,
                help_text="Extra columns of its cases that visitors get with the instructions.",
            ),
        ),
    ]
