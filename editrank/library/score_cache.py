"""The scores of an evaluation's outputs, kept in a file so that an interrupted run judges nothing twice."""

import json
from contextlib import suppress
from pathlib import Path

from benchmarks.hashing import digest
from editrank.library.edits import Edit
from editrank.library.judge import JudgeFacts
from judging.scoring import request_key

FILE_NAME = ".scores.jsonl"


class ScoreCache:
    """Each line holds the hash of a judge and an edit, and that edit's scores. A failure is never kept."""

    def __init__(self, path: Path, judge: JudgeFacts) -> None:
        self._path = path
        self._judge = judge
        self._scores: dict[str, dict[str, float]] = {}

        lines = path.read_bytes().splitlines() if path.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # A line may have been cut off when its process was killed.
                key, scores = json.loads(line)
                self._scores.setdefault(key, scores)

    def get(self, edit: Edit) -> dict[str, float] | None:
        return self._scores.get(self._key(edit))

    def add(self, edit: Edit, scores: dict[str, float]) -> None:
        key = self._key(edit)
        self._scores[key] = scores
        with self._path.open("a") as file:
            file.write("\n" + json.dumps([key, scores]))  # The line break comes first, to end a line that was cut off.

    def _key(self, edit: Edit) -> str:
        requests = edit.requests(self._judge.protocol)
        return digest([request_key(self._judge.fingerprint, request) for request in requests])
