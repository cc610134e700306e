"""The real settings for real processes, with the judge `waiting`: the fake judge, which takes its time."""

import errno
import os
import signal
import time
from pathlib import Path

from django.core.files.storage import Storage

from editrank.judges import built_in_judges
from editrank.judges.base import DeviceLostError, JudgeKind, Scored
from leaderboard.project.settings import *  # noqa: F403
from leaderboard.project.settings import STORAGES
from tests.support.fake_judge import FakeJudge

STORAGES["staticfiles"] = {"BACKEND": "django.contrib.staticfiles.storage.StaticFilesStorage"}


def _save_unless_full(storage, *arguments, save=Storage.save, **options):
    """While the file that FULL_FLAG names exists, the storage has no space left."""
    if Path(os.environ.get("FULL_FLAG", "")).is_file():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    return save(storage, *arguments, **options)


Storage.save = _save_unless_full


def _wait(request):
    if "WAITING_ONLY" in os.environ:  # it does not even look
        time.sleep(float(os.environ["WAITING_SECONDS"]))
        return Scored(dict.fromkeys(request.question.keys, 3))
    if request.outputs[0].load().getpixel((0, 0))[1] == 255:  # see `poison` in files.py
        if "LOSES_DEVICE" in os.environ:
            raise DeviceLostError("The GPU has failed.")
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(float(os.environ.get("WAITING_SECONDS", "0.05")))
    return None


_judge = FakeJudge()
_judge.batch_size, _judge.meddle, _judge.shares_sources = int(os.environ.get("WAITING_BATCH", "2")), _wait, True
built_in_judges()["waiting"] = JudgeKind("A judge for tests.", lambda options: _judge.spec())
