"""Publishing models that a benchmark's organiser ran. They take no quota, and have no owner until they are claimed."""

from collections.abc import Mapping
from typing import Any

from django.db import transaction
from django.utils import timezone

from benchmarks.errors import RefusalError
from benchmarks.models import Version
from leaderboard.intake.report import ModelReport
from leaderboard.models import Editor, Entry, Event, Output, Submission, Upload
from leaderboard.submissions.model_names import baseline_editor, name_key
from leaderboard.submissions.storing_outputs import output_rows
from leaderboard.submissions.submitting import queue_on_latest


def check_no_other_name(model: ModelReport, name: str, version: Version, language: str) -> None:
    """Refuse files that are published as a baseline of another name, since the board would show them twice."""
    outputs = output_rows(model)
    editors = Editor.objects.filter(submissions__outputs__asset=model.matched[0].sha256).distinct()
    twins = {editor.key: same for editor in editors if (same := _same_submission(editor, version, language, outputs))}

    if twins and name_key(name) not in twins:
        twin = next(iter(twins.values()))
        raise RefusalError(
            f"Nothing was published. The files of {name} are on the board already, as {twin.editor}. "
            f"To rename it, delete its entry from {twin.editor.get_absolute_url()} and send the files again."
        )


@transaction.atomic
def publish_baseline(
    model: ModelReport, name: str, details: Mapping[str, Any], version: Version, language: str, upload: Upload | None
) -> Entry:
    """Publish a model whose files are stored. With the same files as last time, only its details are updated."""
    version.benchmark.check_not_sealed()
    editor = baseline_editor(name, version.benchmark)

    outputs = output_rows(model)
    submission = _same_submission(editor, version, language, outputs)
    if submission is None:
        submission = _new_submission(editor, version, language, outputs)
        submission.events.create(kind=Event.Kind.PUBLISH, actor=upload.owner if upload else None)

    for key, value in details.items():
        setattr(submission, key, value)
    submission.upload = upload or submission.upload
    submission.folder = model.folder
    submission.save()
    return queue_on_latest(submission)


def _same_submission(editor: Editor, version: Version, language: str, outputs: list[Output]) -> Submission | None:
    published = editor.submissions.filter(version__benchmark=version.benchmark, language=language, by_organiser=True)
    latest = published.filter(cancelled=False).order_by("pk").last()
    if latest is None:
        return None

    stored = set(latest.outputs.filter(case__version=version).values_list("case", "slot", "asset"))
    return latest if stored == {(output.case_id, output.slot, output.asset_id) for output in outputs} else None


def _new_submission(editor: Editor, version: Version, language: str, outputs: list[Output]) -> Submission:
    submission = editor.submissions.create(
        version=version, language=language, published_at=timezone.now(), by_organiser=True
    )
    for output in outputs:
        output.submission = submission
    Output.objects.bulk_create(outputs)
    return submission
