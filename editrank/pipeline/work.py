"""What a stage keeps in its folder, so that it can resume and be split into shards.

Each shard has a journal of the answers that it has paid for, and a file of results. A run reads all of its input
again, and asks only for what the journal lacks. The shard that finishes last joins the results.

A host can swap the model behind a name at any time. So the folder also notes which model answered first.
"""

import json
import re
import sqlite3
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from pathlib import Path
from typing import IO, Any, TypeVar

from filelock import FileLock, Timeout

from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.judges.base import Failed
from editrank.judges.forms import Answers, Form
from editrank.judges.verdicts import check_same_model
from editrank.pipeline.model import Model

T = TypeVar("T")
Result = dict[str, Any]

WORK_FOLDER = ".editrank"
#: Joining opens one file for each shard.
MAX_SHARDS = 512


@dataclass(frozen=True)
class Shard:
    """Every `count`-th item of the input, starting at `index`."""

    index: int = 0
    count: int = 1

    @classmethod
    def parse(cls, text: str) -> "Shard":
        """Read "I/N". Schedulers count from 0 or from 1, so N/N is the same shard as 0/N."""
        match = re.fullmatch(r"(\d{1,6})/(\d{1,6})", str(text))
        if match:
            index = int(match[1])
            count = int(match[2])
            if 1 <= count <= MAX_SHARDS and index <= count:
                return cls(index % count, count)
        raise RefusalError(f"A shard is I/N, with I at most N and N from 1 to {MAX_SHARDS}, and not '{text}'.")

    def share_of(self, items: Iterable[T]) -> Iterator[T]:
        return islice(items, self.index, None, self.count)


class Journal:
    """JSON values by key, on disk."""

    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        database.execute("pragma locking_mode = exclusive")  # With it, a write-ahead log also works on a network disk.
        database.execute("pragma journal_mode = wal")
        database.execute("pragma synchronous = normal")
        database.execute("create table if not exists answers (key text primary key, value text) without rowid")

    def get(self, key: str) -> Any:
        row = self._database.execute("select value from answers where key = ?", [key]).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: object) -> None:
        with self._database:
            self._database.execute("insert or replace into answers values (?, ?)", [key, json.dumps(value)])


class Work:
    """One shard's part of a stage. Only shards with equal `settings` are joined."""

    def __init__(self, out: Path, stage: str, settings: object, shard: Shard, writes: Sequence[str]) -> None:
        """`writes` names what the stage puts into `out`. It never replaces such a file that is someone else's."""
        self.folder = out / WORK_FOLDER / stage
        self._shard = shard
        self._run_name = digest(settings)[:12]

        # Another shard makes the work folder before it writes any of these, so that is looked at last.
        existing = [name for name in writes if (out / name).exists()]
        if existing and not self.folder.is_dir():
            raise RefusalError(f"{out} already holds {existing[0]}, which would be replaced. Choose another folder.")
        with refusing_disk_errors(out):
            self.folder.mkdir(parents=True, exist_ok=True)

    @contextmanager
    def journal(self) -> Iterator[Journal]:
        """Open the shard's journal, which one process can have at a time."""
        name = f"{self._shard.index}-of-{self._shard.count}"
        try:
            lock = FileLock(self.folder / f"{name}.lock").acquire(blocking=False)
        except Timeout:
            raise RefusalError(f"Another run is working in {self.folder}.") from None

        with lock, refusing_disk_errors(self.folder), closing(sqlite3.connect(self.folder / f"{name}.db")) as database:
            yield Journal(database)

    def watching(self, model: Model) -> Model:
        """Return the model with a check of each batch, so that no answer of a swapped model is ever stored."""

        def fill(forms: Sequence[Form]) -> list[Answers | Failed]:
            replies = model.fill(forms)
            self.check_served_by(model.name, model.identity, model.served_by())
            return replies

        return replace(model, fill=fill)

    def check_served_by(self, name: str, identity: str, model_names: Collection[str]) -> None:
        """Remember the first model that ever answers under this identity, in any shard, and refuse any other."""
        if not model_names:
            return

        path = self.folder / f"served-by-{identity[:16]}.txt"
        with FileLock(self.folder / "served-by.lock"):
            if not path.exists():
                with replacing(path) as file:
                    file.write(min(model_names))
            check_same_model(name, path.read_text("utf-8"), model_names)

    def write_results(self, results: Iterable[Result]) -> None:
        with replacing(self._results_path(self._shard.index)) as file:
            file.writelines(json.dumps(result) + "\n" for result in results)

    @contextmanager
    def joining(self) -> Iterator[Iterator[Result] | None]:
        """Give all shards' results in the order of the input, or None while a shard has none."""
        paths = [self._results_path(index) for index in range(self._shard.count)]
        with FileLock(self.folder / "joining.lock"), refusing_disk_errors(self.folder), ExitStack() as stack:
            if not all(path.exists() for path in paths):
                yield None
                return

            files = [stack.enter_context(path.open(encoding="utf-8")) for path in paths]
            yield (json.loads(line) for lines in zip_longest(*files) for line in lines if line)

    def _results_path(self, index: int) -> Path:
        return self.folder / f"{self._run_name}-{index}-of-{self._shard.count}.jsonl"


@contextmanager
def replacing(path: Path) -> Iterator[IO[str]]:
    """Write a text file that takes the place of `path` only once it is whole."""
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace") as file:
            yield file
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def refusing_disk_errors(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, sqlite3.DatabaseError) as error:
        raise RefusalError(f"{folder} cannot be used: {error}") from error


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(items)
    while batch := list(islice(iterator, size)):
        yield batch
