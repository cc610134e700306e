"""A table gives the same cases, notices and refusals from the command, the library and the admin."""

import json
from types import SimpleNamespace

import pytest
from django.urls import reverse

import editrank
from benchmarks.models import Benchmark, Case
from benchmarks.services import drafts
from editrank.errors import RefusalError
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from leaderboard.models import CaseImport
from tests.support.files import picture, unpacked
from tests.support.flows import as_file, drain
from tests.support.tables import labels, parquet, workbook

PICTURES = {"room.png": picture(seed=1), "lamp.png": picture(seed=2)}
HEADER = ["id", "instruction", "source", "references"]
SPLITS = b"id,source,instruction,split\n1,room.png,Add.,train\n3,lamp.png,Paint.,test\n"
LATIN = "instruction,source\nCafé.,room.png".encode("cp1252")
TWO_PICTURES = [{"edit": "Add it.", "visual_input": "lamp.png", "image_file": "room.png", "edited_file": "lamp.png"}]


def stored_cases():
    return [(f"{case.category.key}/{case.key}", case.instruction, len(case.pictures)) for case in Case.objects.all()]


ON_A_SITE = pytest.mark.django_db(transaction=True)


@pytest.fixture(params=[pytest.param("command", marks=ON_A_SITE), "library", pytest.param("admin", marks=ON_A_SITE)])
def way(request, tmp_path, caplog):
    """`way.read` gives the cases, each with its number of further pictures, and what the user was told."""
    if request.param != "library":
        request.getfixturevalue("fake")

    def by_command(files, columns=None, **options):
        flags = [f"--column={ours}={theirs}" for ours, theirs in (columns or {}).items()]
        flags += [f"--{name}={value}" for name, value in options.items()]
        _, out, err = request.getfixturevalue("command")("import_benchmark", unpacked(tmp_path / "set", files), *flags)
        return stored_cases(), out + err

    def by_library(files, **options):
        try:
            benchmark = editrank.load_benchmark(unpacked(tmp_path / "set", files), **options)
        except RefusalError as error:
            return [], str(error)
        return [(case.name, case.instruction, len(case.details.pictures)) for case in benchmark], caplog.text

    def by_admin(files, columns=None, **options):
        benchmark = Benchmark.objects.create(slug="set", name="Set")
        drafts.empty_draft(benchmark, get_protocol(DEFAULT_PROTOCOL))
        pairs = ", ".join(f"{ours}={theirs}" for ours, theirs in (columns or {}).items())
        curator = request.getfixturevalue("curator")
        fields = {"file": as_file(files, "set.zip"), "columns": pairs, **options}
        address = curator.post(reverse("admin:import-zip", args=[benchmark.pk]), fields).url
        drain()
        message = CaseImport.objects.get().message
        curator.post(address)
        return stored_cases(), message

    read = {"command": by_command, "library": by_library, "admin": by_admin}[request.param]
    return SimpleNamespace(name=request.param, read=lambda files, **options: read(PICTURES | files, **options))


def test_turns_from_zero_and_written_lists_are_whole(way):
    table = "id,source,turn_0,turn_1,turns\n1,room.png,A.,B.,\n2,room.png,,,\"['C.', 'D.']\"\n"
    cases, _ = way.read({"cases.csv": table.encode()})
    assert cases == [("all/1", "Turn 1: A.\nTurn 2: B.", 0), ("all/2", "Turn 1: C.\nTurn 2: D.", 0)]


def test_class_labels_name_the_categories(way):
    rows = [{"instruction": "Cut.", "source": "room.png", "category": 1}]
    cases, _ = way.read({"cases.parquet": parquet(rows, category=labels("add", "remove"))})
    assert cases == [("remove/1", "Cut.", 0)]


def test_a_split_and_an_encoding_are_used(way):
    cases, _ = way.read({"cases.csv": SPLITS.replace(b"Paint", b"Caf\xe9")}, split="test", encoding="windows-1252")
    assert cases == [("all/3", "Café.", 0)]


@pytest.mark.parametrize("table_name", ["{}.json", "cases.json"])
def test_a_table_in_each_folder_gives_a_category(way, table_name):
    files = {}
    for category in ("Colour", "Counting"):
        files[f"{category}/{table_name.format(category)}"] = b'{"1": {"image": "1.png", "wording": "Edit."}}'
        files[f"{category}/input/1.png"] = picture(seed=category)
    cases, _ = way.read(files, columns={"instruction": "wording", "source": "input/{image}"})
    assert cases == [("Colour/1", "Edit.", 0), ("Counting/1", "Edit.", 0)]


def test_a_benchmark_json_above_the_table_is_used(way):
    files = {"benchmark.json": b'{"split": "test"}', "data/cases.csv": SPLITS, "data/lamp.png": picture()}
    cases, told = way.read(files)
    assert cases == [("all/3", "Paint.", 0)]
    assert "The split 'test' has 1 of" in told


def test_sheets_and_merged_cells_are_read(way):
    add = [HEADER, [1, "Left.", "room.png", "lamp.png"], [2, "Right.", "room.png"]]
    sheets = {"add": add, "cut": [HEADER, [3, "Cut.", "lamp.png"]], "notes": [["To do"]]}
    cases, told = way.read({"cases.xlsx": workbook(sheets, merged=["D2:D3"])})
    assert cases == [("add/1", "Left.", 1), ("add/2", "Right.", 1), ("cut/3", "Cut.", 0)]
    assert "the sheet 'notes' was left out" in told


def test_an_error_cell_is_refused_with_its_row(way):
    cases, told = way.read({"cases.xlsx": workbook({"a": [HEADER, [1, "Add.", "room.png"], [2, "#N/A", "room.png"]]})})
    assert cases == []
    assert "cases.xlsx, row 3: 'instruction' holds the spreadsheet's error #N/A" in told


def test_an_unknown_encoding_is_asked_for_in_the_callers_words(way):
    advice = {
        "command": "--encoding windows-1252",
        "library": 'load_benchmark(..., encoding="windows-1252")',
        "admin": '"windows-1252" in the field Encoding',
    }
    cases, told = way.read({"cases.csv": LATIN})
    assert cases == []
    assert "cases.csv, line 2: this is not utf-8 text" in told
    assert advice[way.name] in told


def test_no_source_is_chosen_from_two_that_fit_equally(way):
    advice = {
        "command": "Try: --column source=COLUMN --column target=edited_file --column instruction=edit",
        "library": 'Try: load_benchmark(..., columns={"source": "COLUMN", "target": "edited_file"',
        "admin": 'Try: "source=COLUMN, target=edited_file, instruction=edit" in the field Columns',
    }
    _, told = way.read({"edits.json": json.dumps(TWO_PICTURES).encode()})
    assert "Its columns of pictures are: visual_input, image_file, edited_file." in told
    assert advice[way.name] in told


@ON_A_SITE
@pytest.mark.parametrize("way", ["admin"], indirect=True)
def test_the_admin_takes_an_encoding_without_a_second_upload(way, curator):
    way.read({"cases.csv": LATIN})
    address = reverse("admin:import", args=[CaseImport.objects.get().pk])
    assert 'name="encoding"' in curator.get(address).text
    assert "no text encoding" in curator.post(address, {"retry": "", "encoding": "klingon"}, follow=True).text

    curator.post(address, {"retry": "", "encoding": "windows-1252"})
    drain()
    curator.post(address)
    assert stored_cases() == [("all/1", "Café.", 0)]


@ON_A_SITE
@pytest.mark.parametrize("way", ["command"], indirect=True)
def test_a_description_that_does_not_replace_the_stored_one_is_named(way):
    way.read({"cases.csv": SPLITS, "benchmark.json": b'{"licence": "MIT"}'})
    _, told = way.read({"cases.csv": SPLITS, "benchmark.json": b'{"licence": "CC0"}'})
    assert "The benchmark keeps its present licence." in told
