"""Rows of Parquet and Arrow files, as the Hugging Face hub and `datasets` write them."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from benchmarks.errors import RefusalError
from benchmarks.importers.tables import Row

_SUFFIXES = (".parquet", ".arrow")


def data_files(path: Path) -> list[Path]:
    found = [path] if path.is_file() else sorted(path.rglob("*"))
    return [file for file in found if file.suffix in _SUFFIXES and not file.name.startswith((".", "cache-"))]


def read_columnar(files: Sequence[Path]) -> Iterator[Row]:
    """A few rows at a time, since their cells can be whole pictures."""
    import pyarrow

    for file in files:
        try:
            rows = (row for batch in _batches(file) for row in batch.to_pylist())
            for number, row in enumerate(rows, 1):
                yield f"{file.name}, row {number}", row
        except (pyarrow.ArrowException, OSError) as error:
            raise RefusalError(f"{file.name} is cut short, or is no {file.suffix[1:].title()} file.") from error


def _batches(file: Path) -> Iterator[Any]:
    import pyarrow.parquet

    with pyarrow.memory_map(str(file)) as source:
        if file.suffix == ".parquet":
            yield from pyarrow.parquet.ParquetFile(source).iter_batches(batch_size=8)
        else:
            for batch in pyarrow.ipc.open_stream(source):
                yield from (batch.slice(start, 8) for start in range(0, len(batch), 8))
