"""A model whose proposals and verdicts a test can foresee, and files for it."""

import csv
import json
import random

from PIL import Image

from editrank.pipeline.model import Model
from tests.support.endpoint import completion, prompt_of
from tests.support.files import encoded, unpacked


def photo(seed, size=(96, 72)):
    """Smooth, so that resizing and compression leave it much the same."""
    return Image.frombytes("RGB", (6, 6), random.Random(seed).randbytes(108)).resize(size, Image.Resampling.BICUBIC)


def photos(folder, count):
    return unpacked(folder, {f"{number:03}.jpg": encoded(photo(number), "JPEG") for number in range(count)})


def answers_to(keys, prompt):
    """An instruction with "nothing" is found unchanged, and one with "garble" gets a reply that lacks its verdict."""
    if "is_changed" not in keys:
        return {key: f"请做{key[::-1]}" if "Translate" in prompt else f"Do {key}." for key in keys}
    if "garble" in prompt:
        return {"recaption": "Keep this."}

    is_changed = "told: nothing" not in prompt
    return {"source_caption": "A.", "output_caption": "B.", "is_changed": is_changed, "recaption": "Repaint it."}


def reply(body):
    """The answer of an `Endpoint`."""
    return reply_as("judge-1", body)


def reply_as(model, body):
    keys = body["response_format"]["json_schema"]["schema"]["required"]
    return completion(f"```json\n{json.dumps(answers_to(keys, prompt_of(body)))}\n```", model)


class Scripted:
    """Counts its forms. `meddle` may give another answer, or raise."""

    def __init__(self, batch_size=1):
        self.asked = 0
        self.meddle = lambda form: None
        self.model = Model("scripted", "identity", self._fill, batch_size)

    def _fill(self, forms):
        answers = []
        for form in forms:
            usual = answers_to([blank.key for blank in form.blanks], form.json_prompt())
            answers.append(self.meddle(form) or usual)
            self.asked += 1
        return answers


def write_triplets(folder, instructions):
    """A table with a real edit for each instruction."""
    files = {}
    rows = [["id", "source", "output", "instruction"]]
    for number, instruction in enumerate(instructions):
        files |= {f"{number}.png": encoded(photo(number)), f"{number}-edit.png": encoded(photo(f"edit {number}"))}
        rows.append([f"{number:04}", f"{number}.png", f"{number}-edit.png", instruction])

    unpacked(folder, files)
    with (folder / "triplets.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
    return folder / "triplets.csv"


def rows_in(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
