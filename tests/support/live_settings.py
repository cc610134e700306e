"""The real settings for real processes, with the judge `waiting`: the fake judge, which takes its time."""

import os
import signal
import time

from editrank.settings import *  # noqa: F403
from judging.backends import built_in_judges
from judging.backends.base import JudgeKind
from tests.support.fake_judge import FakeJudge


def _wait(request):
    if request.outputs[0].load().getpixel((0, 0))[1] == 255:  # see `poison` in files.py
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(float(os.environ.get("WAITING_SECONDS", "0.05")))


_judge = FakeJudge()
_judge.batch_size, _judge.meddle, _judge.shares_sources = int(os.environ.get("WAITING_BATCH", "2")), _wait, True
built_in_judges()["waiting"] = JudgeKind("A judge for tests.", lambda options: _judge.spec())
