from typing import Any

from django.db import migrations


def record(apps: Any, schema_editor: Any) -> None:
    """Until now every submission was published at once, and an admin hid one by clearing that date."""
    submissions, uploads, attempts = (
        apps.get_model("leaderboard", name) for name in ("Submission", "Upload", "Attempt")
    )
    apps.get_model("leaderboard", "Editor").objects.update(was_public=True)
    for submission in submissions.objects.select_related("version").order_by("pk"):
        facts = {
            "editor_id": submission.editor_id,
            "benchmark_id": submission.version.benchmark_id,
            "language": submission.language,
        }
        submission.attempts_before = attempts.objects.filter(**facts).count()
        submission.hidden = submission.published_at is None
        submission.published_at = submission.published_at or submission.created_at
        submission.save()
        attempts.objects.create(submission=submission, user_id=submission.uploader_id, **facts)
        submission.events.create(kind="publish", created_at=submission.published_at)
        if submission.hidden:
            submission.events.create(kind="hide", reason="No reason was recorded.")
    for upload in uploads.objects.defer("report_json"):
        uploads.objects.filter(pk=upload.pk).update(received=upload.size)
        if upload.state not in ("accepted", "refused"):
            upload.parts.create(offset=0, size=upload.size, name=f"uploads/{upload.pk}.zip")


class Migration(migrations.Migration):
    dependencies = [("leaderboard", "0003_private_first")]
    operations = [migrations.RunPython(record, migrations.RunPython.noop)]
