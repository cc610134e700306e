"""Rows of Parquet and Arrow files, as the Hugging Face hub and `datasets` write them."""

import mmap
import tempfile
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import Row

SUFFIXES = (".parquet", ".arrow")


def data_files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    return [file for file in found if file.suffix in SUFFIXES and not file.name.startswith((".", "cache-"))]


def read_columnar(files: Sequence[Path], columns: Collection[str] | None = None) -> Generator[Row, None, None]:
    """One row at a time, since a cell can be a whole picture."""
    for file in files:
        with _refusing(file):
            batches = _parquet_batches(file, columns) if file.suffix == ".parquet" else _arrow_batches(file, columns)
            for number, row in enumerate((row for batch in batches for row in batch.to_pylist()), 1):
                yield f"{file.name}, row {number}", row


def columns_of(file: Path) -> dict[str, bool]:
    """Each column, and whether its cells are files."""
    import pyarrow.parquet

    with _refusing(file), pyarrow.memory_map(str(file)) as source:
        schema = pyarrow.parquet.read_schema(source) if file.suffix == ".parquet" else _open_arrow(source).schema
        return {field.name: "binary" in str(field.type) for field in schema}


class Cells:
    """Fetches single cells. Rows that are asked for in order cost one pass over their file."""

    def __init__(self) -> None:
        self._file: Path | None = None
        self._cursors: dict[str, tuple[Iterator[Row], int, Any]] = {}

    def get(self, file: Path, column: str, index: int) -> Any:
        if file != self._file:
            self._file, self._cursors = file, {}
        if column not in self._cursors or self._cursors[column][1] > index:
            self._cursors[column] = (read_columnar([file], [column]), -1, None)
        rows, at, cell = self._cursors.pop(column)
        for _ in range(index - at):
            cell = next(rows)[1][column]
        self._cursors[column] = (rows, index, cell)
        return cell


@contextmanager
def _refusing(file: Path) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise RefusalError(f"{file.name} is cut short, or is no {file.suffix[1:].title()} file.") from error


def _parquet_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    """A row group is decoded whole, so it is put on disk and let go of before any of its pictures is."""
    import pyarrow.parquet

    for group in range(pyarrow.parquet.read_metadata(file).num_row_groups):
        with tempfile.NamedTemporaryFile(prefix="editrank-") as spill:
            written = _spill(file, group, columns, spill.name)
            pyarrow.default_memory_pool().release_unused()
            if written:
                yield from _arrow_batches(Path(spill.name), None)


def _spill(file: Path, group: int, columns: Collection[str] | None, target: str) -> bool:
    import pyarrow.ipc
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
        batches = table.iter_batches(1, [group], columns and list(columns), use_threads=False)
        if (first := next(batches, None)) is None:
            return False
        with pyarrow.ipc.new_stream(target, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
                pyarrow.default_memory_pool().release_unused()
    return True


def _arrow_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    import pyarrow

    with file.open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    reader = _open_arrow(pyarrow.BufferReader(pyarrow.py_buffer(mapped)))
    indexed = isinstance(reader, pyarrow.RecordBatchFileReader)
    for batch in map(reader.get_batch, range(reader.num_record_batches)) if indexed else reader:
        chosen = batch.select(list(columns)) if columns else batch
        for start in range(len(batch)):
            yield chosen.slice(start, 1)
            mapped.madvise(mmap.MADV_DONTNEED)  # or every page that was read would stay in memory


def _open_arrow(source: Any) -> Any:
    import pyarrow.ipc

    indexed = source.read(6) == b"ARROW1"
    source.seek(0)
    return pyarrow.ipc.open_file(source) if indexed else pyarrow.ipc.open_stream(source)
