import contextlib
import gzip
import io
import tarfile
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from editrank.errors import RefusalError
from editrank.media.sandbox import DECODE_SECONDS
from editrank.outputs.archives import open_archive, open_path
from editrank.outputs.bundles import Limits
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Expected, Target
from tests.support.archives import raw_zip, tarred
from tests.support.files import CASES, encoded, outputs, picture, unpacked, zipped

TARGETS = [Target(number, key, category) for number, (category, key) in enumerate(CASES)]
FIRST = "outputs/Alpha/images/add/0001.png"
CLEAN = zipped(outputs())


def check(data, **limits):
    with open_archive(io.BytesIO(data), "x.zip", Limits(**limits)) as bundle:
        return check_bundle(bundle, Expected(TARGETS), Limits(**limits))


def hashes(report):
    return {model.name: [one.sha256 for one in model.matched] for model in report.models}


def patched(data, offset, value):
    """Changes a byte of the first member's record in the table of contents."""
    data = bytearray(data)
    data[data.index(b"PK\x01\x02") + offset] = value
    return bytes(data)


def special(kind):
    info = tarfile.TarInfo(FIRST)
    info.type, info.linkname = kind, "elsewhere"
    return info


def link():
    info = zipfile.ZipInfo(FIRST)
    info.external_attr = 0o120777 << 16
    return zipped({info: b"elsewhere"})


@pytest.mark.parametrize(
    ("data", "limits", "message"),
    [
        (b"some notes", {}, "is not a zip archive"),
        (b"", {}, "is an empty file"),
        (zipped({}), {}, "is empty"),
        (zipped({"outputs/": b""}), {}, "is empty"),
        (CLEAN[:5000], {}, "cut short"),
        (b"7z\xbc\xaf\x27\x1c....", {}, "7z archive"),
        (patched(CLEAN, 8, 1), {}, "password"),
        (b"Rar!\x1a\x07\x01\0", {}, "RAR archive.*python -m zipfile"),
        (patched(CLEAN, 10, 98), {}, "packed with ppmd"),
        (zipped({"inner.zip": CLEAN}), {}, "archives inside an upload are not opened"),
        (zipped({"a" * 1001: b""}), {}, "1,000 characters"),
        (tarred({"../up.png": b""}), {}, "points outside"),
        *(
            (tarred({special(kind): b""}), {}, "is a link")
            for kind in (tarfile.SYMTYPE, tarfile.LNKTYPE, tarfile.FIFOTYPE)
        ),
        (tarred({"a" * 10**6: b""}), {}, "header that is larger"),
        (tarred({FIRST: bytes(10**7)}), {"expansion_free_bytes": 1000}, "20 times its size"),
        (tarred(outputs()), {"members": 3}, "limit of 3 files"),
        (tarred(outputs())[:-9], {}, "cut short"),
        (tarred(outputs(), "w")[: 512 + 5120], {}, "cut short"),
        (gzip.compress(b"notes"), {}, "tar or gzip"),
        (zipped({"../up.png": b""}), {}, "points outside"),
        (link(), {}, "is a link"),
        (zipped({"a/b.png": picture()}), {}, "No file in x.zip matches"),
        (zipped({FIRST: b"text"}), {}, "No output in x.zip can be used"),
        (CLEAN, {"archive_bytes": 1000}, "larger than the limit"),
        (CLEAN, {"members": 3}, "limit of 3 files"),
        (zipped({f"{number:0200}": b"" for number in range(9000)}), {"members": 3}, "limit of 3 files"),
        (zipped({FIRST: bytes(10**6)}), {"expansion_free_bytes": 1000}, "20 times its size"),
        (zipped(outputs("A") | outputs("B")), {"models": 1}, "holds 2 models"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(data, limits, message):
    with pytest.raises(RefusalError, match=message) as refusal:
        check(data, **limits)
    assert "x.zip" in str(refusal.value)


def test_a_truncated_picture_is_a_problem_and_the_rest_match():
    [model] = check(zipped(outputs() | {FIRST: picture()[:900]})).models
    assert len(model.matched) == 3
    assert model.missing == []
    assert [(one.path, one.target) for one in model.problems] == [(FIRST, TARGETS[0])]
    assert "cut short" in model.problems[0].reason


def test_a_member_that_fails_its_checksum_is_a_problem():
    data = bytearray(zipped(outputs(), zipfile.ZIP_STORED))
    data[500] ^= 1
    [problem] = check(bytes(data)).models[0].problems
    assert problem.path == FIRST
    assert problem.reason == "is damaged inside the zip"


def test_backslashes_give_the_same_result():
    windows = {path.replace("/", "\\"): content for path, content in outputs().items()}
    assert hashes(check(zipped(windows))) == hashes(check(CLEAN))


def test_a_decomposed_utf8_name_without_its_flag_is_read():
    data = zipped({"CafeXX/images/add/0001.png": picture()}).replace(b"CafeXX", "Cafe\u0301".encode())
    assert check(data).models[0].name == "Café"


@pytest.mark.parametrize("inside", ["", "outputs", "outputs/Alpha", "outputs/Alpha/images"])
def test_a_folder_gives_the_same_result_from_any_level(tmp_path, inside):
    with open_path(unpacked(tmp_path, outputs()) / inside, Limits()) as bundle:
        assert hashes(check_bundle(bundle, Expected(TARGETS), Limits())) == hashes(check(CLEAN))


def test_files_that_keep_stalling_the_decoder_refuse_the_whole_archive(monkeypatch):
    monkeypatch.setitem(DECODE_SECONDS, "image", 0)
    slow = encoded(Image.new("RGB", (3000, 3000)))
    with pytest.raises(RefusalError, match="has 2 files that stall"):
        check(zipped(dict.fromkeys(outputs(), slow)), decoder_kills=2)


SMALL = {"a/1.png": b"one" * 9, "a/é.png": b"two"}


@pytest.mark.parametrize(
    "tiny", [zipped(SMALL), raw_zip(SMALL, deflate64=True), tarred(SMALL)], ids=["zip", "64", "tar"]
)
@settings(max_examples=400)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_to_an_archive_ends_in_its_content_or_a_plain_message(tiny, changes):
    data = bytearray(tiny)
    for place, value in changes:
        data[place % len(data)] = value
    with contextlib.suppress(RefusalError), open_archive(io.BytesIO(data), "x.zip", Limits()) as bundle:
        for member in bundle.members:
            with member.open() as stream:
                assert stream.read(1000) in SMALL.values()
