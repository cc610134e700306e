"""Django storage in a local folder, for a site on one machine."""

import os
import secrets
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from benchmarks.storage import UPLOADS


class Folder(FileSystemStorage):
    """Writes a temporary file and renames it, so that neither a full disk nor a power cut leaves half a file."""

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
