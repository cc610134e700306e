"""Small pictures, benchmarks and zips."""

import io
import json
import random
import zipfile
from pathlib import Path

import pytest
from PIL import Image

CASES = [("add", "0001"), ("add", "0002"), ("remove", "0003"), ("remove", "0004")]
SHARED = Path(__file__).parents[3] / "shared"


def shared(path):
    if not (SHARED / path).exists():
        pytest.skip(f"The real data set {path} is not beside this checkout.")
    return SHARED / path


def encoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def noise(seed=0, size=(48, 32)):
    return Image.frombytes("RGB", size, random.Random(seed).randbytes(size[0] * size[1] * 3))


def picture(score=3, seed=0):
    """A PNG whose first pixel tells the fake judge what to give it."""
    image = noise(seed)
    image.putpixel((0, 0), (score * 50, 0, 0))
    return encoded(image)


def poison():
    """A PNG at which the judge `waiting` kills its worker."""
    return encoded(Image.new("RGB", (48, 32), (0, 255, 0)))


def write_benchmark(folder, cases=CASES):
    (folder / "source").mkdir(parents=True, exist_ok=True)
    rows = []
    for category, key in cases:
        source = f"source/{category}-{key}.png"
        (folder / source).write_bytes(picture(seed=source))
        rows.append({"id": key, "category": category, "instruction": f"{category} thing {key}", "source": source})
    (folder / "cases.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    return folder


def outputs(model="Alpha", scores=(3, 3, 3, 3), cases=CASES):
    """Paths and contents. A score of None leaves the case out."""
    return {
        f"outputs/{model}/images/{category}/{key}.png": picture(score, seed=model + key)
        for (category, key), score in zip(cases, scores, strict=True)
        if score is not None
    }


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for path, content in files.items():
            archive.writestr(path, content)
    return file.getvalue()


def unpacked(folder, files):
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)
    return folder


def write_rated_set(folder, rater="r1", table="ratings.csv"):
    """Six cases and three models, rated as the fake judge scores them, but for naturalness."""
    cases = [("add", f"{number:04}") for number in range(6)]
    write_benchmark(folder, cases)
    rows = ["case_id,model,rater,dimension,value"]
    for model, scores in {"Good": (5, 4, 5, 4, 5, 4), "Fair": (3, 2, 3, 2, 3, 2), "Poor": (1, 0, 1, 0, 1, 0)}.items():
        unpacked(folder, outputs(model, scores, cases))
        for (_, key), score in zip(cases, scores, strict=True):
            names = ("instruction", "structure", "background", "naturalness")
            rows += [f"{key},{model},{rater},{name},{score}" for name in names]
    (folder / table).write_text("\n".join(rows))
    return folder
