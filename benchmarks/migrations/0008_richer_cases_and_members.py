import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0007_protocol_definitions"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="case",
            name="hidden",
            field=models.BooleanField(default=False, help_text="It is scored only for a challenge's final results."),
        ),
        migrations.AddField(
            model_name="case",
            name="pictures",
            field=models.JSONField(
                blank=True, default=list, help_text="The role and the hash of each reference, mask and target."
            ),
        ),
        migrations.AddField(
            model_name="case",
            name="turns",
            field=models.JSONField(blank=True, default=list, help_text="Each turn's instruction, if it has several."),
        ),
        migrations.AddField(
            model_name="version",
            name="pictures",
            field=models.ManyToManyField(
                editable=False,
                help_text="Its cases' references, masks and targets. This keeps them from the clean-up.",
                related_name="versions",
                to="benchmarks.asset",
            ),
        ),
        migrations.AlterField(
            model_name="benchmark",
            name="private",
            field=models.BooleanField(
                default=False,
                help_text="Only its organisers, the people they invite and the site's curators see any of it.",
            ),
        ),
        migrations.CreateModel(
            name="Membership",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "role",
                    models.CharField(
                        choices=[
                            ("organiser", "Organiser, who manages it"),
                            ("guest", "Guest, who can see and enter it while it is private"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "benchmark",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to="benchmarks.benchmark",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("benchmark", "user"), name="membership_unique")],
            },
        ),
    ]
