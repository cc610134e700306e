"""However an archive was made, it gives what the clean one gives."""

import io
import tarfile
import unicodedata
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from editrank.cases.archive_names import misreadings
from editrank.errors import RefusalError
from editrank.outputs.archives import open_archive
from editrank.outputs.bundles import Limits, Span, SpanReader
from editrank.outputs.check import FIRST_TAIL, match_bundle, preflight
from editrank.outputs.report import Expected, Target
from tests.support.archives import match_paths, raw_zip, tarred
from tests.support.files import zipped

TARGETS = [Target(1, "0007", "Light_Source"), Target(2, "0010", "Light_Source"), Target(3, "0007", "Shape-Size")]
EXPECTED = Expected(TARGETS)
CLUTTER = ["__MACOSX/{top}._0007.png", "{top}.DS_Store", "{folder}Thumbs.db", "{folder}._0007.png", "{top}log.txt"]
CLUTTER += ["{folder}.ipynb_checkpoints/0007-checkpoint.png", "{folder}0007_SRCIMG.png"]
PACKERS = {
    "zip": zipped,
    "no flag": raw_zip,
    "macOS": lambda files: raw_zip({unicodedata.normalize("NFD", path): data for path, data in files.items()}),
    "GBK": lambda files: raw_zip(files, encoding="gbk"),
    "Zip64": lambda files: raw_zip(files, zip64=True),
    "Explorer": lambda files: raw_zip(files, deflate64=True, zip64=True),
    "tar.gz": tarred,
    "GBK tar": lambda files: tarred(files, "w", encoding="gbk", format=tarfile.GNU_FORMAT),
}


@st.composite
def archives(draw):
    """In GBK, the second byte of 乗 is a backslash."""
    models = draw(
        st.lists(
            st.sampled_from(["Alpha", "模型乗 v2", "图像编辑模型乗", "FLUX.1 [dev]", "模型é"]),
            min_size=1,
            max_size=3,
            unique=True,
        )
    )
    top = draw(st.sampled_from(["", "./", "outputs/", "run 3/final/outputs/", "/home/me/Outputs/"]))
    files = {}
    for model in models:
        level = draw(st.sampled_from(["", "images/"]))
        for target in TARGETS:
            spell = draw(st.sampled_from([str, str.lower, str.upper]))
            category = spell(target.category.replace("-", "_").replace("_", draw(st.sampled_from("_- "))))
            folder, stem = f"{top}{model}/{level}{category}/", draw(st.sampled_from([target.id, str(int(target.id))]))
            ending = draw(st.sampled_from([".png", ".PNG", ".JPG", ".jpeg", ".webp", ".png.png"]))
            files[folder + stem + ending] = f"{model} {target.case}".encode() * 30
            files |= {
                one.format(top=top, folder=folder): b"x" for one in draw(st.sets(st.sampled_from(CLUTTER), max_size=2))
            }
    slash = draw(st.sampled_from("/\\"))
    return models, {path.replace("/", slash): files[path] for path in draw(st.permutations(sorted(files)))}


@pytest.mark.parametrize("packer", PACKERS)
@settings(max_examples=40)
@given(archives())
def test_every_file_reaches_its_case(packer, archive):
    models, files = archive
    with open_archive(io.BytesIO(PACKERS[packer](files)), "any.bin", Limits()) as bundle:
        report = match_bundle(bundle, EXPECTED, Limits())
        assert report.ok

        found = []
        for model in report.models:
            name = next((name for name in models if model.unreadable_folder in misreadings(name)), model.name)
            found.append(name)
            assert model.needs_name == ("GBK" in packer and not name.isascii())
            for match in model.matched:
                with bundle.members[match.member].open() as stream:
                    assert stream.read(9999) == f"{name} {match.target.case}".encode() * 30
        assert sorted(found) == sorted(models)


@given(st.lists(st.binary(max_size=9), max_size=5), st.integers(0, 50), st.integers(0, 50))
def test_pieces_read_as_the_whole(pieces, start, count):
    reader = io.BufferedReader(
        SpanReader([Span(len(one), lambda one=one: io.BytesIO(b"." + one), 1) for one in pieces])
    )
    reader.seek(start)
    assert reader.read(count) == b"".join(pieces)[start : start + count]


NUMBERED = Expected([Target(number, f"{number:04}", "ab"[number // 4]) for number in range(1, 8)])


def numbered(shift=0, numbers=range(1, 8)):
    return [f"M/{'ab'[number // 4]}/{number + shift}.png" for number in numbers]


@pytest.mark.parametrize(("shift", "word"), [(-1, "lower"), (1, "higher")])
def test_numbers_that_are_off_by_one_get_a_hint_although_most_match(shift, word):
    report = match_paths(numbered(shift), NUMBERED, "x")
    assert len(report.models[0].matched) == 5
    assert f"one {word}" in report.hints[0]


@given(st.sets(st.integers(1, 7), min_size=1))
def test_outputs_that_are_only_missing_get_none(numbers):
    assert match_paths(numbered(numbers=numbers), NUMBERED, "x").hints == []


def test_a_stray_beside_a_whole_set_gets_none():
    assert match_paths([*numbered(), "M/b/8.png"], NUMBERED, "x").hints == []


def test_a_flat_folder_is_taken_where_names_are_unique_and_misnamed_categories_are_not():
    [model] = match_paths([f"outputs/M/images/{number}.png" for number in range(1, 8)], NUMBERED, "x").models
    assert model.name == "M"
    assert model.lacking == 0
    assert (
        match_paths([path.replace("/a/", "/x/").replace("/b/", "/y/") for path in numbered()], NUMBERED, "x").models
        == []
    )
    assert match_paths(["M/7.png", "M/10.png"], EXPECTED, "x").models == []


def test_a_case_of_another_language_is_named_as_that():
    both = replace(EXPECTED, targets=[*TARGETS, Target(4, "0099", "Shape-Size", language="cn")])
    assert (
        "in Chinese; put it in a folder named cn" in match_paths(["M/Shape-Size/99.png"], both, "x").problems[0].reason
    )


def ends(data, tail=FIRST_TAIL):
    return preflight("x.zip", len(data), data[:512], data[-tail:], NUMBERED, Limits())


def test_the_ends_of_a_zip_tell_what_the_whole_would():
    padding = {f"logs/{number:0200}.txt": b"" for number in range(900)}
    data = raw_zip(dict.fromkeys(numbered()[1:], bytes(10**5)) | padding | {"config.json": b"{}"})
    assert FIRST_TAIL < (needed := ends(data).tail_needed) < len(data) / 4
    assert [target.case for target in ends(data, needed).report.models[0].missing] == [1]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"7z\xbc\xaf" + bytes(10**6), "7z archive"),
        (raw_zip({"a.png": bytes(10**6)})[:-999], "cut short"),
        (raw_zip({"x/1.png": bytes(10**6)}), "belongs in a folder named a"),
    ],
    ids=range(3),
)
def test_the_ends_are_enough_to_refuse(data, message):
    with pytest.raises(RefusalError, match=message):
        ends(data)


@pytest.mark.parametrize(
    "data", [tarred({"x/1.png": b""}), raw_zip({"list.json": b"[]", "x/1.png": bytes(10**6)})], ids=range(2)
)
def test_the_ends_refuse_nothing_that_the_middle_could_save(data):
    assert ends(data).report is None


@pytest.mark.parametrize(("encoding", "warnings"), [("utf-8", 0), ("cp866", 1)])
def test_only_a_name_that_cannot_be_read_is_asked_for(encoding, warnings):
    content = raw_zip({"Модель/Light_Source/0007.png": b""}, encoding=encoding)
    with open_archive(io.BytesIO(content), "out.zip", Limits()) as bundle:
        assert len(match_bundle(bundle, EXPECTED, Limits()).notices) == warnings
