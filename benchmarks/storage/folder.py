import os
import secrets
from pathlib import Path
from typing import Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from benchmarks.storage import UPLOADS


class Folder(FileSystemStorage):
    """Writes beside the place and renames, so that neither a full disk nor a power cut leaves half a file."""

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def _save(self, name: str, content: File[bytes]) -> str:
        path, draft = Path(self.path(name)), Path(self.path(f"{UPLOADS}/{secrets.token_hex(8)}.draft"))
        for folder in (path.parent, draft.parent):
            folder.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                file.writelines(content.chunks())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
        return name
