"""The row that every board has: the sources handed in as outputs, and judged like any others."""

from django.conf import settings
from django.utils import timezone

from judging.models import Run
from leaderboard.boards.entries import create_entry
from leaderboard.models import Board, Editor, Output
from leaderboard.models.submissions import BASELINE_KEY


def add_baseline(board: Board) -> None:
    """Its run is not started."""
    if not settings.EDITRANK_UNCHANGED_ROW or board.entries.filter(submission__editor__key=BASELINE_KEY).exists():
        return
    described = {"name": "Unchanged source", "is_example": True, "was_public": True}
    editor, _ = Editor.objects.get_or_create(key=BASELINE_KEY, defaults=described)
    submission = editor.submissions.create(version=board.version, language=board.language, published_at=timezone.now())
    Output.objects.bulk_create(
        Output(submission=submission, case=case, slot=slot, path=case.key, asset_id=case.source_id, unchanged=True)
        for case in board.version.cases_in(board.language)
        for slot in case.slots
    )
    create_entry(submission, board, Run.Priority.BACKGROUND)
