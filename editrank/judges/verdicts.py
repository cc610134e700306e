"""Where a judge's answers are kept, so that nothing is judged twice: in memory, in a file, or in a site's database.

A store also keeps a hosted judge to one model. A host can swap the model at any time, and another server may have
another model under the same name. The address is no part of a fingerprint, because servers move, so a person must vouch
for a new one before its verdicts join the stored ones.
"""

import json
import logging
import os
import typing
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from editrank.errors import RefusalError
from editrank.folders import working_folder
from editrank.judges.base import CalledServer, JudgeFacts, JudgeUnavailableError, Scored

logger = logging.getLogger(__name__)

#: The name of the file of verdicts in a model's folder of outputs.
FILE_NAME = ".scores.jsonl"


class Answer(typing.NamedTuple):
    """A checked answer, on its way into a store."""

    key: str
    #: The question's key. It is empty for the scores of a whole output.
    question: str
    scored: Scored


class VerdictStore(typing.Protocol):
    """The verdicts of one judge, by key."""

    @property
    def served_by(self) -> str:
        """The hosted model that gave the stored verdicts, if any."""

    def find(self, keys: Collection[str]) -> dict[str, Scored]:
        """Return the verdicts that are stored under any of these keys."""

    def add(self, answers: Sequence[Answer], seconds: float) -> None:
        """Store answers that took so many seconds each. If a key has a verdict already, that verdict stands."""

    def check_address(self, server: CalledServer) -> None:
        """Refuse another server than those that gave the stored verdicts, unless a person vouches for it."""

    def record_host(self, model_names: Collection[str], server: CalledServer | None) -> None:
        """Remember who has just answered, and refuse any other model than the first. Call it before `add`."""


def is_new_address(server: CalledServer, known_addresses: Collection[str]) -> bool:
    """Say whether the address needs a person's approval. A judge that has never answered may start at any address."""
    return bool(known_addresses) and server.address_digest not in known_addresses and not server.address_accepted


def check_same_model(judge_name: str, first_model: str, model_names: Iterable[str]) -> None:
    """Refuse a hosted judge that has answered as another model than at first. The two must never be added up."""
    other_models = set(model_names) - {first_model}
    if other_models:
        raise JudgeUnavailableError(
            f"{judge_name} was served by {first_model}, and is now served by {min(other_models)}. Ask for the first by "
            "its exact name, or set the endpoint's REVISION to judge anew under another fingerprint."
        )


class MemoryStore:
    """A store that lasts for one call of the library, and so has no earlier host to keep to."""

    def __init__(self) -> None:
        self._verdicts: dict[str, Scored] = {}
        self.served_by = ""

    def find(self, keys: Collection[str]) -> dict[str, Scored]:
        return {key: self._verdicts[key] for key in keys if key in self._verdicts}

    def add(self, answers: Sequence[Answer], seconds: float) -> None:
        for answer in answers:
            self._verdicts.setdefault(answer.key, answer.scored)

    def check_address(self, server: CalledServer) -> None:
        pass

    def record_host(self, model_names: Collection[str], server: CalledServer | None) -> None:
        pass


class VerdictFile(MemoryStore):
    """A store that appends each verdict to a file, which several judges may share.

    A line is a JSON list: the key, the scores, the fingerprint, the model that a host answered as, and a hash of the
    server's address. An object with the answer's other fields, such as its reply, follows if it has any.

    An earlier release wrote only the first two. If the judge is `hosted`, such a line is not used, since nothing shows
    which model gave it.
    """

    def __init__(self, path: Path, judge: JudgeFacts, *, hosted: bool = False) -> None:
        super().__init__()
        self._path = path
        self._judge = judge
        self._hosted = hosted
        self._addresses: set[str] = set()
        self._latest_address = ""
        self._of_unknown_model: set[str] = set()

        lines = path.read_bytes().splitlines() if path.exists() else []
        for line in lines:
            with suppress(ValueError, TypeError):  # A line may have been cut off when its process was killed.
                self._read(*json.loads(line))

    @classmethod
    def in_cache(cls, judge: JudgeFacts) -> "VerdictFile":
        """Open the file in which this machine keeps the judge's verdicts when it has no site."""
        return cls(working_folder() / "verdicts" / f"{judge.fingerprint}.jsonl", judge)

    def _read(
        self,
        key: str,
        scores: dict[str, float],
        fingerprint: str = "",
        served_by: str = "",
        address: str = "",
        other_fields: dict[str, typing.Any] | None = None,
    ) -> None:
        if self._hosted and not fingerprint:
            self._of_unknown_model.add(key)
            return

        self._verdicts.setdefault(key, Scored(scores, **(other_fields or {})))
        if fingerprint == self._judge.fingerprint:
            self.served_by = self.served_by or served_by
            if address:
                self._addresses.add(address)

    def find(self, keys: Collection[str]) -> dict[str, Scored]:
        found = super().find(keys)
        # Once they have been asked anew, their verdicts are found under other keys.
        if self._of_unknown_model.intersection(keys) and not found:
            logger.warning("%s does not say which hosted model gave its scores, so they are asked anew.", self._path)
            self._of_unknown_model.clear()
        return found

    def add(self, answers: Sequence[Answer], seconds: float) -> None:
        super().add(answers, seconds)
        host = [self._judge.fingerprint, self.served_by, self._latest_address]

        lines = []
        for answer in answers:
            line: list[object] = [answer.key, answer.scored.scores, *host]
            other_fields = {name: value for name, value in vars(answer.scored).items() if value and name != "scores"}
            if other_fields:
                line.append(other_fields)
            # The line break comes first, to end a line that was cut off.
            lines.append("\n" + json.dumps(line))

        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("a") as file:
                file.write("".join(lines))
        except OSError as error:
            raise RefusalError(f"The scores cannot be saved in {self._path}: {error.strerror}.") from error

    def check_address(self, server: CalledServer) -> None:
        if is_new_address(server, self._addresses):
            prefix = server.settings_prefix
            raise JudgeUnavailableError(
                f"The scores in {self._path.parent} came from another address than {self._judge.name} has now. If the "
                f"same model answers there, set {prefix}ACCEPT_ADDRESS=true. If not, set {prefix}REVISION."
            )

    def record_host(self, model_names: Collection[str], server: CalledServer | None) -> None:
        self.served_by = self.served_by or min(model_names, default="")
        check_same_model(self._judge.name, self.served_by, model_names)
        self._latest_address = server.address_digest if server else ""


@contextmanager
def kept_until_done(judge: JudgeFacts, name: str) -> Iterator[VerdictStore]:
    """Give a store whose file outlasts the block only if that is stopped. The next block of that name then finds it."""
    folder = working_folder() / "unfinished"
    with suppress(OSError):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        yield MemoryStore()
        return

    path = folder / f"{name}.jsonl"
    yield VerdictFile(path, judge)
    path.unlink(missing_ok=True)
