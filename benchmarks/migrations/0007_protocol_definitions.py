import json
from pathlib import Path
from typing import Any

from django.db import migrations, models

#: The five protocols as they were when versions held only a key. This file must never be edited.
FIRST_PROTOCOLS = Path(__file__).with_name("first_protocols.json")


def store_definitions(apps: Any, schema_editor: Any) -> None:
    """A version under any other key gets no definition, and goes on using the registered protocol."""
    versions = apps.get_model("benchmarks", "Version").objects.using(schema_editor.connection.alias)
    for key, definition in json.loads(FIRST_PROTOCOLS.read_text("utf-8")).items():
        versions.filter(protocol_key=key).update(protocol_definition=json.dumps(definition))


class Migration(migrations.Migration):
    dependencies = [("benchmarks", "0006_plain_category_names")]
    operations = [
        migrations.AddField(
            model_name="version",
            name="protocol_definition",
            field=models.TextField(blank=True, editable=False, help_text="The protocol as JSON."),
        ),
        migrations.RunPython(store_definitions, migrations.RunPython.noop),
    ]
