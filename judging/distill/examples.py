"""A teacher's scores as training examples, in folds that never split a source picture."""

from collections.abc import Sequence
from dataclasses import dataclass

from scipy.cluster.hierarchy import DisjointSet

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Protocol
from judging.agreement import statistics
from judging.agreement.sets import Item, RatedSet


@dataclass(frozen=True)
class Example:
    item: Item
    #: In the order of the protocol's dimensions. NaN where a synthetic example says nothing of one.
    scores: tuple[float, ...]
    fold: int


def teacher_examples(teachers: Sequence[RatedSet], protocol: Protocol) -> list[Example]:
    """Rated outputs that have no file, such as a table's `unchanged` rows, are left out."""
    rows = []
    pictures: DisjointSet[str] = DisjointSet()
    for teacher in teachers:
        if not (keys := sorted(teacher.ratings.keys() & teacher.items.keys())):
            raise RefusalError(f"{teacher.name} has no scored output with its pictures.")
        for key in keys:
            item, group = teacher.items[key], f"{teacher.name}/{teacher.group(key)}"
            rows.append((item, _scores(teacher, key, protocol)))
            pictures.add(item.source.sha256)
            pictures.add(group)
            pictures.merge(item.source.sha256, group)  # one picture may come in several sets
    names = {member: min(subset) for subset in pictures.subsets() for member in subset}
    if (count := pictures.n_subsets) < statistics.FOLDS:
        raise RefusalError(f"Training needs at least {statistics.FOLDS} source pictures, and there are {count}.")
    folds = statistics.folds([names[item.source.sha256] for item, _ in rows])
    return [Example(item, scores, int(fold)) for (item, scores), fold in zip(rows, folds, strict=True)]


def _scores(teacher: RatedSet, key: tuple[str, str], protocol: Protocol) -> tuple[float, ...]:
    means, where = teacher.mean_ratings(key), f"{teacher.name}, {key[1]} on case {key[0]}"
    for name in protocol.keys:
        if name not in means:
            raise RefusalError(f"{where}: there is no score for {name}. A teacher scores every dimension.")
        if not protocol.scale.low <= means[name] <= protocol.scale.high:
            raise RefusalError(f"{where}: {name} is {means[name]:g}, outside the scale of {protocol.scale}.")
    return tuple(means[name] for name in protocol.keys)
