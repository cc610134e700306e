import pytest
from PIL import Image, ImageDraw
from skimage import data

from editrank.errors import RefusalError
from tests.support import downloads
from tests.support.files import encoded, noise, outputs, write_benchmark
from tests.support.flows import checked, imported, judged

PATHS = list(outputs())


def flags(upload):
    return {match.target.id: match.flag for model in upload.report.models for match in model.flagged}


def test_a_source_that_was_only_saved_again_is_flagged_and_a_small_edit_is_not(ada, fake, tmp_path):
    photo, folder = Image.fromarray(data.astronaut()), write_benchmark(tmp_path / "photos")
    for source in folder.glob("source/*"):
        photo.save(source)
    dotted = photo.copy()
    ImageDraw.Draw(dotted).circle((400, 60), 4, "red")
    pictures = [encoded(photo, "JPEG"), encoded(photo.resize((1024, 768))), encoded(dotted), encoded(noise())]
    found = flags(checked(ada, imported(folder), dict(zip(PATHS, pictures, strict=True))))
    assert found == dict.fromkeys(["0001", "0002"], "is a copy of its source")


def test_one_picture_for_two_cases_is_flagged_in_any_format(ada, board):
    files = outputs() | {PATHS[0]: encoded(noise(5)), PATHS[3]: encoded(noise(5), "BMP")}
    assert flags(checked(ada, board, files)) == {
        "0001": "is the same as the output for remove/0004",
        "0004": "is the same as the output for add/0001",
    }


@pytest.mark.parametrize(("private", "whose"), [(False, "Alpha"), (True, "another entry")])
def test_a_copy_of_another_entrys_output_is_flagged_and_names_it_only_if_it_is_public(
    client, ada, bob, board, private, whose
):
    judged(ada, board, outputs() | {PATHS[0]: encoded(noise(5))}, private=private)
    assert not judged(ada, board, outputs(), private=private).submission.outputs.exclude(warning="").exists()

    files = outputs("Beta") | {PATHS[0].replace("Alpha", "Beta"): encoded(noise(5), "TIFF")}
    assert flags(checked(bob, board, files)) == {"0001": f"is the same as an earlier output of {whose}"}
    assert f"earlier output of {whose}" in client.get(judged(bob, board, files).get_absolute_url()).text


def test_outputs_for_another_benchmark_are_named_as_that(ada, board, tmp_path):
    imported(downloads.gedit(tmp_path / "gedit"))
    with pytest.raises(RefusalError, match="look like outputs for gedit in English: 3 of the 3"):
        checked(ada, board, downloads.gedit_outputs())
