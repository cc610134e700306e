"""Showing progress on standard error: a bar in a terminal or a notebook, and otherwise a log line now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from tqdm.auto import tqdm

logger = logging.getLogger(__name__)

#: A callback that takes what is happening, the units done, and the units in all (0 of 0 where that is unknown).
Progress = Callable[[str, int, int], None]
_LOG_SECONDS = 15


def no_progress(activity: str, done: int, total: int) -> None:
    """Ignore progress. This is the `Progress` of a caller that shows none."""


@contextmanager
def stage_bars(shown: bool = True) -> Iterator[Progress]:
    """Give a function that shows the progress of named stages. Unless `shown`, it does nothing."""
    if not shown:
        yield no_progress
        return

    with tqdm(disable=None, leave=False) as bar:
        current = ""
        logged = time.monotonic()

        def show(stage: str, done: int, total: int) -> None:
            nonlocal current, logged
            if bar.disable:
                if time.monotonic() > logged + _LOG_SECONDS:
                    _write_line(f"{stage}: {done} of {total}" if total else f"{stage}: {done}")
                    logged = time.monotonic()
                return
            if stage != current:
                current = stage
                bar.desc = stage
                bar.reset(total)
            bar.total = total
            bar.update(done - bar.n)

        yield show


@contextmanager
def progress_bar(label: str, shown: bool = True) -> Iterator[Callable[[int, int], None]]:
    """Like `stage_bars`, for work that has a single stage."""
    with stage_bars(shown) as show:
        yield partial(show, label)


def _write_line(line: str) -> None:
    """The commands log it. A program that has not set logging up would see nothing there."""
    if logger.isEnabledFor(logging.INFO):
        logger.info("%s", line)
    else:
        sys.stderr.write(f"{line}\n")
