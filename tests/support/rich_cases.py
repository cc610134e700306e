"""A small benchmark with turns, references, a mask and a target, under a protocol of its own."""

import json

from PIL import Image

from tests.support.files import encoded, picture, unpacked

SMALLEST = """\
name: Product photos
scale: {low: 1, high: 5}
following: instruction        # the dimension that the strict score uses
dimensions:
  - {key: instruction, label: Instruction, asks: Was the edit made as asked?}
  - {key: logo, label: Logo intact, asks: Is the product's logo unchanged?}
"""
TURNS = {"id": "1", "category": "memory", "source": "1.png", "turns": ["Add a hat.", "Make it red."]}
TRY_ON = {
    "id": "2",
    "category": "tryon",
    "source": "2.png",
    "references": ["coat.png"],
    "mask": "mask.png",
    "target": "target.png",
    "instruction": "Dress the person in the coat of the second picture.",
}


def left_half_white(size=(48, 32)):
    mask = Image.new("L", size)
    mask.paste(255, (0, 0, size[0] // 2, size[1]))
    return mask


def write_rich(folder, rows=(TURNS, TRY_ON), protocol=SMALLEST):
    files = {name: picture(seed=name) for name in ("1.png", "2.png", "coat.png", "target.png")}
    files["mask.png"] = encoded(left_half_white())
    files["cases.jsonl"] = "".join(json.dumps(row) + "\n" for row in rows).encode()
    if protocol:
        files["protocol.yaml"] = protocol.encode()
    return unpacked(folder, files)


def rich_outputs(model="Alpha"):
    scores = {"memory/1_turn1": 2, "memory/1_turn2": 5, "tryon/2": 4}
    return {f"outputs/{model}/images/{name}.png": picture(score, name) for name, score in scores.items()}
