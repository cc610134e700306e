"""The shipped head with the real encoders, on photographs that it was not trained on."""

import json
from dataclasses import replace

import pytest
from PIL import Image, ImageDraw, ImageEnhance, ImageFont, ImageOps
from skimage import data

from editrank import judges
from editrank.agreement import probes
from editrank.agreement.sets import Item, bytes_medium
from editrank.judges import card
from editrank.judges.base import Options
from editrank.judges.lite import SHIPPED
from editrank.media.inputs import Medium
from tests.support.files import encoded, noise
from tests.support.requests import PROTOCOL, quiet


@pytest.mark.parametrize("name", ["lite", "smolvlm"])
def test_a_shipped_card_is_for_the_shipped_judge(name, tmp_path):
    kind = judges.built_in_judges()[name]
    fingerprint = judges.fingerprint(name, kind.make(Options({}, tmp_path)), PROTOCOL)
    assert json.loads(kind.card.read_text())["fingerprint"] == fingerprint


@pytest.mark.parametrize("file", sorted(SHIPPED.glob("card-*.json")), ids=lambda file: file.stem)
def test_an_earlier_releases_lite_keeps_its_card(file):
    released = json.loads(file.read_text())
    assert card.shipped_entries(judges.built_in_judges()["lite"], released["fingerprint"]) == released["entries"]


def test_the_head_is_under_2_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 2_000_000


@pytest.fixture(scope="module")
def judge(tmp_path_factory):
    return judges.built_in_judges()["lite"].make(Options({}, tmp_path_factory.mktemp("judges"))).load(quiet)


@pytest.fixture(scope="module")
def scores(judge):
    return lambda *items: [one.scores for one in judge.judge([item.requests(PROTOCOL)[0] for item in items])]


def item(instruction, source, output):
    return Item(instruction, bytes_medium(encoded(source)), bytes_medium(encoded(output)))


@pytest.fixture(scope="module")
def cat_added():
    """A lawn, and the same lawn with a cat's face blended in."""
    lawn = Image.merge("RGB", [Image.fromarray(data.grass()).point(lambda v, k=k: v * k) for k in (0.5, 0.9, 0.3)])
    edited, mask = lawn.copy(), Image.radial_gradient("L").point(lambda v: min(255, max(0, (170 - v) * 8)))
    edited.paste(Image.fromarray(data.cat()).crop((80, 0, 380, 300)).resize((256, 256)), (128, 128), mask)
    return lawn, edited


@pytest.mark.weights
def test_it_reads_the_instruction(scores, cat_added):
    asked, unasked = scores(item("Add a cat.", *cat_added), item("Remove the grass.", *cat_added))
    removed, not_removed = scores(item("Remove the cat.", *cat_added[::-1]), item("Add a bicycle.", *cat_added[::-1]))
    assert asked[probes.INSTRUCTION] > unasked[probes.INSTRUCTION]
    assert removed[probes.INSTRUCTION] > not_removed[probes.INSTRUCTION]


@pytest.mark.weights
def test_it_reads_chinese_and_later_sentences(scores, cat_added):
    texts = ["添加一只猫。", "添加一辆自行车。", "This is a lawn. Add a cat.", "This is a lawn. Add a bicycle."]
    marks = [found[probes.INSTRUCTION] for found in scores(*(item(text, *cat_added) for text in texts))]
    assert marks[0] > marks[1] + 1
    assert marks[2] > marks[3] + 1


@pytest.mark.weights
def test_half_of_an_instruction_earns_less_than_all_of_it(scores, cat_added):
    whole, half = scores(item("Add a cat.", *cat_added), item("Add a cat. Then add a bicycle.", *cat_added))
    assert whole[probes.INSTRUCTION] > half[probes.INSTRUCTION] + 0.5


@pytest.mark.weights
def test_a_source_on_disk_is_not_decoded_again_and_gives_the_same_scores(judge, cat_added):
    edit = item("Add a tabby cat.", cat_added[0].rotate(1), cat_added[1].rotate(1))
    unreadable = replace(edit, source=Medium(edit.source.sha256, pytest.fail))

    first = judge.judge([edit.requests(PROTOCOL)[0]])
    judge.extractor._sources.kept.clear()
    judge.extractor._phrases.kept.clear()
    assert judge.judge([unreadable.requests(PROTOCOL)[0]]) == first


@pytest.mark.weights
@pytest.mark.parametrize("probe", [one.key for one in probes.PROBES])
def test_a_real_removal_passes_the_probes(removal_probed, probe):
    assert [row for row in removal_probed if row["probe"] == probe and not row["passed"]] == []


@pytest.fixture(scope="module")
def removal_probed(scores, cat_added):
    good = item("Remove the cat.", *cat_added[::-1])
    items = {"good": good, **probes.probe_items(good, item("", noise(), Image.fromarray(data.rocket())))}
    return probes.probe_report([dict(zip(items, scores(*items.values()), strict=True))], PROTOCOL)


@pytest.mark.weights
def test_a_score_does_not_depend_on_its_batch_or_on_a_stamp_in_the_corner(scores, cat_added):
    source, output = cat_added
    stamped = output.copy()
    ImageDraw.Draw(stamped).rectangle((472, 504, 512, 512), "magenta")
    plain = item("Add a cat.", source, output)
    assert scores(plain) * 2 == scores(item("Other", output, source), plain, item("Add a cat.", source, stamped))[1:]


@pytest.mark.weights
def test_odd_pictures_and_texts_get_scores_on_the_scale(scores):
    black = Image.new("RGB", (64, 64))
    odd = [
        item(".", black, black),
        item("Blue", noise(), Image.new("RGB", (9, 9), "blue")),
        item("猫 <eos>" * 900, noise(size=(1, 1)), noise(size=(3000, 2))),
    ]
    assert all(0 <= value <= 5 for found in scores(*odd) for value in found.values())


def written(picture, word, height=0.1):
    picture = picture.copy()
    place = (picture.width / 2, picture.height * height)
    ImageDraw.Draw(picture).text(place, word, "white", ImageFont.load_default(48), "mm", stroke_width=1)
    return picture


#: An instruction, the edit that it asks for, and a wrong one that is close to it.
EXACT_EDITS = [
    ("Could you mirror this image?", ImageOps.mirror, ImageOps.flip),
    (
        "Rotate the picture by ninety degrees to the left",
        lambda picture: picture.rotate(90, expand=True),
        lambda picture: picture.rotate(-90, expand=True),
    ),
    (
        "Crop to the upper left quarter",
        lambda picture: picture.crop((0, 0, 256, 256)),
        lambda picture: picture.crop((256, 256, 512, 512)),
    ),
    (
        "Make it less bright",
        lambda picture: ImageEnhance.Brightness(picture).enhance(0.6),
        lambda picture: ImageEnhance.Brightness(picture).enhance(1.5),
    ),
    (
        "Add a 20px red border",
        lambda picture: ImageOps.expand(picture, 20, "red"),
        lambda picture: ImageOps.expand(picture, 20, "blue"),
    ),
    (
        "Write the word HARBOUR at the top",
        lambda picture: written(picture, "HARBOUR"),
        lambda picture: written(picture, "MUSEUM"),
    ),
]


@pytest.mark.weights
@pytest.mark.parametrize(("instruction", "right", "wrong"), EXACT_EDITS, ids=[edit[0] for edit in EXACT_EDITS])
def test_an_exact_edit_scores_well_only_where_it_is_asked_for(scores, instruction, right, wrong):
    source = Image.fromarray(data.camera()).convert("RGB")
    found = scores(
        item(instruction, source, right(source)),
        item(instruction, source, wrong(source)),
        item(instruction, source, source),
        item("Add a bicycle.", source, right(source)),
    )
    asked, near_miss, unchanged, unasked = (one[probes.INSTRUCTION] for one in found)
    assert asked > 4
    assert near_miss < 3
    assert unchanged < 1
    assert unasked < 1
