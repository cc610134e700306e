"""Cases whose sources look alike."""

import numpy as np
from PIL import Image

from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import open_preview

#: Of a perceptual hash's 64 bits. Unrelated pictures differ in about 32.
MAX_DISTANCE = 6


def near_duplicates(version: Version) -> list[list[Case]]:
    """Groups of cases. One case in several languages counts once, and a video by its first frame."""
    import imagehash  # with SciPy, which would otherwise weigh on every process
    from scipy.cluster.hierarchy import DisjointSet

    cases = list({case.place[1:]: case for case in reversed(version.all_cases())}.values())[::-1]
    assets = list(Asset.objects.filter(pk__in=version.cases.values("source")))
    if unhashed := [asset for asset in assets if not asset.likeness]:
        for asset in unhashed:
            with open_preview(asset.pk, "small") as file, Image.open(file) as preview:
                preview.draft("L", (64, 64))
                asset.likeness = str(imagehash.phash(preview))
        Asset.objects.bulk_update(unhashed, ["likeness"], batch_size=200)
    hashes = np.array([int(asset.likeness, 16) for asset in assets], np.uint64)
    alike = DisjointSet(asset.pk for asset in assets)
    for index, asset in enumerate(assets):
        for other in np.flatnonzero(np.bitwise_count(hashes[:index] ^ hashes[index]) <= MAX_DISTANCE):
            alike.merge(asset.pk, assets[other].pk)
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(alike[case.source_id], []).append(case)
    return [group for group in groups.values() if len(group) > 1]
