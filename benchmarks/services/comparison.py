"""How one version's cases differ from another's."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from benchmarks.models import Case


class Effect(StrEnum):
    """What a change means for an entry that is carried over."""

    NEW_OUTPUT = "needs a new output"
    JUDGED_AGAIN = "is judged again"
    KEPT = "keeps its verdicts"


@dataclass(frozen=True)
class Change:
    old: Case
    new: Case
    #: What changed, what it was, and what it is.
    details: list[tuple[str, object, object]]
    effect: Effect


@dataclass(frozen=True)
class Comparison:
    added: list[Case]
    retired: list[Case]
    changed: list[Change]
    unchanged: int

    @property
    def differs(self) -> bool:
        return bool(self.added or self.retired or self.changed)

    @property
    def new_outputs(self) -> int:
        return len(self.added) + sum(change.effect == Effect.NEW_OUTPUT for change in self.changed)

    @property
    def judged_again(self) -> int:
        return sum(change.effect == Effect.JUDGED_AGAIN for change in self.changed)


#: From the surest sign that two cases are one to the weakest.
_SIGNS: tuple[Callable[[Case], Hashable], ...] = (
    lambda case: (case.place, case.task),
    lambda case: (case.key, case.task),
    lambda case: case.task,
    lambda case: case.place,
    lambda case: (case.language, case.key),
)


def pair_cases(old: Iterable[Case], new: Iterable[Case]) -> dict[int, Case]:
    """For each new case's primary key, the old case that it continues, even if it has moved or has another id."""
    free, waiting = list(old), list(new)
    pairs: dict[int, Case] = {}
    for sign in _SIGNS:
        candidates = defaultdict(list)
        for case in reversed(free):
            candidates[sign(case)].append(case)
        pairs |= {case.pk: candidates[sign(case)].pop() for case in waiting if candidates[sign(case)]}
        taken = {case.pk for case in pairs.values()}
        free = [case for case in free if case.pk not in taken]
        waiting = [case for case in waiting if case.pk not in pairs]
    return pairs


def compare(before: Sequence[Case], after: Sequence[Case]) -> Comparison:
    pairs = pair_cases(before, after)
    kept = {case.pk for case in pairs.values()}
    changes = [change for case in after if case.pk in pairs and (change := change_of(pairs[case.pk], case)).details]
    return Comparison(
        added=[case for case in after if case.pk not in pairs],
        retired=[case for case in before if case.pk not in kept],
        changed=changes,
        unchanged=len(pairs) - len(changes),
    )


def change_of(old: Case, new: Case) -> Change:
    protocol = new.version.protocol
    read = {field.key for question in protocol.questions for field in question.reads}
    if old.task != new.task:
        effect = Effect.NEW_OUTPUT
    elif any(old.extras.get(key) != new.extras.get(key) for key in read):
        effect = Effect.JUDGED_AGAIN
    else:
        effect = Effect.KEPT
    return Change(old, new, [detail for detail in _details(old, new) if detail[1] != detail[2]], effect)


def _details(old: Case, new: Case) -> Iterator[tuple[str, object, object]]:
    labels = {field.key: field.label for field in new.version.protocol.fields}
    yield "Id", old.key, new.key
    yield "Language", old.language, new.language
    yield "Category", old.category.path, new.category.path
    yield "Instruction", old.instruction, new.instruction
    yield "Source", old.source_id[:12], new.source_id[:12]
    for key in sorted(old.extras.keys() | new.extras.keys()):
        yield labels.get(key, key), old.extras.get(key), new.extras.get(key)
