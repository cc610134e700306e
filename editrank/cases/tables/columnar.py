"""Read Parquet and Arrow files, as the Hugging Face hub and `datasets` write them.

Their cells can be whole pictures, so everything here takes care to hold few rows in memory.
"""

import json
import mmap
import tempfile
import threading
from collections.abc import Collection, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any

from editrank.cases.tables.limits import STREAMED, Row, Tally, check_columns, unpacking_meter
from editrank.errors import RefusalError, TooLargeError, require_package

SUFFIXES = (".parquet", ".arrow")
_NO_LABEL = -1
#: A row group of up to this size stays in memory while its rows are used.
_SMALL_GROUP_BYTES = 64_000_000


def is_installed() -> bool:
    """Whether pyarrow is there. The light install leaves it out."""
    return find_spec("pyarrow") is not None


def check_installed_for(file_names: Iterable[str]) -> None:
    if any(name.endswith(SUFFIXES) for name in file_names):
        require_package("Reading Parquet or Arrow", "pyarrow")


def data_files(path: Path) -> list[Path]:
    """List the Parquet and Arrow files at or under `path`, without hidden ones and the caches of `datasets`."""
    candidates = [path] if path.is_file() else sorted(path.rglob("*"))
    return [file for file in candidates if file.suffix in SUFFIXES and not file.name.startswith((".", "cache-"))]


def read_columnar(
    files: Sequence[Path], columns: Collection[str] | None = None, tally: Tally | None = None
) -> Generator[Row, None, None]:
    """Yield the files' rows one at a time, with all their columns or only with `columns`.

    `datasets` stores a class label as a number. It comes back as its name.
    """
    tally = tally or Tally()
    for file in files:
        features = _labelled_features(file)
        with _refusing_damage(file):
            _check_announced_size(file, tally)
            unpacked = unpacking_meter(file.name, file.stat().st_size)

            read_batches = _parquet_batches if file.suffix == ".parquet" else _arrow_batches
            rows = chain.from_iterable(batch.to_pylist() for batch in read_batches(file, columns))
            for number, row in enumerate(rows, 1):
                where = f"{file.name}, row {number}"
                for column in features.keys() & row.keys():
                    row[column] = _with_label_names(f"{where}: '{column}'", row[column], features[column])

                # A file stores a repeated cell once, so its true size shows only here.
                size = tally.add(file.name, (where, row))
                unpacked.add(size.characters + size.file_bytes)
                yield where, row


def _check_announced_size(file: Path, tally: Tally) -> None:
    """Refuse a file by what its index says, before any cell is read."""
    import pyarrow.parquet

    if file.suffix != ".parquet":
        with pyarrow.memory_map(str(file)) as source:
            rows = 0
            for batch in _whole_batches(source):
                rows += len(batch)
                tally.check_room(file.name, rows, cells=rows * batch.num_columns)
        return

    metadata = pyarrow.parquet.read_metadata(file)
    check_columns(file.name, metadata.num_columns)
    tally.check_room(file.name, rows=metadata.num_rows)

    cells = 0
    unpacked = unpacking_meter(file.name, file.stat().st_size)
    for group in map(metadata.row_group, range(metadata.num_row_groups)):
        for column in map(group.column, range(group.num_columns)):
            cells += column.num_values
            unpacked.add(column.total_uncompressed_size)
    tally.check_room(file.name, cells=cells)


def columns_of(file: Path) -> dict[str, bool]:
    """Map each column's name to whether its cells are embedded files."""
    return {field.name: "binary" in str(field.type) for field in _schema_of(file)}


def _schema_of(file: Path) -> Any:
    check_installed_for([file.name])  # Every reading starts with the schema.
    import pyarrow.parquet

    with _refusing_damage(file), pyarrow.memory_map(str(file)) as source:
        schema = pyarrow.parquet.read_schema(source) if file.suffix == ".parquet" else _open_arrow(source).schema
    check_columns(file.name, len(schema))
    return schema


def _labelled_features(file: Path) -> dict[str, Any]:
    """How `datasets` describes each column that holds class labels. A file of another program has no such note."""
    metadata = _schema_of(file).metadata or {}
    with suppress(KeyError, TypeError, ValueError, AttributeError, RecursionError):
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
            if file != self._file:
                self._file = file
                self._cursors = {}

            # The cursor is put back only after a read that succeeds, because an error ends its generator.
            cursor = self._cursors.pop(column, None)
            if cursor is None or cursor.index > index:
                cursor = _Cursor(read_columnar([file], [column], Tally(STREAMED)))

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
    except MemoryError as error:
        raise TooLargeError(f"{file.name} unpacks to more than fits into memory.") from error
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise RefusalError(f"{file.name} is cut short, or is no {file.suffix[1:].title()} file.") from error


def _parquet_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    """Yield a Parquet file's rows, each as a batch of its own.

    pyarrow decodes a row group whole. So a large one is copied to disk and freed before its pictures are decoded.
    """
    import pyarrow.parquet

    metadata = pyarrow.parquet.read_metadata(file)
    for group in range(metadata.num_row_groups):
        batches = _group_batches(file, metadata, group, columns)
        if metadata.row_group(group).total_byte_size <= _SMALL_GROUP_BYTES:
            yield from batches
            continue

        # Windows can neither open a temporary file twice, nor delete one that is still mapped.
        with tempfile.TemporaryDirectory(prefix="editrank-", ignore_cleanup_errors=True) as scratch:
            spill = Path(scratch, "group.arrow")
            written = _spill(file, batches, str(spill))
            pyarrow.default_memory_pool().release_unused()
            if written:
                yield from _arrow_batches(spill, None)


def _group_batches(file: Path, metadata: Any, group: int, columns: Collection[str] | None) -> Iterator[Any]:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetFile(file, metadata=metadata, buffer_size=2**20, pre_buffer=False) as table:
        yield from table.iter_batches(1, [group], columns and list(columns), use_threads=False)


def _spill(file: Path, batches: Iterator[Any], target: str) -> bool:
    """Copy one of a file's row groups into the Arrow file `target`. Return whether it had any rows."""
    import pyarrow.ipc

    first = next(batches, None)
    if first is None:
        return False

    unpacked = unpacking_meter(file.name, file.stat().st_size)
    with pyarrow.OSFile(target, "wb") as sink, pyarrow.ipc.new_stream(sink, first.schema) as writer:
        for batch in chain([first], batches):
            writer.write_batch(batch)
            unpacked.add(sink.tell() - unpacked.total)
            pyarrow.default_memory_pool().release_unused()
    return True


def _arrow_batches(file: Path, columns: Collection[str] | None) -> Iterator[Any]:
    """Yield an Arrow file's rows, each as a batch of its own."""
    import pyarrow

    with file.open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)

    for batch in _whole_batches(pyarrow.BufferReader(pyarrow.py_buffer(mapped))):
        selected = batch.select(list(columns)) if columns else batch
        for start in range(len(batch)):
            yield selected.slice(start, 1)
            if hasattr(mmap, "MADV_DONTNEED"):  # Windows lacks it.
                mapped.madvise(mmap.MADV_DONTNEED)  # or every page that was read would stay in memory


def _whole_batches(source: Any) -> Iterator[Any]:
    import pyarrow

    reader = _open_arrow(source)
    if isinstance(reader, pyarrow.RecordBatchFileReader):
        return map(reader.get_batch, range(reader.num_record_batches))
    return iter(reader)


def _open_arrow(source: Any) -> Any:
    """Open either of Arrow's two formats: a file with an index of its batches, or a stream."""
    import pyarrow.ipc

    indexed = source.read(6) == b"ARROW1"
    source.seek(0)
    return pyarrow.ipc.open_file(source) if indexed else pyarrow.ipc.open_stream(source)
