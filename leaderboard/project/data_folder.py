"""The folder that holds one machine's database, files and queue."""

import secrets
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured
from filelock import FileLock


def prepare(folder: Path) -> Path:
    """Create the data folder and its subfolders if needed, and return its absolute path."""
    folder = folder.expanduser().resolve()
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("queue", "static", "tmp"):
            (folder / name).mkdir(exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(f"EDITRANK_DATA: cannot write to {folder}: {error.strerror}.") from error
    return folder


def secret_key(folder: Path) -> str:
    """The installation's own key, made on first use."""
    path = folder / "secret-key"
    with FileLock(folder / "secret-key.lock"):
        path.touch(mode=0o600)
        if not path.read_text():
            path.write_text(secrets.token_urlsafe(50))
        return path.read_text()
