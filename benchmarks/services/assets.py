"""Content-addressed storage of pictures and videos."""

from collections.abc import Iterable, Iterator
from dataclasses import asdict
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from benchmarks import storage
from benchmarks.media.decode import decode
from benchmarks.media.facts import HEAD_BYTES, Kind, suffix_of
from benchmarks.media.previews import CLIP, PREVIEW_SIZES, preview_name, preview_path
from benchmarks.media.sandbox import Sandbox
from benchmarks.media.similarity import key_frames, sketch
from benchmarks.media.video import Clip
from benchmarks.models import Asset

#: Whoever stores an asset has this long to refer to it. It outlasts an import that waits for its curator.
GRACE = timedelta(days=8)


def store_asset(sandbox: Sandbox, stream: IO[bytes]) -> Asset:
    """The row comes before the files, so that a clean-up knows of every file, and spares those on their way."""
    sha256, length = sandbox.spool(stream)
    if protect_from_clean_up(sha256) and (asset := Asset.objects.get(pk=sha256)).kind == sandbox.kind:
        return asset
    facts, row = sandbox.decode(sha256, length, previews=True), Asset.objects.filter(pk=sha256)
    while not row.exclude(wanted_at=None).update(wanted_at=timezone.now()):
        row.filter(wanted_at=None).update(wanted_at=timezone.now(), whole=False)  # waits for a clean-up under way
        Asset.objects.get_or_create(sha256=sha256, defaults=asdict(facts) | {"whole": False})
    _save(_name(sha256), sandbox.original)
    for size in _sizes(sandbox.kind):
        _save(_preview_name(sha256, size), preview_path(sandbox.folder, size))
    with sandbox.original.open("rb") as file:
        row.update(whole=True, suffix=suffix_of(file.read(HEAD_BYTES)))
    return row.get()


def protect_from_clean_up(sha256: str) -> bool:
    """Whether it is stored. If so, no clean-up takes it for a while."""
    return bool(stored_assets().filter(pk=sha256).update(wanted_at=timezone.now()))


def stored_assets() -> QuerySet[Asset]:
    return Asset.objects.filter(whole=True).exclude(wanted_at=None)


def file_names(sha256: str, kind: Kind) -> list[str]:
    return [_name(sha256), *(_preview_name(sha256, size) for size in _sizes(kind))]


def ping_storage() -> None:
    """Raises StorageError if the storage does not answer."""
    storage.exists(_name("none"))


def check_storage() -> None:
    """Raises StorageError if the storage does not answer, or has none of a few files that it should have."""
    names = [_name(sha256) for sha256 in stored_assets().order_by("pk").values_list("pk", flat=True)[:3]]
    if not names:
        ping_storage()
    elif not any(map(storage.exists, names)):
        raise storage.StorageError("The storage lacks the site's files. Is it mounted, and is it the right one?")


def delete_unused(unused: QuerySet[Asset], grace: timedelta = GRACE) -> None:
    """Two steps, so that a crash between files and row leaves nothing that passes for a whole asset."""
    unused.filter(wanted_at__lt=timezone.now() - grace).update(wanted_at=None)
    for sha256 in list(Asset.objects.filter(wanted_at=None).values_list("pk", flat=True)):
        with transaction.atomic():
            if asset := Asset.objects.select_for_update().filter(pk=sha256, wanted_at=None).first():
                asset.delete()
                for name in file_names(sha256, asset.kind):
                    storage.delete(name)


def stored_sketch(sha256: str, kind: Kind) -> bytes:
    """From a preview, which is ours and so safe to decode in any process."""
    if kind == Kind.VIDEO:
        return sketch(key_frames(Clip(partial(open_preview, sha256, CLIP))))
    with open_preview(sha256, "small") as file:
        return sketch([decode(file)])


def open_original(sha256: str) -> IO[bytes]:
    return storage.open_file(_name(sha256))


def original_chunks(sha256: str) -> Iterator[bytes]:
    with open_original(sha256) as file:
        while chunk := file.read(2**18):
            yield chunk


def open_preview(sha256: str, size: str) -> IO[bytes]:
    return storage.open_file(_preview_name(sha256, size))


def file_suffix(asset: Asset) -> str:
    """By its content. It is looked up once."""
    look_up_suffixes([asset])
    return asset.suffix


def look_up_suffixes(assets: Iterable[Asset]) -> None:
    """Fills in and saves the suffix of those that were stored without one."""
    unknown = [asset for asset in assets if not asset.suffix]
    for asset in unknown:
        with open_original(asset.pk) as file:
            asset.suffix = suffix_of(file.read(HEAD_BYTES))
    Asset.objects.bulk_update(unknown, ["suffix"], batch_size=300)


def _sizes(kind: Kind) -> list[str]:
    return [*PREVIEW_SIZES, *([CLIP] if kind == Kind.VIDEO else [])]


def _name(sha256: str) -> str:
    return f"assets/{sha256[:2]}/{sha256}"


def _preview_name(sha256: str, size: str) -> str:
    return f"previews/{sha256[:2]}/{sha256}-{preview_name(size)}"


def _save(name: str, path: Path) -> None:
    with path.open("rb") as file:
        storage.save(name, file)
