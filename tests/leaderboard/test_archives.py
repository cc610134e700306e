import io
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.errors import RefusalError
from benchmarks.media.decode import UnreadableError
from leaderboard.intake.bundles import open_path, open_zip
from leaderboard.intake.check import check_bundle
from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.limits import Limits
from tests.support.files import CASES, outputs, picture, unpacked, zipped

TARGETS = [Target(number, key, category) for number, (category, key) in enumerate(CASES)]
FIRST = "outputs/Alpha/images/add/0001.png"
CLEAN = zipped(outputs())


def check(data, **limits):
    return check_bundle(open_zip(io.BytesIO(data), "x.zip", Limits(**limits)), Expected(TARGETS), Limits(**limits))


def hashes(report):
    return {model.name: [one.sha256 for one in model.matched] for model in report.models}


def patched(data, offset, value):
    """Changes a byte of the first member's record in the table of contents."""
    data = bytearray(data)
    data[data.index(b"PK\x01\x02") + offset] = value
    return bytes(data)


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
        (patched(CLEAN, 10, 9), {}, "packed with deflate64"),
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
    assert (len(model.matched), model.missing) == (3, [])
    assert [(one.path, one.target) for one in model.problems] == [(FIRST, TARGETS[0])]
    assert "cut short" in model.problems[0].reason


def test_a_member_that_fails_its_checksum_is_a_problem():
    data = bytearray(zipped(outputs(), zipfile.ZIP_STORED))
    data[500] ^= 1
    [problem] = check(bytes(data)).models[0].problems
    assert (problem.path, problem.reason) == (FIRST, "is damaged inside the zip")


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


TINY = zipped({"a/1.png": b"one" * 9, "a/é.png": b"two"})


@settings(max_examples=600)
@given(st.lists(st.tuples(st.integers(0, len(TINY) - 1), st.integers(0, 255)), min_size=1, max_size=4))
def test_any_damage_to_a_zip_ends_in_its_content_or_a_plain_message(changes):
    data = bytearray(TINY)
    for place, value in changes:
        data[place] = value
    try:
        for member in open_zip(io.BytesIO(data), "x.zip", Limits()).members:
            with member.open() as stream:
                assert stream.read(1000) in (b"one" * 9, b"two")
    except (RefusalError, UnreadableError):
        pass
