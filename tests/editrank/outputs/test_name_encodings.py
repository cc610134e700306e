"""Archives whose names are in the code page of the Windows that made them."""

# ruff: noqa: RUF001

import io
import json
import os
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.cases.archive_names import is_unreadable, misreadings, read_names
from editrank.outputs.archives import open_archive, open_path
from editrank.outputs.bundles import Limits
from editrank.outputs.check import match_bundle
from editrank.outputs.report import Expected, Target
from tests.support.archives import raw_zip, tarred

#: The second byte of 乗 in GBK, of 功 in Big5, and of 能 and 表 in Shift JIS is a backslash.
#: Shift JIS writes ア and チ alike but for the case of an ASCII letter. 图片 in GBK is valid UTF-8 too.
NAMES = {
    "gbk": ["模型", "图片", "乗", "乗1", "Qwen图像"],
    "big5": ["編輯模型", "成功A", "成功"],
    "cp932": ["ア", "チ", "性能1", "表A", "能A", "表示", "ｱ表A"],
    "cp949": ["편집 모델", "모델"],
    "cp866": ["Модель", "Новая папка"],
    "cp437": ["Café", "Cafè", "Grüße", "Éditeur"],
}
PACKERS = {
    "zip": lambda files, encoding: raw_zip(files, encoding=encoding),
    "zip with backslashes": lambda files, encoding: raw_zip(
        {path.replace("/", "\\"): content for path, content in files.items()}, encoding=encoding
    ),
    "tar": lambda files, encoding: tarred(files, "w", encoding=encoding, format=tarfile.GNU_FORMAT),
}
PLAIN = Expected([Target(1, "1", "add"), Target(2, "1", "remove")])


def matched(content, expected=PLAIN):
    """Return the report, and for each model what the file of each of its cases holds."""
    with open_archive(io.BytesIO(content), "out.zip", Limits()) as bundle:
        report = match_bundle(bundle, expected, Limits())
        contents = []
        for model in report.models:
            contents.append([])
            for match in model.matched:
                with bundle.members[match.member].open() as stream:
                    contents[-1].append(stream.read().decode())
    return report, contents


@pytest.mark.parametrize("level", ["", "images/"])
@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("encoding", NAMES)
def test_models_whose_names_cannot_be_read_stay_apart_and_are_asked_for(encoding, packer, level):
    models = [*NAMES[encoding], "Plain"]
    files = {
        f"outputs/{model}/{level}{one.category}/1.png": model.encode() for model in models for one in PLAIN.targets
    }
    report, contents = matched(PACKERS[packer](files, encoding))

    placeholders = {f"Unnamed model {number}" for number in range(1, len(models))}
    assert report.ok
    assert sorted(contents) == sorted([model, model] for model in models)
    assert {model.name for model in report.models if model.needs_name} == placeholders
    assert [model.name for model in report.models if not model.needs_name] == ["Plain"]
    assert len(report.notices) == len(placeholders)


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("encoding", NAMES)
def test_categories_and_ids_that_cannot_be_read_find_their_cases(encoding, packer):
    pairs = [(category, case_id) for category in NAMES[encoding] for case_id in ["1", *NAMES[encoding]]]
    targets = [Target(number, case_id, category) for number, (category, case_id) in enumerate(pairs)]
    files = {f"Mine/{one.category}/{one.id}.JPG": str(one.case).encode() for one in targets}
    report, contents = matched(PACKERS[packer](files, encoding), Expected(targets))

    assert contents == [[str(target.case) for target in targets]]
    assert report.models[0].name == "Mine"
    assert report.notices == []


def test_a_category_that_is_valid_utf8_by_chance_is_found():
    report, _ = matched(raw_zip({"Mine/图片/1.png": b""}, encoding="gbk"), Expected([Target(1, "1", "图片")]))
    assert report.ok


def test_a_models_name_from_windows_is_asked_for_even_if_it_is_valid_utf8_by_chance():
    report, _ = matched(raw_zip({"图片/add/1.png": b""}, encoding="gbk"))
    assert report.models[0].needs_name


def test_bytes_that_spell_two_categories_answer_neither():
    assert "é".encode("cp437") == "В".encode("cp866")
    expected = Expected([Target(1, "1", "é"), Target(2, "1", "В"), Target(3, "1", "add")])
    report, _ = matched(raw_zip({"Mine/é/1.png": b"", "Mine/add/1.png": b""}, encoding="cp437"), expected)

    assert len(report.models[0].missing) == 2
    assert "belongs in a folder named" in report.models[0].problems[0].reason


def test_a_list_finds_its_files_in_folders_that_cannot_be_read():
    records = [{"id": "1", "edit_type": "add", "edit_model": name, "edit_path": f"{name}/1.png"} for name in "甲乙"]
    files = {"list.json": json.dumps(records).encode(), "甲/1.png": b"first", "乙/1.png": b"second"}
    report, contents = matched(raw_zip(files, encoding="gbk"))

    assert [model.name for model in report.models] == ["乙", "甲"]
    assert contents == [["second"], ["first"]]


def test_a_folder_that_was_unpacked_with_its_bytes_is_read_like_its_archive(tmp_path):
    for model in ("模型", "结果"):
        folder = tmp_path / os.fsdecode(model.encode("gbk")) / "add"
        folder.mkdir(parents=True)
        (folder / "1.png").touch()

    with open_path(tmp_path, Limits()) as bundle:
        report = match_bundle(bundle, PLAIN, Limits())
    assert [model.name for model in report.models] == ["Unnamed model 1", "Unnamed model 2"]


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\\"))))
def test_utf8_is_read_as_it_is(names):
    assert read_names([name.encode() for name in names]) == names


@given(st.sampled_from(sorted(NAMES)), st.data())
def test_a_known_name_is_among_its_misreadings(encoding, data):
    name = NAMES[encoding][0] + data.draw(st.text("".join(NAMES[encoding]) + "aZ_ 1"))
    reading, _ = read_names([name.encode(encoding), b"\xff"])

    assert is_unreadable(reading)
    assert reading in misreadings(name)


@given(st.binary(min_size=1, max_size=20))
def test_any_bytes_are_a_name(name):
    path = (b"m" + name.replace(b"\0", b"") + b"m/1.png").replace(b"..", b"").decode("latin-1")
    with open_archive(io.BytesIO(raw_zip({path: b""}, encoding="latin-1")), "out", Limits()) as bundle:
        assert len(bundle.members) == 1
