"""Comparing cases for a curator: how a version's differ from another's, and which of them look alike."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from PIL import Image

from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import open_preview

#: Two cases are paired if one of these gives the same value for both. They are tried in order, the surest first.
_PAIRING_KEYS: tuple[Callable[[Case], Hashable], ...] = (
    lambda case: (case.place, case.task),
    lambda case: (case.key, case.task),
    lambda case: case.task,
    lambda case: case.place,
    lambda case: (case.language, case.key),
)
#: Alike pictures differ in at most this many of a perceptual hash's 64 bits. Unrelated pictures differ in about 32.
MAX_DISTANCE = 6


class Effect(StrEnum):
    """What a change means for an entry that is carried over."""

    NEW_OUTPUT = "needs a new output"
    JUDGED_AGAIN = "is judged again"
    KEPT = "keeps its verdicts"


@dataclass(frozen=True)
class Change:
    """How one case differs between two versions."""

    old: Case
    new: Case
    #: For each thing that changed: its label, its old value and its new value.
    details: list[tuple[str, object, object]]
    effect: Effect


@dataclass(frozen=True)
class Comparison:
    """All the differences between two sets of cases."""

    added: list[Case]
    retired: list[Case]
    changed: list[Change]
    unchanged: int

    @property
    def differs(self) -> bool:
        return bool(self.added or self.retired or self.changed)

    @property
    def new_outputs(self) -> int:
        """How many cases every model needs a new output for."""
        new_tasks = [change for change in self.changed if change.effect == Effect.NEW_OUTPUT]
        return len(self.added) + len(new_tasks)


def pair_cases(old: Iterable[Case], new: Iterable[Case]) -> dict[int, Case]:
    """Map each new case's primary key to the old case that it continues, even if it has moved or has another id."""
    unpaired_old = list(old)
    unpaired_new = list(new)
    pairs: dict[int, Case] = {}

    for pairing_key in _PAIRING_KEYS:
        old_by_key: dict[Hashable, deque[Case]] = defaultdict(deque)
        for case in unpaired_old:
            old_by_key[pairing_key(case)].append(case)

        for case in unpaired_new:
            if candidates := old_by_key.get(pairing_key(case)):
                pairs[case.pk] = candidates.popleft()

        paired_old_ids = {case.pk for case in pairs.values()}
        unpaired_old = [case for case in unpaired_old if case.pk not in paired_old_ids]
        unpaired_new = [case for case in unpaired_new if case.pk not in pairs]

    return pairs


def compare(before: Sequence[Case], after: Sequence[Case]) -> Comparison:
    pairs = pair_cases(before, after)
    continued_ids = {case.pk for case in pairs.values()}

    pair_changes = (change_of(pairs[case.pk], case) for case in after if case.pk in pairs)
    changes = [change for change in pair_changes if change.details]

    return Comparison(
        added=[case for case in after if case.pk not in pairs],
        retired=[case for case in before if case.pk not in continued_ids],
        changed=changes,
        unchanged=len(pairs) - len(changes),
    )


def change_of(old: Case, new: Case) -> Change:
    """Compare two states of one case. The change has no details if they are the same."""
    told_keys = new.version.protocol.keys_told_to_judge
    is_told_otherwise = any(old.extras.get(key) != new.extras.get(key) for key in told_keys)
    has_left_hidden_split = old.hidden and not new.hidden
    if old.task != new.task:
        effect = Effect.NEW_OUTPUT
    elif is_told_otherwise or old.pictures != new.pictures or has_left_hidden_split:
        effect = Effect.JUDGED_AGAIN
    else:
        effect = Effect.KEPT

    details = [(label, before, after) for label, before, after in _side_by_side(old, new) if before != after]
    return Change(old, new, details, effect)


def _side_by_side(old: Case, new: Case) -> Iterator[tuple[str, object, object]]:
    labels = {field.key: field.label for field in new.version.protocol.fields}
    yield "Id", old.key, new.key
    yield "Language", old.language, new.language
    yield "Category", old.category.path, new.category.path
    yield "Instruction", old.instruction, new.instruction
    yield "Source", old.source_id[:12], new.source_id[:12]
    yield "Further pictures", _pictures_in_words(old), _pictures_in_words(new)
    yield "Split", "hidden" if old.hidden else "public", "hidden" if new.hidden else "public"
    for key in sorted(old.extras.keys() | new.extras.keys()):
        yield labels.get(key, key), old.extras.get(key), new.extras.get(key)


def _pictures_in_words(case: Case) -> str | None:
    return ", ".join(f"{role} {sha256[:12]}" for role, sha256 in case.pictures) or None


def near_duplicates(version: Version) -> list[list[Case]]:
    """Find the groups of cases whose sources look alike.

    One case in several languages counts once, and a video is compared by its first frame. One file with several
    instructions is no mistake, so it is listed only beside another file, or where an instruction is repeated.
    """
    from scipy.cluster.hierarchy import DisjointSet  # SciPy is slow to import, and few processes need it.

    cases = _cases_without_translations(version)
    assets = list(Asset.objects.filter(pk__in=version.cases.values("source")))
    _fill_in_perceptual_hashes(assets)

    hashes = np.array([int(asset.likeness, 16) for asset in assets], np.uint64)
    alike_assets = DisjointSet(asset.pk for asset in assets)
    for index, asset in enumerate(assets):
        distances_to_earlier = np.bitwise_count(hashes[:index] ^ hashes[index])
        for earlier_index in np.flatnonzero(distances_to_earlier <= MAX_DISTANCE):
            alike_assets.merge(asset.pk, assets[earlier_index].pk)

    groups: dict[str, list[Case]] = {}
    for case in cases:
        representative = alike_assets[case.source_id]
        groups.setdefault(representative, []).append(case)
    suspects = [_suspects_in(group) for group in groups.values()]
    return [group for group in suspects if len(group) > 1]


def _suspects_in(group: list[Case]) -> list[Case]:
    """Keep the cases that repeat a task and, if there are several files, one case for each."""
    task_counts = Counter(case.task for case in group)
    suspects = {case for case in group if task_counts[case.task] > 1}

    first_by_source = {case.source_id: case for case in reversed(group)}
    if len(first_by_source) > 1:
        suspects.update(first_by_source.values())
    return [case for case in group if case in suspects]


def _cases_without_translations(version: Version) -> list[Case]:
    """Of the cases that share a folder and an id, keep the first."""
    cases: dict[str, Case] = {}
    for case in version.all_cases():
        cases.setdefault(case.path, case)
    return list(cases.values())


def _fill_in_perceptual_hashes(assets: list[Asset]) -> None:
    import imagehash  # It imports SciPy.

    unhashed = [asset for asset in assets if not asset.likeness]
    for asset in unhashed:
        with open_preview(asset.pk, "small") as file, Image.open(file) as preview:
            preview.draft("L", (64, 64))  # decodes the JPEG at a small size, which is quicker
            asset.likeness = str(imagehash.phash(preview))
    Asset.objects.bulk_update(unhashed, ["likeness"], batch_size=200)
