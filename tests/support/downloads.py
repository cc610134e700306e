"""A few made-up cases of each known benchmark in its authors' format, and outputs where their scripts put them."""

import json

import pyarrow
import pyarrow.ipc
import pyarrow.parquet

from tests.support.clips import numbered, video
from tests.support.files import picture, unpacked


def cell(seed):
    return {"bytes": picture(seed=seed), "path": None}


def parquet(path, rows, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(rows), path, **options)


def arrow(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    table = pyarrow.Table.from_pylist(rows)
    with pyarrow.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


UNIC = [
    ("a" * 32, "Attribute Editing", "Shape-Size Alteration", None),
    ("b" * 32, "Reasoning Editing", "Relation Change", ["The cup is left of the jug.", "The jug has not moved."]),
    ("c" * 32, "Reasoning Editing", "Implicit Change Edits", ["The ice has melted."]),
]


def unicbench_rows(cases=UNIC):
    return [
        {"key": key, "task": task, "subtask": subtask, "en": f"Edit {key[0]}.", "cn": f"编辑{key[0]}。"}
        | {"image_path": f"images/{key}.png", "resolution": [48, 32], "reasoning_points": points}
        for key, task, subtask, points in cases
    ]


def unicbench(folder, cases=UNIC):
    rows = [row | {"image": cell(row["key"])} for row in unicbench_rows(cases)]
    parquet(folder / "data/train-00000-of-00001.parquet", rows)
    return folder


def unicbench_outputs(model="Alpha", languages=("en",), score=4, cases=UNIC):
    return {
        f"{model}/{subtask.replace(' ', '_')}/{language}/{key}.png": picture(score, model + key + language)
        for key, _, subtask, _ in cases
        for language in languages
    }


GEDIT = [("1" * 32, "subject-add", True), ("2" * 32, "subject-add", False), ("3" * 32, "ps_human", True)]


def gedit(folder, cases=GEDIT):
    rows = [
        {"key": key, "task_type": task, "instruction": f"Edit {key[0]} ({language}).", "instruction_language": language}
        | {"input_image": cell("small"), "input_image_raw": cell(key), "Intersection_exist": both}
        for key, task, both in cases
        for language in ("en", "cn")
    ]
    arrow(folder / "data-00000-of-00001.arrow", rows)
    return unpacked(folder, {"state.json": b"{}", "dataset_info.json": b'{"features": {"key": {}}}'})


def gedit_outputs(model="Alpha", scores=(4, 2, 1), cases=GEDIT):
    return {
        f"{model}/fullset/{task}/en/{key}{companion}.png": picture(score, model + key + companion)
        for (key, task, _), score in zip(cases, scores, strict=True)
        for companion in ("", "_SRCIMG")
    }


INEDIT = [
    {"index": "dynamic_process_1", "category": "dynamic_process", "instruction": "Fold it.", "checklist": "1. A fold."},
    {"index": "state_transition_2", "category": "state_transition", "instruction": "Build it."},
    {"index": "process_plausibility_1", "category": "process_plausibility"}
    | {"instruction_A": "From the left.", "instruction_B": "From the top."},
]


def ineditbench(folder, cases=INEDIT):
    rows = [row | {"image": f"{row['category']}/{row['index']}.png"} for row in cases]
    files = {
        f"{row['category']}/{row['index']}_{side}.png": picture(score, row["index"])
        for row in cases
        for side, score in (("start", 1), ("end", 5))
    }
    return unpacked(folder, files | {"data.json": json.dumps(rows).encode()})


def ineditbench_outputs(model="Alpha", scores=(5, 3, 2), cases=INEDIT):
    return {
        f"outputs/{model}/images/{row['category']}/{row['index']}{slot}.png": picture(
            score, model + row["index"] + slot
        )
        for row, score in zip(cases, scores, strict=True)
        for slot in (("_A", "_B") if "instruction_A" in row else ("",))
    }


UNIEDIT = [
    {"id": "0000", "path": "./UniEditBench/images/add/animal/001.png", "edit_type": "add"},
    {"id": "0001", "path": "./UniEditBench/images/remove/animal/001.png", "edit_type": "remove"},
    {"id": "0000", "path": "./UniEditBench/videos/add/001.mp4", "edit_type": "add"},
]


def _medium(path, seed):
    return video(numbered(8 + len(seed) % 2)) if path.endswith(".mp4") else picture(4, seed + path)


def _records():
    return [
        row | {"source_prompt": "A.", "target_prompt": "B.", "edited_prompt": f"Do {row['id']}."} for row in UNIEDIT
    ]


def unieditbench(folder):
    files = {row["path"].removeprefix("./UniEditBench/"): _medium(row["path"], "") for row in UNIEDIT}
    return unpacked(folder, files | {"metadata.json": json.dumps(_records()).encode()})


def unieditbench_outputs(model="Alpha"):
    """The list claims other instructions than the benchmark's, and has another machine's paths."""
    paths = [row["path"].replace("./UniEditBench", "results") for row in UNIEDIT]
    rows = [
        row | {"edit_model": model, "edit_path": f"/home/me/{path}", "edited_prompt": "Do nothing."}
        for row, path in zip(_records(), paths, strict=True)
    ]
    return {path: _medium(path, "x") for path in paths} | {"list.json": json.dumps(rows).encode()}
