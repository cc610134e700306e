"""Grouping a submission's outputs by case, and finding the cases that can be judged."""

from collections import defaultdict
from collections.abc import Iterable

from benchmarks.models import Case
from leaderboard.models import Output


def outputs_by_case(outputs: Iterable[Output]) -> dict[int, list[Output]]:
    """Group outputs by their case's primary key. Looking up a case without outputs gives an empty list."""
    grouped: dict[int, list[Output]] = defaultdict(list)
    for output in outputs:
        grouped[output.case_id].append(output)
    return grouped


def complete_cases(cases: Iterable[Case], outputs: Iterable[Output]) -> list[tuple[Case, list[str]]]:
    """The cases that have a usable output in every slot, each with those outputs' hashes in slot order."""
    usable = outputs_by_case(output for output in outputs if output.asset_id)

    complete = []
    for case in cases:
        hash_by_slot = {output.slot: str(output.asset_id) for output in usable[case.pk]}
        if all(slot in hash_by_slot for slot in case.slots):
            hashes = [hash_by_slot[slot] for slot in case.slots]
            complete.append((case, hashes))
    return complete
