"""Keep a tiny picture of each compared asset, by which its copies are recognised."""

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0011_public_columns"),
    ]

    operations = [
        migrations.CreateModel(
            name="Outline",
            fields=[
                (
                    "asset",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="outline",
                        serialize=False,
                        to="benchmarks.asset",
                    ),
                ),
                ("levels", models.BinaryField(help_text="Empty if the asset's preview cannot be read.")),
            ],
        ),
    ]
