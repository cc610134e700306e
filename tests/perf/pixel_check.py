"""How many copies and edits the pixel check of `verify` rejects: `python -m tests.perf.pixel_check FOLDER`.

FOLDER is a benchmark folder with JPEG sources in `source/`, and real edits in `outputs/`.
"""

import sys
from collections import Counter
from pathlib import Path

from PIL import Image

from editrank.pipeline.pixel_check import pixel_fault
from tests.support.subtle_edits import COPIES, EDITS, scaled


def main(folder):
    sources = {path.stem: Image.open(path).convert("RGB") for path in folder.glob("source/*.jpg")}

    rejected = Counter()
    for source in sources.values():
        # Resizing moves the file's own JPEG blocks off the grid. A second compression would barely change them.
        picture = scaled(source, 0.8)
        for name, make_pair in (COPIES | EDITS).items():
            rejected[name] += bool(pixel_fault(*make_pair(picture)))
    for name, count in rejected.items():
        print(f"{name}: {count} of {len(sources)} rejected")

    outputs = list(folder.glob("outputs/*/images/*/*"))
    faults = [pixel_fault(sources[path.stem], Image.open(path).convert("RGB")) for path in outputs]
    print(f"real edits: {sum(map(bool, faults))} of {len(outputs)} rejected")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
