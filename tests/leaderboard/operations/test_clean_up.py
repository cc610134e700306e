import errno
import io
from datetime import timedelta

import pytest
from django.core.files import File
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset
from benchmarks.services import assets
from editrank.media.facts import Kind
from leaderboard.operations import upkeep
from tests.support.files import outputs, picture
from tests.support.flows import checked, stored_files


def store(data):
    return assets.store_asset(Kind.IMAGE, io.BytesIO(data), "The file")


def age():
    Asset.objects.exclude(wanted_at=None).update(wanted_at=timezone.now() - 2 * assets.GRACE)


def test_a_piece_that_no_upload_names_goes_after_a_day(ada, board, monkeypatch):
    checked(ada, board, outputs())
    before = stored_files()
    storage.save("uploads/stray", io.BytesIO(b"x"))
    upkeep.delete_unused_files()
    assert stored_files() == before | {"uploads/stray"}
    monkeypatch.setattr(upkeep, "STRAY_AFTER", timedelta(seconds=-5))
    upkeep.delete_unused_files()
    assert stored_files() == before


@pytest.fixture
def cut_off(site, monkeypatch):
    """An asset whose second file was never written."""
    real = storage.save
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):  # noqa: PT012
        patch.setattr(storage, "save", lambda name, file: real(name, file) if "assets" in name else 1 / 0)
        store(picture())
    assert len(stored_files()) == 1
    assert assets.protect_stored([Asset.objects.get().pk], Kind.IMAGE) == set()
    age()


def test_the_files_of_an_asset_that_was_cut_off_go(cut_off):
    upkeep.delete_unused_files()
    assert stored_files() == set()
    assert Asset.objects.count() == 0


@pytest.mark.parametrize("marked", [False, True])
def test_a_clean_up_between_any_two_writes_takes_nothing_of_an_upload(cut_off, monkeypatch, marked):
    if marked:
        Asset.objects.update(wanted_at=None)
    real = storage.save
    monkeypatch.setattr(storage, "save", lambda *file: (real(*file), upkeep.delete_unused_files()))
    asset = store(picture())
    assert stored_files() == set(assets.file_names(asset.pk, asset.kind))
    assert assets.protect_stored([asset.pk], Kind.IMAGE) == {asset.pk}


def test_a_write_that_breaks_off_leaves_the_old_file(site):
    class Breaking(io.BytesIO):
        def read(self, *size):
            if self.tell():
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().read(1)

    storage.save("assets/one", io.BytesIO(b"old"))
    with pytest.raises(storage.NotWrittenError):
        storage.save("assets/one", File(Breaking(b"new")))
    assert storage.open_file("assets/one").read() == b"old"
    assert stored_files() == {"assets/one"}
