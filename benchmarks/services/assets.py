"""Storing pictures and videos as assets. Each is stored once, under the hash of its bytes, with its previews."""

import io
from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import IO

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone
from PIL import Image

from benchmarks import storage
from benchmarks.models import Asset, Outline
from editrank.errors import RefusalError
from editrank.media.decode import UnreadableError, decode
from editrank.media.facts import HEAD_BYTES, Facts, Kind, suffix_of
from editrank.media.outlines import outline
from editrank.media.previews import CLIP, PREVIEW_SIZES, preview_name, preview_path
from editrank.media.sandbox import DecoderStoppedError, SandboxPool, SpooledFile
from editrank.media.similarity import key_frames, sketch
from editrank.media.video import Clip

#: An asset that nothing refers to is kept this long after it was stored. An import waits less long for its curator.
GRACE = timedelta(days=8)
_HASHES_PER_QUERY = 500
#: A batch ends at this many files or bytes. Two batches lie in the scratch folder at a time.
BATCH_FILES = 32
BATCH_BYTES = 128_000_000
#: Writing mostly waits for a disk or a bucket, so several files are written at once.
WRITERS = 4

Opener = Callable[[], AbstractContextManager[IO[bytes]]]
#: A stored asset's hash, or why its file cannot be stored.
StoreResult = str | RefusalError


@dataclass
class _Batch:
    #: Each file's copy, or why it could not be read.
    files: list[SpooledFile | RefusalError] = field(default_factory=list)
    #: The decoding of each file that is not stored yet.
    decodings: dict[SpooledFile, Future[Facts]] = field(default_factory=dict)

    @property
    def copies(self) -> list[SpooledFile]:
        return [file for file in self.files if isinstance(file, SpooledFile)]


def store_asset(kind: Kind, stream: IO[bytes], name: str) -> Asset:
    """Store one file, or refuse it in a sentence that starts with its name."""
    [result] = store_assets(kind, [lambda: nullcontext(stream)])
    return Asset.objects.get(pk=stored_hash(result, name))


def store_assets(kind: Kind, openers: Sequence[Opener]) -> Generator[StoreResult, None, None]:
    """Store each file unless its bytes are stored already, and yield a result for each, in order.

    It takes a few queries for each batch of files, and one batch is written to the storage while the next is decoded.
    The results end early with a file that stalls or crashes the decoder, since each further one could take minutes.
    """
    with SandboxPool(kind, len(openers)) as pool, ThreadPoolExecutor(WRITERS) as writers:
        batches = _start_batches(pool, openers)

        batch = next(batches, None)
        while batch:
            next_batch = next(batches, None)
            results = _finish(batch, kind, writers)
            yield from results

            if isinstance(results[-1], DecoderStoppedError):
                return
            batch = next_batch


def stored_hash(result: StoreResult, where: str) -> str:
    """Return the hash that `store_assets` gave for a file, or refuse it in a sentence that starts with `where`."""
    if isinstance(result, UnreadableError):
        raise RefusalError(f"{where} {result}.") from result
    if isinstance(result, RefusalError):
        raise result
    return result


def _start_batches(pool: SandboxPool, openers: Sequence[Opener]) -> Iterator[_Batch]:
    """Copy the files batch by batch, and start to decode those that are new."""
    batch = _Batch()
    for number, open_file in enumerate(openers, 1):
        batch.files.append(_spool(pool, open_file))

        is_full = len(batch.files) >= BATCH_FILES or sum(file.size for file in batch.copies) >= BATCH_BYTES
        if is_full or number == len(openers):
            _start_decoding(pool, batch)
            yield batch
            batch = _Batch()


def _spool(pool: SandboxPool, open_file: Opener) -> SpooledFile | RefusalError:
    try:
        with open_file() as stream:
            return pool.spool(stream)
    except RefusalError as error:
        return error


def _start_decoding(pool: SandboxPool, batch: _Batch) -> None:
    stored_hashes = protect_stored([file.sha256 for file in batch.copies], pool.kind)
    for file in batch.copies:
        if file.sha256 not in stored_hashes:
            batch.decodings[file] = pool.start_decoding(file, previews=True)


def _finish(batch: _Batch, kind: Kind, writers: ThreadPoolExecutor) -> list[StoreResult]:
    """Wait until the batch is decoded, and store its new files."""
    results: list[StoreResult] = []
    new_files: dict[str, tuple[Facts, Path]] = {}

    for file in batch.files:
        if isinstance(file, RefusalError):
            results.append(file)
            continue

        try:
            if file in batch.decodings:
                new_files[file.sha256] = (batch.decodings[file].result(), file.original)
            results.append(file.sha256)
        except UnreadableError as error:
            results.append(error)
            if isinstance(error, DecoderStoppedError):
                break

    if new_files:
        _store_new(new_files.values(), kind, writers)

    for file in batch.files[: len(results)]:
        if isinstance(file, SpooledFile):
            file.delete()
    return results


def _store_new(files: Collection[tuple[Facts, Path]], kind: Kind, writers: ThreadPoolExecutor) -> None:
    """The rows are written before the files, so that a clean-up knows of every file, and spares those on their way."""
    _reserve_rows([_unsaved_asset(facts, original) for facts, original in files])

    writings = [writers.submit(_save_files, facts.sha256, kind, original) for facts, original in files]
    for writing in writings:
        writing.result()

    with _locked(Asset.objects.filter(pk__in=[facts.sha256 for facts, _ in files])) as hashes:
        Asset.objects.filter(pk__in=hashes).update(whole=True)


def _unsaved_asset(facts: Facts, original: Path) -> Asset:
    """Make the row of a file that has been decoded, and not stored yet."""
    with original.open("rb") as file:
        suffix = suffix_of(file.read(HEAD_BYTES))
    return Asset(**asdict(facts), suffix=suffix, whole=False)


def _reserve_rows(assets: Collection[Asset]) -> None:
    """Make sure that each asset has a row which no clean-up is about to delete."""
    missing = sorted(assets, key=lambda asset: asset.sha256)

    while missing:
        Asset.objects.bulk_create(missing, ignore_conflicts=True)

        # This waits for a clean-up that has locked one of the rows. That row is then gone, and is made again.
        with _locked(Asset.objects.filter(pk__in=[asset.sha256 for asset in missing])) as hashes:
            rows = Asset.objects.filter(pk__in=hashes)
            rows.filter(wanted_at=None).update(whole=False)
            rows.update(wanted_at=timezone.now())
        missing = [asset for asset in missing if asset.sha256 not in hashes]


def _save_files(sha256: str, kind: Kind, original: Path) -> None:
    """Store a decoded file, and the previews that lie beside it. This uses no database, so any thread may call it."""
    previews = [preview_path(original.parent, size) for size in _preview_sizes(kind)]
    for name, path in zip(file_names(sha256, kind), [original, *previews], strict=True):
        with path.open("rb") as file:
            storage.save(name, file)


@contextmanager
def _locked(assets: QuerySet[Asset]) -> Iterator[set[str]]:
    """Lock the rows for the block, and give their hashes. Every writer locks in one order, so none can deadlock."""
    with transaction.atomic():
        yield set(assets.order_by("pk").select_for_update(no_key=True).values_list("pk", flat=True))


def protect_stored(hashes: Sequence[str], kind: Kind) -> set[str]:
    """Return the hashes of those assets that are stored as this kind, and start their grace period anew."""
    of_kind = stored_assets().filter(frames__isnull=kind == Kind.IMAGE)

    stored_hashes = set()
    for start in range(0, len(hashes), _HASHES_PER_QUERY):
        with _locked(of_kind.filter(pk__in=hashes[start : start + _HASHES_PER_QUERY])) as locked_hashes:
            Asset.objects.filter(pk__in=locked_hashes).update(wanted_at=timezone.now())
        stored_hashes |= locked_hashes
    return stored_hashes


def stored_assets() -> QuerySet[Asset]:
    """The assets whose files are all written, and that are not being deleted."""
    return Asset.objects.filter(whole=True).exclude(wanted_at=None)


def file_names(sha256: str, kind: Kind) -> list[str]:
    """The names in the storage of an asset's original and of its previews."""
    preview_names = [_preview_name(sha256, size) for size in _preview_sizes(kind)]
    return [_original_name(sha256), *preview_names]


def ping_storage() -> None:
    """Raises StorageError if the storage does not answer."""
    storage.exists(_original_name("none"))


def check_storage() -> None:
    """Raises StorageError if the storage does not answer, or has none of a few files that it should have."""
    sample = stored_assets().order_by("pk").values_list("pk", flat=True)[:3]
    names = [_original_name(sha256) for sha256 in sample]
    if not names:
        ping_storage()
    elif not any(map(storage.exists, names)):
        raise storage.StorageError("The storage lacks the site's files. Is it mounted, and is it the right one?")


def delete_unused(unused: QuerySet[Asset], grace: timedelta = GRACE) -> None:
    """Delete those of the `unused` assets whose grace period is over.

    They are marked first, so that a crash between files and row leaves nothing that passes for a whole asset.
    """
    expired = unused.filter(wanted_at__lt=timezone.now() - grace)
    for sha256 in list(expired.values_list("pk", flat=True)):
        expired.filter(pk=sha256).update(wanted_at=None)  # One at a time, which cannot deadlock with `_locked`.

    marked_hashes = list(Asset.objects.filter(wanted_at=None).values_list("pk", flat=True))
    for sha256 in marked_hashes:
        with transaction.atomic():
            asset = Asset.objects.select_for_update().filter(pk=sha256, wanted_at=None).first()
            if asset is None:  # Someone has stored it again, or deleted it, since it was marked.
                continue

            asset.delete()
            for name in [*file_names(sha256, asset.kind), *_derived_names(sha256)]:
                storage.delete(name)


def stored_sketch(sha256: str, kind: Kind) -> bytes:
    """A stored asset's sketch. It is made from a preview, which we encoded, and so can be decoded in any process."""
    if kind == Kind.VIDEO:
        clip = Clip(partial(open_preview, sha256, CLIP))
        return sketch(key_frames(clip))

    with open_preview(sha256, "small") as file:
        return sketch([decode(file)])


def store_outline(asset: Asset) -> None:
    """Make and store an asset's outline. A lost or damaged preview gets an empty one, so that the rest can go on."""
    try:
        levels = outline(stored_sketch(asset.pk, asset.kind))
    except (storage.MissingFileError, UnreadableError):
        check_storage()  # All files are missing from a storage that is not mounted.
        levels = b""

    with suppress(IntegrityError), transaction.atomic():  # Another worker has stored it, or deleted the asset.
        Outline.objects.create(asset=asset, levels=levels)


def open_original(sha256: str) -> IO[bytes]:
    return storage.open_file(_original_name(sha256))


def original_chunks(sha256: str) -> Iterator[bytes]:
    with open_original(sha256) as file:
        while chunk := file.read(2**18):
            yield chunk


def open_preview(sha256: str, size: str) -> IO[bytes]:
    return storage.open_file(_preview_name(sha256, size))


def open_derived(sha256: str, name: str, draw: Callable[[], Image.Image]) -> IO[bytes]:
    """Open a JPEG that is made from an asset, as `open_derived_file` does."""

    def encode() -> bytes:
        file = io.BytesIO()
        draw().save(file, "JPEG", quality=88)
        return file.getvalue()

    return open_derived_file(sha256, f"{name}.jpg", encode)


def open_derived_file(sha256: str, name: str, make: Callable[[], bytes]) -> IO[bytes]:
    """Open a file that is made from an asset. It is made the first time, and kept until the asset is deleted.

    `name` must tell it from the asset's other such files. No visitor may choose it, so that they stay few.
    """
    stored_name = f"{_derived_folder(sha256)}/{sha256}-{name}"
    with suppress(storage.MissingFileError):
        return storage.open_file(stored_name)

    content = make()

    # With a full disk, the file is still shown.
    with suppress(storage.NotWrittenError):
        storage.save(stored_name, io.BytesIO(content))
    return io.BytesIO(content)


def look_up_suffixes(assets: Iterable[Asset]) -> None:
    """Fill in and save the suffix of the assets that were stored without one."""
    unknown = [asset for asset in assets if not asset.suffix]
    for asset in unknown:
        with open_original(asset.pk) as file:
            asset.suffix = suffix_of(file.read(HEAD_BYTES))
    Asset.objects.bulk_update(unknown, ["suffix"], batch_size=300)


def _preview_sizes(kind: Kind) -> list[str]:
    return [*PREVIEW_SIZES, CLIP] if kind == Kind.VIDEO else list(PREVIEW_SIZES)


def _original_name(sha256: str) -> str:
    return f"assets/{sha256[:2]}/{sha256}"


def _preview_name(sha256: str, size: str) -> str:
    return f"previews/{sha256[:2]}/{sha256}-{preview_name(size)}"


def _derived_folder(sha256: str) -> str:
    """There are many folders, since deleting an asset lists one."""
    return f"derived/{sha256[:3]}"


def _derived_names(sha256: str) -> list[str]:
    return [name for name in storage.names_in(_derived_folder(sha256)) if f"/{sha256}-" in name]
