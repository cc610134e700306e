import json
from importlib.resources import files
from typing import Any

from django.db import migrations, models


def store_definitions(apps: Any, schema_editor: Any) -> None:
    """Give each judge its protocol as it was when judges held only a key."""
    judges = apps.get_model("judging", "Judge").objects.using(schema_editor.connection.alias)
    first_protocols = files("benchmarks.migrations") / "first_protocols.json"
    for key, definition in json.loads(first_protocols.read_text("utf-8")).items():
        judges.filter(protocol_key=key).update(protocol_definition=json.dumps(definition))


class Migration(migrations.Migration):
    dependencies = [("judging", "0006_server_addresses")]
    operations = [
        migrations.AddField(
            model_name="judge",
            name="protocol_definition",
            field=models.TextField(blank=True, editable=False, help_text="The protocol as JSON."),
        ),
        migrations.RunPython(store_definitions, migrations.RunPython.noop),
    ]
