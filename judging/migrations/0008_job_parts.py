import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0008_richer_cases_and_members"),
        ("judging", "0007_protocol_definitions"),
    ]

    operations = [
        migrations.RemoveConstraint(
            model_name="job",
            name="job_unique",
        ),
        migrations.AddField(
            model_name="job",
            name="part",
            field=models.PositiveSmallIntegerField(default=0, help_text="Which turn, or which item of a checklist."),
        ),
        migrations.AlterField(
            model_name="job",
            name="case",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="+", to="benchmarks.case"
            ),
        ),
        migrations.AddConstraint(
            model_name="job",
            constraint=models.UniqueConstraint(fields=("run", "case", "question", "part"), name="job_part_unique"),
        ),
    ]
