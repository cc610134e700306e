"""Putting a submission on a board, with whichever of its outputs still answer that board's cases."""

from collections import defaultdict
from collections.abc import Sequence
from copy import copy

from django.db import transaction

from benchmarks.models import Case
from judging.queue import runs
from leaderboard.boards.outputs import complete_cases, outputs_by_case
from leaderboard.models import Board, Entry, Output, Submission


@transaction.atomic
def create_entry(submission: Submission, board: Board, priority: int) -> Entry:
    """Its run is not started."""
    cases, outputs = _brought_forward(submission, board)
    owner = f"user:{submission.uploader_id}" if submission.uploader_id else "site"
    run = runs.create_run(board.judge, complete_cases(cases, outputs), owner_key=owner, priority=priority)
    return Entry.objects.create(
        submission=submission, board=board, run=run, owed=len(cases_needing_outputs(submission, cases, outputs))
    )


@transaction.atomic
def update_entry(entry: Entry) -> None:
    """After its submission has gained outputs. Its standing stays until a new one is complete."""
    cases, outputs = _brought_forward(entry.submission, entry.board)
    entry.owed = len(cases_needing_outputs(entry.submission, cases, outputs))
    entry.save(update_fields=["owed"])
    runs.extend_run(entry.run, complete_cases(cases, outputs))


def cases_needing_outputs(submission: Submission, cases: Sequence[Case], outputs: Sequence[Output]) -> list[Case]:
    """The cases that lack a file because the model was never given them. Those are no miss, and get no floor."""
    given = outputs_by_case(outputs)
    lacking = [case for case in cases if len(given[case.pk]) < len(case.slots)]
    seen = {case.task for case in submission.version.cases.filter(language=submission.language)} if lacking else set()
    return [case for case in lacking if case.task not in seen]


def entry_cases_needing_outputs(entry: Entry) -> list[Case]:
    if not entry.owed:
        return []
    version, submission = entry.board.version, entry.submission
    outputs = list(submission.outputs.filter(case__version=version))
    return cases_needing_outputs(submission, list(version.cases_in(entry.board.language)), outputs)


def _brought_forward(submission: Submission, board: Board) -> tuple[list[Case], list[Output]]:
    """The board's cases and their outputs. A case that lacks one takes that of an earlier case with its task."""
    cases = list(board.version.cases_in(board.language))
    own = {(one.case_id, one.slot): one for one in submission.outputs.filter(case__version=board.version)}
    earlier = defaultdict(list)
    for output in submission.outputs.filter(case__version__number__lt=board.version.number).select_related("case"):
        earlier[output.case.task, output.slot].append(output)
    copies = []
    for case, slot in ((one, slot) for one in cases for slot in one.slots):
        if candidates := earlier.get((case.task, slot)):
            best = copy(
                max(candidates, key=lambda one: (one.case.key == case.key, bool(one.asset_id) or one.ruled, one.pk))
            )
            if (present := own.get((case.pk, slot))) is None:
                best.pk, best.case = None, case
                copies.append(best)
            elif best.asset_id and not present.asset_id and not present.ruled:
                best.pk, best.case = present.pk, case
                best.save()
                own[case.pk, slot] = best
    return cases, [*own.values(), *Output.objects.bulk_create(copies)]
