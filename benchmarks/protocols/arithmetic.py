"""How case scores become a table."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum
from statistics import fmean

from benchmarks.protocols.base import CaseScores, Protocol, Summary


class MissingRule(Enum):
    #: Ours, and the only one that ranks: a case without an output gets the scale's lowest value.
    FLOOR = "floor"
    #: The benchmark authors': such a case is left out.
    DROP = "drop"


@dataclass(frozen=True)
class Totals:
    #: None when no case is left to add up.
    overall: Summary | None
    categories: dict[str, Summary]


def mean_of_dimension_means(keys: Sequence[str], cases: Sequence[tuple[str, Mapping[str, float]]]) -> Summary:
    """Every case weighs the same. `fmean` sums exactly, so the order of the cases cannot matter."""
    means = {key: fmean(scores[key] for _, scores in cases) for key in keys}
    return Summary(overall=fmean(means.values()), dimensions=means, count=len(cases))


def aggregate(protocol: Protocol, cases: Iterable[CaseScores], rule: MissingRule = MissingRule.FLOOR) -> Totals:
    counted = [
        (case.category, protocol.floor() if case.scores is None else case.scores)
        for case in cases
        if case.scores is not None or rule is MissingRule.FLOOR
    ]
    by_category = defaultdict(list)
    for category, scores in counted:
        by_category[category].append((category, scores))
    return Totals(
        overall=protocol.summarise(protocol.keys, counted) if counted else None,
        categories={name: protocol.summarise(protocol.keys, rows) for name, rows in by_category.items()},
    )
