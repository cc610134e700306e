from typing import Any

from django.db import migrations


def record_folders(apps: Any, schema_editor: Any) -> None:
    """An upload's `names` lead from each model's folder to the name that it was given."""
    submissions = apps.get_model("leaderboard", "Submission").objects
    for pk, name, names in submissions.exclude(upload=None).values_list("pk", "editor__name", "upload__names"):
        folders = [folder for folder, given in names.items() if given == name or len(names) == 1]
        if folders:
            submissions.filter(pk=pk).update(folder=folders[0])


def drop_orphaned_reports(apps: Any, schema_editor: Any) -> None:
    """They list the files of entries that their owners have deleted."""
    uploads = apps.get_model("leaderboard", "Upload").objects
    uploads.filter(state="accepted", adds_to=None, submissions=None).update(report_json=None)


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0006_former_names_and_additions")]
    operations = [
        migrations.RunPython(record_folders, migrations.RunPython.noop),
        migrations.RunPython(drop_orphaned_reports, migrations.RunPython.noop),
    ]
