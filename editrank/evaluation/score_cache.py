"""The scores of an evaluation's outputs, kept in a file so that an interrupted run judges nothing twice."""

import json
import logging
from contextlib import suppress
from pathlib import Path

from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge
from editrank.hashing import digest
from editrank.judges.base import JudgeUnavailableError
from editrank.judges.scoring import check_same_model, request_key

logger = logging.getLogger(__name__)

FILE_NAME = ".scores.jsonl"


class ScoreCache:
    """Each line holds the hash of a judge and an edit, and that edit's scores. A failure is never kept.

    A hosted judge's lines also hold its fingerprint, the model that answered and a hash of the server's address. A
    host can swap the model at any time, and another server may have another model under the same name.
    """

    def __init__(self, path: Path, judge: Judge) -> None:
        self._path = path
        self._judge = judge
        self._scores: dict[str, dict[str, float]] = {}
        #: The hosted model that gave the kept scores, if any.
        self.served_by = ""
        #: The edits that a hosted judge has scored without saying as which model. They are judged again.
        self._of_unknown_model: set[str] = set()
        self._addresses: set[str] = set()

        lines = path.read_bytes().splitlines() if path.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # A line may have been cut off when its process was killed.
                self._read(*json.loads(line))
        self._check_address()

    def _read(
        self, key: str, scores: dict[str, float], fingerprint: str = "", served_by: str = "", address: str = ""
    ) -> None:
        if self._judge.served_by is not None and not fingerprint:
            self._of_unknown_model.add(key)
            return

        self._scores.setdefault(key, scores)
        if fingerprint == self._judge.fingerprint:
            self.served_by = self.served_by or served_by
            if address:
                self._addresses.add(address)

    def _check_address(self) -> None:
        """Refuse another server than those that gave the kept scores, unless the user vouches for it."""
        remote = self._judge.remote
        if remote is None or remote.address_accepted:
            return
        if self._addresses and remote.address_digest not in self._addresses:
            prefix = remote.settings_prefix
            raise JudgeUnavailableError(
                f"The scores in {self._path.parent} came from another address than {self._judge.name} has now. If the "
                f"same model answers there, set {prefix}ACCEPT_ADDRESS=true. If not, set {prefix}REVISION."
            )

    def get(self, edit: Edit) -> dict[str, float] | None:
        key = self._key(edit)
        if key in self._of_unknown_model and key not in self._scores:
            logger.warning("%s does not say which hosted model gave its scores, so they are asked anew.", self._path)
            self._of_unknown_model.clear()
        return self._scores.get(key)

    def add(self, edit: Edit, scores: dict[str, float]) -> None:
        """Keep what the judge has just answered. It is refused if another model has answered than before."""
        judge = self._judge
        if judge.served_by:
            self.served_by = self.served_by or judge.served_by
            check_same_model(judge.name, self.served_by, [judge.served_by])

        key = self._key(edit)
        self._scores[key] = scores
        line = [key, scores]
        if judge.served_by is not None:
            line += [judge.fingerprint, judge.served_by, judge.remote.address_digest if judge.remote else ""]
        with self._path.open("a") as file:
            file.write("\n" + json.dumps(line))  # The line break comes first, to end a line that was cut off.

    def _key(self, edit: Edit) -> str:
        requests = edit.requests(self._judge.protocol)
        return digest([request_key(self._judge.fingerprint, request) for request in requests])
