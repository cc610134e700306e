import pytest

from benchmarks.models import Asset, Benchmark
from benchmarks.services.imports import import_cases
from editrank.cases.folder import read_dataset
from editrank.errors import RefusalError
from editrank.media.sandbox import Sandbox
from editrank.protocols.fields import clean_task
from tests.support.files import CASES, shared, write_benchmark
from tests.support.requests import PROTOCOL


def load(folder, slug="toy"):
    return import_cases(read_dataset(folder).records, slug=slug, name=slug)


def test_an_import_is_frozen_and_has_a_live_board(version):
    assert version.number == 1
    assert version.cases.count() == 4
    assert version.categories.count() == 2
    assert version.frozen_at is not None
    assert version.boards.get().state == "live"


def test_the_same_cases_in_another_order_make_no_new_version(version, tmp_path):
    again = load(write_benchmark(tmp_path / "again", CASES[::-1]))
    assert again.version == version
    assert again.created is False
    assert version.benchmark.versions.count() == 1


def test_a_category_in_another_letter_case_is_the_same_category(fake, tmp_path):
    cases = [("add", "1"), ("Add", "2"), ("\uff41\uff44\uff44", "3")]
    [category] = load(write_benchmark(tmp_path / "typed", cases)).version.categories.all()
    assert category.key == "add"
    assert category.cases.count() == 3
    with pytest.raises(RefusalError, match="line 2: the id '1' is used twice"):
        load(write_benchmark(tmp_path / "twice", [("add", "1"), ("ADD", "1")]))


def test_changed_cases_make_a_new_version_and_leave_the_old(version, tmp_path):
    second = load(write_benchmark(tmp_path / "more", [*CASES, ("add", "0005")])).version
    assert second.number == 2
    assert second.cases.count() == 5
    assert version.cases.count() == 4
    assert Asset.objects.count() == 5
    assert second.boards.get() != version.boards.get()


@pytest.mark.parametrize(("damage", "cause"), [(b"text", "is not a PNG"), (None, "cannot be read")])
def test_one_bad_source_makes_no_benchmark_and_a_second_try_goes_on(fake, monkeypatch, tmp_path, damage, cause):
    source = write_benchmark(tmp_path / "bad") / "source/remove-0004.png"
    source.write_bytes(damage) if damage else source.unlink()
    with pytest.raises(RefusalError, match=f"cases.jsonl, line 4: source/remove-0004.png {cause}"):
        load(tmp_path / "bad")
    assert Benchmark.objects.count() == 0

    decoded, real = [], Sandbox.decode_file
    monkeypatch.setattr(Sandbox, "decode_file", lambda *given, **more: decoded.append(1) or real(*given, **more))
    assert load(write_benchmark(tmp_path / "bad")).version.cases.count() == 4
    assert len(decoded) == 1


def test_picabench_imports(fake):
    version = load(shared("data/picabench")).version
    assert version.cases.count() == 58
    assert version.categories.count() == 8
    assert version.cases.first().key == "0019"


def test_a_null_character_in_an_extra_column_is_refused_and_its_spelling_is_not():
    assert clean_task(PROTOCOL, "Do.", {"note": ["\\u0000"]})[1] == {"note": ["\\u0000"]}
    with pytest.raises(RefusalError, match="'note' holds a character"):
        clean_task(PROTOCOL, "Do.", {"note": ["\\\0"]})
