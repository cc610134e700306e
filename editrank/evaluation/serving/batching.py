"""Joining the edits of concurrent callers into batches for one judge."""

import queue
import threading
import time
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import NamedTuple

from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import CHUNK, Judge, Score
from editrank.judges.base import Failed

#: The judge waits for one more caller at most this share of the time that its last batch took.
PATIENCE = 0.1


class _Call(NamedTuple):
    edits: Sequence[Edit]
    answer: "Future[list[Score | Failed]]"


class Batcher:
    """A thread that judges whatever is waiting, in the order in which it came.

    Callers that were answered together call again at about the same time. Starting on the first of them would split
    every later batch in two, so the thread waits briefly for as many calls as it last saw. A lone caller never waits.
    """

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        self._calls: queue.SimpleQueue[_Call] = queue.SimpleQueue()
        self._expected_calls = 1
        self._patience_seconds = 0.0
        threading.Thread(target=self._work, name="judge", daemon=True).start()

    def submit(self, edits: Sequence[Edit]) -> "Future[list[Score | Failed]]":
        call = _Call(edits, Future())
        self._calls.put(call)
        return call.answer

    def _work(self) -> None:
        while True:
            # A caller that has given up is dropped here.
            calls = [call for call in self._gather() if call.answer.set_running_or_notify_cancel()]
            self._answer(calls)

    def _gather(self) -> list[_Call]:
        calls = [self._calls.get()]
        with suppress(queue.Empty):
            while sum(len(call.edits) for call in calls) < CHUNK:
                timeout = self._patience_seconds if len(calls) < self._expected_calls else 0
                calls.append(self._calls.get(timeout=timeout))
        return calls

    def _answer(self, calls: Sequence[_Call]) -> None:
        edits: list[Edit] = []
        for call in calls:
            edits += call.edits

        started = time.monotonic()
        try:
            outcomes = self._judge.judge_edits(edits)
        except Exception as error:
            for call in calls:
                call.answer.set_exception(error)
            return

        self._patience_seconds = PATIENCE * (time.monotonic() - started)
        self._expected_calls = len(calls) + self._calls.qsize()

        start = 0
        for call in calls:
            end = start + len(call.edits)
            call.answer.set_result(outcomes[start:end])
            start = end
