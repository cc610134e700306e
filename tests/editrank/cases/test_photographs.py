"""A plain folder of photographs as a benchmark."""

import random
import unicodedata

import pytest
from PIL import Image

from editrank import load_benchmark
from editrank.cases.photographs import LONGEST_SIDE
from editrank.cases.records import MAX_NAME, is_file_name
from editrank.errors import RefusalError
from editrank.text import fold_name

NIGHT = "Make it night"
RAIN = "Add rain, and wet streets."


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path / "data"))
    save(tmp_path / "My photos" / "IMG_1.JPG")
    return tmp_path / "My photos"


def save(path, size=(24, 16), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, "teal").save(path, **options)


def test_every_photograph_gets_each_instruction(folder):
    save(folder / "trip" / unicodedata.normalize("NFD", "Café 2.png"))

    benchmark = load_benchmark(folder, instructions=[NIGHT, RAIN])

    assert [(case.name, case.instruction) for case in benchmark] == [
        ("make_it_night/IMG_1", NIGHT),
        ("make_it_night/trip_Café 2", NIGHT),
        ("add_rain_and_wet_streets/IMG_1", RAIN),
        ("add_rain_and_wet_streets/trip_Café 2", RAIN),
    ]
    assert [benchmark.category_name(key) for key in benchmark.categories] == [NIGHT, RAIN]


def test_any_names_and_instructions_give_distinct_file_names(folder):
    chance = random.Random(0)
    for _ in range(60):
        stem = "".join(chance.choices("aA_ -é写\\\n", k=chance.choice([1, 2, 80])))
        save(folder / f"{stem}{chance.choice(['.png', '.JPG'])}")
    instructions = ["?", "!", "a b", "A-b", "夜" * 200, "夜" * 201, "../up"]

    benchmark = load_benchmark(folder, instructions=instructions)

    assert len({fold_name(case.name) for case in benchmark}) == len(list(folder.iterdir())) * len(instructions)
    for name in {part for case in benchmark for part in (case.category, case.id)}:
        assert is_file_name(name)
        assert len(name) <= MAX_NAME
        assert len(f"{name}.png".encode()) <= 255


def test_a_large_photograph_is_turned_upright_and_scaled_down(folder, caplog):
    exif = Image.Exif()
    exif[0x0112] = 6
    save(folder / "IMG_1.JPG", (2 * LONGEST_SIDE, 64), exif=exif)

    first = load_benchmark(folder, instructions=NIGHT)
    again = load_benchmark(folder, instructions=NIGHT)

    assert first[0].image.size == (32, LONGEST_SIDE)
    assert again.find_digest() == first.find_digest()
    assert "scaled down" in caplog.text
    assert [path.name for path in folder.iterdir()] == ["IMG_1.JPG"]


def test_strays_are_named_and_outputs_are_left_out(folder, caplog):
    for name in ("Thumbs.db", "IMG_1.MOV", "prices.csv", "._IMG_1.JPG"):
        (folder / name).write_bytes(b"\0")
    (folder / "more").symlink_to(folder.parent)
    save(folder / "out/outputs/model/images/make_it_night/IMG_1.png")
    (folder / "out/outputs/model/run.json").write_text("{}")

    assert len(load_benchmark(folder, instructions=NIGHT)) == 1
    assert "are not used: more, IMG_1.MOV, Thumbs.db, prices.csv." in caplog.text


def test_all_damaged_photographs_are_named_at_once(folder):
    (folder / "empty.png").touch()
    (folder / "cut.jpg").write_bytes((folder / "IMG_1.JPG").read_bytes()[:-20])

    with pytest.raises(RefusalError, match=r"(?s)cut\.jpg is cut short.*empty\.png is empty"):
        load_benchmark(folder, instructions=NIGHT)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_text_file_gives_a_photograph_its_own_instruction(folder, encoding):
    save(folder / "trip" / "2.png")
    (folder / "IMG_1.txt").write_text("Close the café\r\n", encoding)
    (folder / "trip" / "2.png.TXT").write_text(NIGHT, encoding)

    cases = [(case.name, case.instruction) for case in load_benchmark(folder)]

    assert cases == [("all/IMG_1", "Close the café"), ("trip/trip_2", NIGHT)]


def test_a_photograph_without_its_text_file_is_refused(folder):
    save(folder / "2.png")
    (folder / "IMG_1.txt").write_text(NIGHT)

    with pytest.raises(RefusalError, match=r"2\.png has no instruction. Write it in 2\.txt"):
        load_benchmark(folder)


def test_the_captions_of_a_data_set_are_not_taken_for_instructions(folder):
    (folder / "IMG_1.txt").write_text("A teal wall")
    (folder / "metadata.csv").write_text("image,prompt\nIMG_1.JPG,Make it night\n")

    with pytest.raises(RefusalError, match=r"(?s)metadata\.csv.*If these are plain photographs"):
        load_benchmark(folder)


@pytest.mark.parametrize(
    ("instructions", "message"),
    [([], r'instructions=\["Make it night"\].*IMG_1\.txt'), ([" "], "is empty"), ([NIGHT, NIGHT], "given twice")],
)
def test_missing_or_faulty_instructions_are_explained(folder, instructions, message):
    with pytest.raises(RefusalError, match=message):
        load_benchmark(folder, instructions=instructions)


def test_a_table_of_cases_takes_no_instructions(folder):
    (folder / "cases.csv").write_text("source,instruction\nIMG_1.JPG,Add rain\n")

    with pytest.raises(RefusalError, match="only for a folder of photographs"):
        load_benchmark(folder, instructions=NIGHT)
