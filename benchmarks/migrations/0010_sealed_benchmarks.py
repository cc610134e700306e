from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0009_traces"),
    ]

    operations = [
        migrations.AddField(
            model_name="benchmark",
            name="sealed",
            field=models.BooleanField(default=False, editable=False, help_text="It holds a challenge's final results."),
        ),
    ]
