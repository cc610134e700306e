import base64

import httpx2
import numpy as np
import pytest
import torch
from PIL import Image

import editrank
from tests.support.files import encoded, noise
from tests.support.judge_server import served
from tests.support.masks import AREA, CLEAR, EDITED, PHOTO, REST_KEPT, RUNS, SIZE, painted, turned, write_masked

HOLED = PHOTO.convert("RGBA")
HOLED.putalpha(painted("L", 0, 255))
#: The area is edited, and so is one pixel outside it. A mask that is too large would give this the top score.
SPILT = EDITED.copy()
SPILT.putpixel((90, 60), (0, 255, 0))
FORMS = {
    "bytes": encoded(HOLED),
    "hole": HOLED,
    "brush": painted("RGBA", "white", CLEAR),
    "ones": painted("L", 1, 0),
    "mode_i": painted("I", 1, 0),
    "bool": AREA,
    "int64": AREA.astype(int),
    "uint16": AREA.astype(np.uint16) * 1000,
    "float": AREA * 1.0,
    "float_255": AREA * 255.0,
    "probabilities": AREA * 0.9 + 0.05,
    "rgba_array": np.asarray(HOLED),
    "bool_tensor": torch.tensor(AREA)[None],
    "bfloat16_tensor": torch.tensor(AREA).bfloat16(),
    "runs": RUNS,
}


@pytest.fixture
def metrics(tmp_path):
    (tmp_path / "rest.yaml").write_text(REST_KEPT.replace("metric: psnr", "metric: l1, range: [0.001, 0]"))
    return editrank.load_judge("metrics", tmp_path / "rest.yaml")


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_a_mask_gives_the_same_score(metrics, form):
    right = metrics.score(PHOTO, SPILT, "Do.", mask=painted("L", 255, 0)).overall
    assert 0 < right < 10
    assert metrics.score(PHOTO, SPILT, "Do.", mask=FORMS[form]).overall == right


def test_evaluate_and_a_served_judge_read_a_mask_as_score_does(metrics, tmp_path):
    folder = write_masked(tmp_path / "bench", hole=HOLED, ones=FORMS["ones"], brush=FORMS["brush"], runs=RUNS)
    right = metrics.score(PHOTO, SPILT, "Do.", mask=folder / "hole.png").overall
    assert editrank.evaluate(lambda image, instruction: SPILT, folder, metrics).overall == pytest.approx(right)

    def as_text(picture):
        return base64.b64encode(encoded(picture)).decode()

    edit = {"source": as_text(PHOTO), "output": as_text(SPILT), "instruction": "Do."}
    with served(metrics) as url:
        items = [edit | {"mask": mask} for mask in (as_text(HOLED), RUNS)]
        answer = httpx2.post(f"{url}/score", json={"items": items}).json()
        empty_file = httpx2.post(f"{url}/score", json={"items": [edit | {"mask": ""}]}).json()
        assert editrank.load_judge(url).score(PHOTO, SPILT, "Do.", mask=AREA).overall == right

    assert [score["overall"] for score in answer["scores"]] == [right, right]
    assert answer["notices"][0].startswith("The mask of item 1 is read as pairs")
    assert empty_file["detail"] == "The mask of item 0 is empty."


@pytest.mark.parametrize(
    ("source", "mask", "message"),
    [
        (PHOTO, AREA.T, "The mask has 64 x 96 pixels, and its source has 96 x 64"),
        (turned(PHOTO), AREA.T, "once its EXIF rotation is applied"),
        (PHOTO, AREA * 20.0 - 10, "The mask holds values from -10 to 10"),
        (PHOTO, np.arange(96 * 64).reshape(64, 96) // 2048, "label map"),
        (PHOTO, {"size": [64, 96], "counts": b"PP3"}, "COCO"),
        (b"text", AREA, "The source is not a PNG"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_a_mask_that_cannot_be_read_is_named(metrics, source, mask, message):
    with pytest.raises(editrank.InputError, match=message):
        metrics.score(source, EDITED, "Do.", mask=mask)


def test_an_empty_mask_is_named_once(metrics, caplog):
    for _ in range(2):
        metrics.score(PHOTO, EDITED, "Do.", mask=Image.new("L", SIZE))
    assert caplog.messages == ["The mask is empty, so it lets nothing change."]


def test_loading_a_benchmark_names_an_empty_mask_and_refuses_one_of_another_shape(tmp_path, caplog):
    editrank.load_benchmark(write_masked(tmp_path / "empty", blank=Image.new("L", SIZE)))
    assert "cases.jsonl, line 1: blank.png is empty" in caplog.text

    with pytest.raises(editrank.RefusalError, match=r"line 1: tall\.png has 64 x 96 pixels"):
        editrank.load_benchmark(write_masked(tmp_path / "tall", tall=Image.new("L", (64, 96))))


def test_an_input_that_cannot_change_the_score_is_named(judge, metrics, caplog):
    judge.score(PHOTO, EDITED, "Do.", mask=AREA, category="add")
    metrics.score(PHOTO, EDITED, "Do.", mask=AREA, references=[noise()])
    assert caplog.messages == [
        "fake scores without the mask under the protocol unieditbench-image.",
        "fake scores without the category under the protocol unieditbench-image.",
        f"metrics scores without the reference under the protocol {metrics.protocol.key}.",
    ]
