"""Reading and writing the site's files, in a folder or in a bucket. Any failure of either is a `StorageError`."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

#: Folders of temporary files. A file there that no database row names is deleted after a day.
UPLOADS = "uploads"
IMPORTS = "imports"


class StorageError(Exception):
    """The storage failed. This is not an OSError, which readers of archives and pictures take for a damaged file."""


class MissingFileError(StorageError):
    """The storage answered, and has no such file."""


class NotWrittenError(StorageError):
    """A file could not be saved or deleted."""


@contextmanager
def _storage_errors(name: str, *, writing: bool = False) -> Iterator[None]:
    """Turn any error in the block into the fitting `StorageError`."""
    try:
        yield
    except Exception as error:  # the S3 client raises its own errors, and its HTTP library's
        message = f"The storage failed on {name}: {error}"
        if writing:
            raise NotWrittenError(message) from error
        if isinstance(error, FileNotFoundError):
            raise MissingFileError(message) from error
        raise StorageError(message) from error


def open_file(name: str) -> IO[bytes]:
    with _storage_errors(name):
        return default_storage.open(name)


def save(name: str, file: IO[bytes]) -> None:
    """The file appears whole or not at all, and replaces any of that name."""
    with _storage_errors(name, writing=True):
        default_storage.save(name, file if isinstance(file, File) else File(file))


def delete(name: str) -> None:
    with _storage_errors(name, writing=True):
        default_storage.delete(name)


def exists(name: str) -> bool:
    with _storage_errors(name):
        return default_storage.exists(name)


def names_in(folder: str) -> list[str]:
    """The full names of the files that lie directly in a folder. A missing folder has none."""
    try:
        with _storage_errors(folder):
            _, file_names = default_storage.listdir(folder)
    except MissingFileError:
        return []
    return [f"{folder}/{name}" for name in file_names]


def written_at(name: str) -> datetime:
    with _storage_errors(name):
        return default_storage.get_modified_time(name)


class Folder(FileSystemStorage):
    """Django storage in a local folder, for a site on one machine.

    It writes a temporary file and renames it, so that neither a full disk nor a power cut leaves half a file.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File[bytes]) -> str:
        path = Path(self.path(name))
        temporary_path = Path(self.path(f"{UPLOADS}/{secrets.token_hex(8)}.draft"))
        path.parent.mkdir(parents=True, exist_ok=True)
        temporary_path.parent.mkdir(parents=True, exist_ok=True)

        try:
            with temporary_path.open("wb") as file:
                file.writelines(content.chunks())
                file.flush()
                os.fsync(file.fileno())
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)

        return name
