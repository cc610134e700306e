"""Stored files, in a folder or in a bucket. Whatever goes wrong with either is a `StorageError`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import IO

from django.core.files import File
from django.core.files.storage import default_storage

#: Files that exist only for a while. One that no row names is deleted after a day.
UPLOADS, IMPORTS = "uploads", "imports"


class StorageError(Exception):
    """It is no OSError, which readers of archives and pictures would take for a damaged file."""


class MissingFileError(StorageError):
    pass


class NotWrittenError(StorageError):
    pass


@contextmanager
def _asking(name: str, kind: type[StorageError] = StorageError) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the S3 client raises its own errors, and its HTTP library's
        missing = kind is StorageError and isinstance(error, FileNotFoundError)
        raise (MissingFileError if missing else kind)(f"The storage failed on {name}: {error}") from error


def open_file(name: str) -> IO[bytes]:
    with _asking(name):
        return default_storage.open(name)


def save(name: str, file: IO[bytes]) -> None:
    """The file appears whole or not at all, and replaces any of that name."""
    with _asking(name, NotWrittenError):
        default_storage.save(name, file if isinstance(file, File) else File(file))


def delete(name: str) -> None:
    with _asking(name, NotWrittenError):
        default_storage.delete(name)


def exists(name: str) -> bool:
    with _asking(name):
        return default_storage.exists(name)


def names_in(folder: str) -> list[str]:
    try:
        with _asking(folder):
            return [f"{folder}/{name}" for name in default_storage.listdir(folder)[1]]
    except MissingFileError:
        return []


def written_at(name: str) -> datetime:
    with _asking(name):
        return default_storage.get_modified_time(name)
