"""Finding the cases of a version whose sources look alike, for a curator to review."""

from collections import Counter

import numpy as np
from PIL import Image

from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import open_preview

#: Alike pictures differ in at most this many of a perceptual hash's 64 bits. Unrelated pictures differ in about 32.
MAX_DISTANCE = 6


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
    cases = {}
    for case in reversed(version.all_cases()):  # backwards, so that an earlier case replaces a later one
        cases[case.category.folder, case.key] = case
    return list(reversed(cases.values()))


def _fill_in_perceptual_hashes(assets: list[Asset]) -> None:
    import imagehash  # It imports SciPy.

    unhashed = [asset for asset in assets if not asset.likeness]
    for asset in unhashed:
        with open_preview(asset.pk, "small") as file, Image.open(file) as preview:
            preview.draft("L", (64, 64))  # decodes the JPEG at a small size, which is quicker
            asset.likeness = str(imagehash.phash(preview))
    Asset.objects.bulk_update(unhashed, ["likeness"], batch_size=200)
