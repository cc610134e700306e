import re
from typing import Any

from django.db import migrations


def drop_direction_marks(apps: Any, schema_editor: Any) -> None:
    """One that is left open reverses the page's own words behind the name. Keys stay, since uploads use them."""
    for category in apps.get_model("benchmarks", "Category").objects.all():
        plain = re.sub("[\u202a-\u202e\u2066-\u2069]", "", category.name)
        if plain != category.name:
            category.name = plain
            category.save(update_fields=["name"])


class Migration(migrations.Migration):
    dependencies = [("benchmarks", "0005_private_benchmarks")]
    operations = [migrations.RunPython(drop_direction_marks, migrations.RunPython.noop)]
