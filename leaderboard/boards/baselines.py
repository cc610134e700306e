"""The baseline of a board: an entry whose outputs are the unedited sources, judged like any other."""

from django.conf import settings
from django.utils import timezone

from judging.models import Run
from leaderboard.boards.entries import create_entry
from leaderboard.models import Board, Editor, Output
from leaderboard.models.submissions import BASELINE_KEY


def add_baseline(board: Board) -> None:
    """Add the baseline, unless the board has it or the site has switched it off. The caller must start its run."""
    if not settings.EDITRANK_UNCHANGED_ROW:
        return
    if board.entries.filter(submission__editor__key=BASELINE_KEY).exists():
        return

    editor, _ = Editor.objects.get_or_create(
        key=BASELINE_KEY, defaults={"name": "Unchanged source", "is_example": True, "was_public": True}
    )
    submission = editor.submissions.create(version=board.version, language=board.language, published_at=timezone.now())

    outputs = []
    for case in board.version.cases_in(board.language):
        for slot in case.slots:
            output = Output(
                submission=submission, case=case, slot=slot, path=case.key, asset_id=case.source_id, unchanged=True
            )
            outputs.append(output)
    Output.objects.bulk_create(outputs)

    create_entry(submission, board, Run.Priority.BACKGROUND)
