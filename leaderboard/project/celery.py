"""The Celery app, and its broker on one machine. Tasks are thin and carry ids only; the database owns all job state."""

import logging
import os
import sys
import time
import uuid
from pathlib import Path
from queue import Empty
from typing import Any

from celery import Celery, signals
from kombu.transport import filesystem, virtual
from kombu.utils.json import dumps, loads

logger = logging.getLogger(__name__)

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "leaderboard.project.settings")

# Celery puts the working folder first on the path, where a user's file could take the place of a library.
_path = sys.path.copy()
app = Celery("editrank")
sys.path[:] = _path

app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()


@signals.setup_logging.connect
def keep_django_logging(**_: object) -> None:
    """Celery leaves logging alone when anything listens to this signal."""


class Channel(filesystem.Channel):
    """Kombu's folder transport, made safe between processes.

    The stock channel writes messages and routing tables in place, so a worker can read half of one and stop.
    """

    # Queues are addressed by name alone, so routing needs no shared file.
    supports_fanout = False
    get_table = virtual.Channel.get_table  # type: ignore[assignment]

    def _put(self, queue: str, payload: Any, **kwargs: Any) -> None:  # type: ignore[override]
        name = f"{time.time_ns()}_{uuid.uuid4()}"
        draft = Path(self.data_folder_out, f"{name}.draft")
        try:
            draft.write_text(dumps(payload))
            draft.rename(draft.with_name(f"{name}.{queue}.msg"))
        finally:
            draft.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> Any:
        for path in sorted(Path(self.data_folder_in).glob(f"*.{queue}.msg")):
            try:
                text = path.read_text()
                path.unlink()  # of several workers, only one succeeds
                return loads(text)
            except FileNotFoundError:
                continue
            except ValueError:
                logger.warning("Dropped the damaged message %s; the sweep sends it again.", path.name)
        raise Empty


class Transport(filesystem.Transport):
    Channel = Channel
