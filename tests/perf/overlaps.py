"""How well copies of outputs are told from honest ones: `python -m tests.perf.overlaps FOLDER`.

FOLDER is the PICABench sample, with `outputs/` and `model-labelled.csv`. The limits in `editrank/media/outlines.py`
were chosen on its first, third, fifth... case. The rates are for the other cases, and the entries' shares are for all.
"""

import csv
import io
import json
import sys
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import numpy as np
from PIL import Image

from editrank.media.outlines import compare_outlines, outline
from editrank.media.previews import PREVIEW_SIZES
from editrank.media.similarity import sketch
from tests.support.files import encoded


def saved(image, kind, **options):
    return Image.open(io.BytesIO(encoded(image, kind, **options))).convert("RGB")


def resized(image, factor):
    return image.resize((round(image.width * factor), round(image.height * factor)))


COPIES = {
    "exact": lambda image: image,
    "JPEG 90": lambda image: saved(image, "JPEG", quality=90),
    "JPEG 60": lambda image: saved(image, "JPEG", quality=60),
    "JPEG 30": lambda image: saved(image, "JPEG", quality=30),
    "WebP 50": lambda image: saved(image, "WEBP", quality=50),
    "half size, JPEG 75": lambda image: saved(resized(image, 0.5), "JPEG", quality=75),
    "1.5 times the size": lambda image: resized(image, 1.5),
    "2% cropped": lambda image: image.crop((image.width // 50, image.height // 50, image.width, image.height)),
}


def outline_on_a_site(image):
    preview = image.copy()
    preview.thumbnail((PREVIEW_SIZES["small"],) * 2, Image.Resampling.LANCZOS)
    return outline(sketch([saved(preview, "JPEG", quality=88, subsampling="4:4:4")]))


def best_of_the_middle(folder):
    """By case, the model whose output is best among those ranked 5 to 10."""
    ratings = defaultdict(lambda: defaultdict(list))
    with (folder / "model-labelled.csv").open() as file:
        for row in csv.DictReader(file):
            ratings[row["model"]][row["case_id"]].append(float(row["value"]))

    ranked = sorted(ratings, key=lambda model: -mean(map(mean, ratings[model].values())))
    by_case = defaultdict(dict)
    for model in ranked[4:10]:
        for case, values in ratings[model].items():
            by_case[case][model] = mean(values)
    return {case: max(scores, key=scores.get) for case, scores in by_case.items()}


def main(folder):
    picks = best_of_the_middle(folder)
    edited, matched, held_out = Counter(), Counter(), Counter()

    for number, line in enumerate((folder / "cases.jsonl").read_text().splitlines()):
        case = json.loads(line)
        paths = sorted(folder.glob(f"outputs/*/images/*/{case['id']}.*"))
        real = {path.parents[2].name: Image.open(path).convert("RGB") for path in paths}
        if picks.get(case["id"]) not in real:
            continue

        copies = {name: copy(real[picks[case["id"]]]) for name, copy in COPIES.items()}
        source = outline_on_a_site(Image.open(folder / case["source"]).convert("RGB"))
        likeness = compare_outlines([outline_on_a_site(image) for image in (real | copies).values()], [source])
        np.fill_diagonal(likeness.same, False)

        for name, is_edited, same in zip(real | copies, likeness.edited.tolist(), likeness.same, strict=True):
            is_matched = int(same[: len(real)].any())
            edited[name] += is_edited
            matched[name] += is_matched
            if number % 2:
                group = name if name in copies else "real editors"
                held_out.update({(group, "all"): 1, (group, "edited"): int(is_edited), (group, "matched"): is_matched})

    print("Outputs of the held-out cases that match a real editor's:")
    for group in ["real editors", *COPIES]:
        matched, edited, total = (held_out[group, kind] for kind in ("matched", "edited", "all"))
        print(f"  {group}: {matched} of {edited} edited, of {total}")
    print("Each entry's edited outputs that match any other real editor's:")
    for name in edited:
        print(f"  {name}: {matched[name]} of {edited[name]}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
