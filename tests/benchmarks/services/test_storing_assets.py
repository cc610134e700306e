import io
from functools import partial

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks import storage
from benchmarks.models import Asset
from benchmarks.services import assets
from benchmarks.services.assets import store_assets
from editrank.errors import RefusalError
from editrank.media import sandbox
from editrank.media.decode import decode
from editrank.media.facts import Kind
from tests.support.files import encoded, noise
from tests.support.flows import stored_files

pytestmark = pytest.mark.usefixtures("site")


def pictures(count):
    return [encoded(noise(seed, (16 + seed, 16))) for seed in range(count)]


def store(contents):
    return list(store_assets(Kind.IMAGE, [partial(io.BytesIO, content) for content in contents]))


def count_queries(contents):
    with CaptureQueriesContext(connection) as queries:
        store(contents)
    return len(queries)


def test_every_file_of_several_batches_is_stored_with_its_own_facts_and_previews():
    contents = pictures(70)

    hashes = store(contents)

    rows = assets.stored_assets().in_bulk()
    assert [(rows[sha256].width, rows[sha256].suffix) for sha256 in hashes] == [(16 + n, "png") for n in range(70)]
    for sha256, content in zip(hashes, contents, strict=True):
        assert b"".join(assets.original_chunks(sha256)) == content
        with assets.open_preview(sha256, "small") as preview:
            assert decode(preview).width == rows[sha256].width


def test_a_full_batch_takes_no_more_queries_than_one_file():
    first, *others = pictures(1 + assets.BATCH_FILES)

    assert count_queries(others) == count_queries([first])


def test_a_bad_file_gets_its_reason_in_its_place_and_the_others_are_stored():
    def missing():
        raise RefusalError("There is no such file.")

    first, second = (partial(io.BytesIO, content) for content in pictures(2))

    results = list(store_assets(Kind.IMAGE, [first, io.BytesIO, missing, second, first]))

    assert [str(error) for error in results[1:3]] == ["is empty", "There is no such file."]
    assert results[0] == results[4]
    assert set(assets.stored_assets().values_list("pk", flat=True)) == {results[0], results[3]}


def test_stored_files_are_not_written_again(monkeypatch):
    hashes = store(pictures(3))
    monkeypatch.setattr(storage, "save", lambda *file: 1 / 0)

    assert store(pictures(3)) == hashes


def test_a_failed_write_leaves_no_asset_that_passes_for_whole(monkeypatch):
    real_save = storage.save
    with monkeypatch.context() as patch:
        patch.setattr(storage, "save", lambda name, file: 1 / 0 if "small" in name else real_save(name, file))
        with pytest.raises(ZeroDivisionError):
            store(pictures(3))
    assert Asset.objects.count() == 3
    assert assets.stored_assets().count() == 0

    store(pictures(3))
    assert assets.stored_assets().count() == 3
    assert len(stored_files()) == 9


def test_an_asset_that_is_marked_for_deletion_is_stored_anew():
    [sha256] = store(pictures(1))
    Asset.objects.update(wanted_at=None)
    storage.delete(assets.file_names(sha256, Kind.IMAGE)[0])

    store(pictures(1))

    assert stored_files() == set(assets.file_names(sha256, Kind.IMAGE))
    assert assets.stored_assets().count() == 1


def test_the_results_end_with_a_file_that_stalls_the_decoder(monkeypatch):
    monkeypatch.setitem(sandbox.DECODE_SECONDS, Kind.IMAGE, 0)
    large = [encoded(noise(seed, (1500, 1500)), compress_level=0) for seed in range(3)]

    [result] = store(large)

    assert isinstance(result, sandbox.DecoderStoppedError)
