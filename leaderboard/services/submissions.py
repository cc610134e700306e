from django.db import transaction
from django.utils import timezone

from judging.models import Run
from judging.services import runs
from leaderboard.intake.report import ModelReport
from leaderboard.models import Board, Entry, Output, Submission, Upload
from leaderboard.services.editors import claim_editor
from leaderboard.services.entries import create_entry
from leaderboard.services.outputs import outputs_of


@transaction.atomic
def submit(model: ModelReport, name: str, board: Board, upload: Upload | None) -> Entry:
    """Publishes a checked model whose pictures are stored, and queues it. No upload means an example."""
    user = upload.owner if upload else None
    submission = Submission.objects.create(
        editor=claim_editor(name, user),
        version=board.version,
        language=board.language,
        uploader=user,
        upload=upload,
        published_at=timezone.now(),
    )
    outputs = outputs_of(model)
    for output in outputs:
        output.submission = submission
    Output.objects.bulk_create(outputs)
    entry = create_entry(submission, board, Run.Priority.NORMAL if upload else Run.Priority.BACKGROUND)
    runs.start_run(entry.run)
    return entry
