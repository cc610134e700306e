"""Read Parquet and Arrow files, as the Hugging Face hub and `datasets` write them.

Their cells can be whole pictures, so everything here takes care to hold few rows in memory.
"""

import json
import mmap
import tempfile
import threading
from collections.abc import Collection, Generator, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import Row

SUFFIXES = (".parquet", ".arrow")
_NO_LABEL = -1


def data_files(path: Path) -> list[Path]:
    """List the Parquet and Arrow files at or under `path`, without hidden ones and the caches of `datasets`."""
    candidates = [path] if path.is_file() else sorted(path.rglob("*"))
    return [file for file in candidates if file.suffix in SUFFIXES and not file.name.startswith((".", "cache-"))]


def read_columnar(files: Sequence[Path], columns: Collection[str] | None = None) -> Generator[Row, None, None]:
    """Yield the files' rows one at a time, with all their columns or only with `columns`.

    `datasets` stores a class label as a number. It comes back as its name.
    """
    for file in files:
        features = _labelled_features(file)
        read_batches = _parquet_batches if file.suffix == ".parquet" else _arrow_batches
        with _refusing_damage(file):
            rows = chain.from_iterable(batch.to_pylist() for batch in read_batches(file, columns))
            for number, row in enumerate(rows, 1):
                where = f"{file.name}, row {number}"
                for column in features.keys() & row.keys():
                    row[column] = _with_label_names(f"{where}: '{column}'", row[column], features[column])
                yield where, row


def columns_of(file: Path) -> dict[str, bool]:
    """Map each column's name to whether its cells are embedded files."""
    return {field.name: "binary" in str(field.type) for field in _schema_of(file)}


def _schema_of(file: Path) -> Any:
    import pyarrow.parquet

    with _refusing_damage(file), pyarrow.memory_map(str(file)) as source:
        return pyarrow.parquet.read_schema(source) if file.suffix == ".parquet" else _open_arrow(source).schema


def _labelled_features(file: Path) -> dict[str, Any]:
    """How `datasets` describes each column that holds class labels. A file of another program has no such note."""
    metadata = _schema_of(file).metadata or {}
    with suppress(KeyError, TypeError, ValueError, AttributeError):
        features = json.loads(metadata[b"huggingface"])["info"]["features"]
        return {column: feature for column, feature in features.items() if '"ClassLabel"' in json.dumps(feature)}
    return {}


def _with_label_names(where: str, cell: Any, feature: Any) -> Any:
    """Replace the numbers of class labels in a cell, however deep in its lists and objects they lie."""
    if isinstance(feature, list) and feature:  # Older versions describe a list as a list of one feature.
        return _with_label_names(where, cell, feature[0])
    if not isinstance(feature, dict):
        return cell
    if "_type" in feature and "feature" in feature:
        return _with_label_names(where, cell, feature["feature"])

    if isinstance(cell, list):
        return [_with_label_names(where, item, feature) for item in cell]
    if isinstance(cell, dict):
        return {key: _with_label_names(where, item, feature.get(key)) for key, item in cell.items()}
    if feature.get("_type") != "ClassLabel" or not isinstance(cell, int):
        return cell

    names = feature.get("names") or []
    if cell == _NO_LABEL:
        return None
    if not 0 <= cell < len(names):
        raise RefusalError(f"{where} holds the class label {cell}, for which the file has no name.")
    return names[cell]


@dataclass
class _Cursor:
    """How far one column has been read: the rows still to come, and the index and value of the last cell."""

    rows: Iterator[Row]
    index: int = -1
    cell: Any = None


class Cells:
    """Fetches single cells. Asking for a column's cells in order costs one pass over their file."""

    def __init__(self) -> None:
        self._file: Path | None = None
        self._cursors: dict[str, _Cursor] = {}
        self._lock = threading.Lock()

    def get(self, file: Path, column: str, index: int) -> Any:
        with self._lock:  # A judge decodes its pictures in several threads.
            return self._read(file, column, index)

    def _read(self, file: Path, column: str, index: int) -> Any:
        if file != self._file:
            self._file = file
            self._cursors = {}

        # The cursor is put back only after a read that succeeds, because an error ends its generator.
        cursor = self._cursors.pop(column, None)
        if cursor is None or cursor.index > index:
            cursor = _Cursor(read_columnar([file], [column]))

        while cursor.index < index:
            _, row = next(cursor.rows)
            cursor.cell = row[column]
            cursor.index += 1

        self._cursors[column] = cursor
        return cursor.cell


@contextmanager
def _refusing_damage(file: Path) -> Iterator[None]:
    import pyarrow

    try:
        yield
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise RefusalError(f"{file.name} is cut short, or is no {file.suffix[1:].title()} file.") from error


def _parquet_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    """Yield a Parquet file's rows, each as a batch of its own.

    pyarrow decodes a row group whole. So each group is copied to disk and freed before its pictures are decoded.
    """
    import pyarrow.parquet

    for group in range(pyarrow.parquet.read_metadata(file).num_row_groups):
        with tempfile.NamedTemporaryFile(prefix="editrank-") as spill:
            written = _spill(file, group, columns, spill.name)
            pyarrow.default_memory_pool().release_unused()
            if written:
                yield from _arrow_batches(Path(spill.name), None)


def _spill(file: Path, group: int, columns: Collection[str] | None, target: str) -> bool:
    """Copy one row group into the Arrow file `target`. Return whether it had any rows."""
    import pyarrow.ipc
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, buffer_size=2**20, pre_buffer=False) as table:
        batches = table.iter_batches(1, [group], columns and list(columns), use_threads=False)
        first = next(batches, None)
        if first is None:
            return False

        with pyarrow.ipc.new_stream(target, first.schema) as writer:
            for batch in chain([first], batches):
                writer.write_batch(batch)
                pyarrow.default_memory_pool().release_unused()
    return True


def _arrow_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    """Yield an Arrow file's rows, each as a batch of its own."""
    import pyarrow

    with file.open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
    reader = _open_arrow(pyarrow.BufferReader(pyarrow.py_buffer(mapped)))

    batches = reader
    if isinstance(reader, pyarrow.RecordBatchFileReader):
        batches = map(reader.get_batch, range(reader.num_record_batches))

    for batch in batches:
        selected = batch.select(list(columns)) if columns else batch
        for start in range(len(batch)):
            yield selected.slice(start, 1)
            mapped.madvise(mmap.MADV_DONTNEED)  # or every page that was read would stay in memory


def _open_arrow(source: Any) -> Any:
    """Open either of Arrow's two formats: a file with an index of its batches, or a stream."""
    import pyarrow.ipc

    indexed = source.read(6) == b"ARROW1"
    source.seek(0)
    return pyarrow.ipc.open_file(source) if indexed else pyarrow.ipc.open_stream(source)
