"""Masks in an import and in the admin's form for a case."""

from PIL import Image

from benchmarks.models import Case
from benchmarks.services.assets import open_original
from tests.support.curator import LIST
from tests.support.files import encoded, noise
from tests.support.flows import as_file, imported
from tests.support.masks import CLEAR, RUNS, SIZE, painted, write_masked

WHITE = painted("L", 255, 0)


def stored_mask(case):
    with open_original(dict(case.pictures)["mask"]) as file:
        return file.read()


def test_an_import_stores_every_mask_in_one_form_and_says_how_it_read_them(command, site, db, tmp_path):
    masks = {
        "white": WHITE.convert("RGB"),
        "ones": painted("L", 1, 0),
        "brush": painted("RGBA", "white", CLEAR),
        "runs": RUNS,
        "text": " ".join(map(str, RUNS)),
        "blank": Image.new("L", SIZE),
    }
    folder = write_masked(tmp_path / "bench", **masks)
    _, printed, _ = command("import_benchmark", folder)
    assert "line 3: brush.png has paint and transparent pixels, and the paint is taken as the area" in printed
    assert "of its source. The same holds for 1 more: cases.jsonl, line 5: 'mask'." in printed
    assert "line 6: blank.png is empty" in printed

    stored = {case.key: stored_mask(case) for case in Case.objects.exclude(key="blank")}
    assert stored.pop("white") == (folder / "white.png").read_bytes()
    assert set(stored.values()) == {encoded(WHITE)}


def test_an_import_refuses_all_unusable_masks_together(command, site, db, tmp_path):
    masks = {"tall": WHITE.resize((64, 96)), "coco": {"size": [64, 96], "counts": "PP3"}, "outline": [[8, 8, 40, 8]]}
    status, _, error = command("import_benchmark", write_masked(tmp_path / "bench", **masks))
    assert status == 1
    assert "line 1: tall.png has 64 x 96 pixels, and its source has 96 x 64" in error
    assert "line 2: 'mask' is in COCO's run-length encoding" in error
    assert "line 3: 'mask' holds no run lengths" in error


def test_the_form_of_a_case_reads_a_mask_against_its_source(curator, tmp_path):
    draft = curator.start(imported(write_masked(tmp_path / "bench", one=WHITE.convert("RGB"))).version.benchmark)

    def edit(**pictures):
        files = {key: as_file(encoded(picture), "new.png") for key, picture in pictures.items()}
        return curator.edit(draft.cases.get(), **files).text

    refusal = edit(new_mask=WHITE.resize((64, 64)), new_target=WHITE)
    assert "Nothing was saved." in refusal
    assert "Choose the files again for: Mask, Target." in refusal
    assert refusal.index(">Mask</label>") < refusal.index("new.png has 64 x 64 pixels, and its source has 96 x 64")
    assert "mask has 96 x 64 pixels, and its source has 64 x 64" in edit(source=noise(size=(64, 64)))

    edit(new_mask=painted("RGBA", "red", CLEAR))
    assert (
        "The mask new.png has paint and transparent pixels, and the paint is taken as the area"
        in curator.get(LIST).text
    )
    assert stored_mask(draft.cases.get()) == encoded(WHITE)
