from collections.abc import Sequence


def places(scores: Sequence[float]) -> list[int]:
    """Each score's place, highest first. Equal scores share one, and the next place is skipped: 1, 2, 2, 4."""
    first: dict[float, int] = {}
    for place, score in enumerate(sorted(scores, reverse=True), 1):
        first.setdefault(score, place)
    return [first[score] for score in scores]
