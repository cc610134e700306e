"""A few of an entry's edits, to show what its scores are about."""

from leaderboard.models import Board, Entry, Output


def sample_edits(board: Board, entry: Entry, count: int) -> list[Output]:
    """Pick outputs at even steps through the benchmark, whatever their scores, with their cases loaded.

    Files that cannot be read are left out. So are copies of the source, which show no edit and would give a hidden
    source away.
    """
    outputs = Output.objects.filter(
        submission=entry.submission_id, case__version=board.version_id, case__language=board.language
    )
    edits = outputs.filter(case__hidden=False).exclude(asset=None).exclude(unchanged=True)

    # Where a case takes several outputs, its last one replaces the others in the dict.
    output_by_case = dict(edits.order_by("case__position", "slot").values_list("case", "pk"))
    output_ids = list(output_by_case.values())

    # Cut the list into equal parts, and take the middle of each.
    parts = min(count, len(output_ids))
    picked_ids = [output_ids[(2 * part + 1) * len(output_ids) // (2 * parts)] for part in range(parts)]
    return list(Output.objects.filter(pk__in=picked_ids).select_related("case__category").order_by("case__position"))
