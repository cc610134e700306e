"""Putting a submission on a board, with whichever of its outputs still answer that board's cases.

A case's `task` says what a model was asked to do. An output that was made for an earlier version is reused for any
case with the same task.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from copy import copy

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from benchmarks.models import Case, Version
from editrank.errors import RefusalError
from judging.models import Run
from judging.queue import runs
from leaderboard.models import Board, Editor, Entry, Output, Submission
from leaderboard.models.submissions import BASELINE_KEY


def outputs_by_case(outputs: Iterable[Output]) -> dict[int, list[Output]]:
    """Group outputs by their case's primary key. Looking up a case without outputs gives an empty list."""
    grouped: dict[int, list[Output]] = defaultdict(list)
    for output in outputs:
        grouped[output.case_id].append(output)
    return grouped


@transaction.atomic
def create_entry(submission: Submission, board: Board, priority: int) -> Entry:
    """Put a submission on a board, with a run that will judge it. The caller must start that run."""
    cases = list(board.version.cases_to_answer(board.language))
    outputs = _reuse_earlier_outputs(submission, board, cases)

    owner_key = f"user:{submission.uploader_id}" if submission.uploader_id else "site"
    run = runs.create_run(board.judge, _to_judge(cases, outputs), owner_key=owner_key, priority=priority)

    owed = len(cases_needing_outputs(submission, cases, outputs))
    return Entry.objects.create(submission=submission, board=board, run=run, owed=owed)


@transaction.atomic
def update_entry(entry: Entry) -> None:
    """Queue the outputs that an entry's submission has gained. Its standing stays until a new one is complete."""
    cases = list(entry.board.version.cases_to_answer(entry.board.language))
    outputs = _reuse_earlier_outputs(entry.submission, entry.board, cases)

    entry.owed = len(cases_needing_outputs(entry.submission, cases, outputs))
    entry.save(update_fields=["owed"])

    runs.extend_run(entry.run, _to_judge(cases, outputs))


def _to_judge(cases: Sequence[Case], outputs: Sequence[Output]) -> list[tuple[Case, list[str]]]:
    """The cases that have a usable output in every slot, each with those outputs' hashes in slot order.

    The outputs for the hidden split are kept, and are judged only for a challenge's final results.
    """
    usable = {(output.case_id, output.slot): str(output.asset_id) for output in outputs if output.asset_id}

    complete = []
    for case in cases:
        if not case.hidden and all((case.pk, slot) in usable for slot in case.slots):
            hashes = [usable[case.pk, slot] for slot in case.slots]
            complete.append((case, hashes))
    return complete


def cases_needing_outputs(submission: Submission, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Case]:
    """The cases that lack a file because they are newer than the submission.

    The model was never given them, so they do not count as missing, and do not get the lowest score.
    """
    case_outputs = outputs_by_case(outputs)
    incomplete = [case for case in cases if len(case_outputs[case.pk]) < len(case.slots)]
    if not incomplete:
        return []

    original_tasks = {case.task for case in submission.version.cases.filter(language=submission.language)}
    return [case for case in incomplete if case.task not in original_tasks]


def entry_cases_needing_outputs(entry: Entry) -> list[Case]:
    """The cases that `entry.owed` counts."""
    if not entry.owed:
        return []

    version = entry.board.version
    cases = list(version.cases_to_answer(entry.board.language))
    outputs = list(entry.submission.outputs.filter(case__version=version))
    return cases_needing_outputs(entry.submission, cases, outputs)


def _reuse_earlier_outputs(submission: Submission, board: Board, cases: Sequence[Case]) -> list[Output]:
    """Copy outputs from earlier versions into the gaps of this one, and return all outputs for the board's version."""
    current_outputs = submission.outputs.filter(case__version=board.version)
    output_by_slot = {(output.case_id, output.slot): output for output in current_outputs}

    earlier_outputs = submission.outputs.filter(case__version__number__lt=board.version.number)
    earlier_by_task = defaultdict(list)
    for output in earlier_outputs.select_related("case"):
        earlier_by_task[output.case.task, output.slot].append(output)

    new_outputs = []
    for case in cases:
        for slot in case.slots:
            candidates = earlier_by_task.get((case.task, slot))
            if not candidates:
                continue

            reused = copy(_best_candidate(candidates, case))
            reused.case = case
            current = output_by_slot.get((case.pk, slot))

            if current is None:
                reused.pk = None
                new_outputs.append(reused)
            elif reused.asset_id and not current.asset_id and not current.ruled:
                # A usable file replaces an unusable one, unless an admin has ruled on that.
                reused.pk = current.pk
                reused.save()
                output_by_slot[case.pk, slot] = reused

    created = Output.objects.bulk_create(new_outputs)
    return [*output_by_slot.values(), *created]


def _best_candidate(candidates: Sequence[Output], case: Case) -> Output:
    """Prefer the output of a case with the same id, then one that is usable or ruled on, and then the newest."""

    def preference(output: Output) -> tuple[bool, bool, int]:
        is_same_case = output.case.key == case.key
        is_settled = bool(output.asset_id) or output.ruled
        return is_same_case, is_settled, output.pk

    return max(candidates, key=preference)


def has_baseline(version: Version) -> bool:
    """The site can switch the baseline off. Where outputs are made from references, nothing can be left unedited."""
    return bool(settings.EDITRANK_UNCHANGED_ROW) and version.protocol.has_original


def add_baseline(board: Board) -> None:
    """Add the baseline, if the board should have it and does not. The caller must start its run.

    The baseline is an entry whose outputs are the unedited sources. It is judged like any other.
    """
    if not has_baseline(board.version):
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


def lock_submission(submission: Submission, *, even_if_final: bool = False) -> Submission:
    """Lock a submission and its runs until the transaction ends. The object is refreshed in place, and returned.

    Every change to a submission starts here, so this is where one in a challenge's final results is refused.
    """
    if not even_if_final:
        submission.version.benchmark.check_not_sealed()

    still_exists = Submission.objects.select_for_update(no_key=True).filter(pk=submission.pk).exists()
    if not still_exists:
        raise RefusalError("That entry has been deleted.")

    runs.lock_runs(Entry.with_second.filter(submission=submission).values_list("run", flat=True))
    submission.refresh_from_db()
    return submission
