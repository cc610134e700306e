"""Writing kept triplets as Parquet files that `datasets.load_dataset` opens, with the pictures inside."""

import json
from pathlib import Path
from typing import Any

import pyarrow
from pyarrow import parquet

from editrank.media.inputs import Media
from editrank.pipeline.work import Result

TEXTS = ("id", "model", "category", "instruction", "recaption", "source_caption", "output_caption")
PICTURES = ("source", "output")
#: A row group is held in memory until it has this many rows or bytes.
_GROUP_ROWS = 100
_GROUP_BYTES = 32_000_000
#: A new file starts after this many rows or bytes.
FILE_ROWS = 10_000
FILE_BYTES = 500_000_000


def _schema() -> Any:
    """The metadata tells `datasets` which columns to decode as pictures."""
    picture = pyarrow.struct([("bytes", pyarrow.binary()), ("path", pyarrow.string())])
    features = {name: {"dtype": "string", "_type": "Value"} for name in TEXTS}
    features |= {name: {"_type": "Image"} for name in PICTURES}

    columns = [(name, pyarrow.string()) for name in TEXTS] + [(name, picture) for name in PICTURES]
    return pyarrow.schema(columns, metadata={"huggingface": json.dumps({"info": {"features": features}})})


class ParquetShards:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._schema = _schema()
        self._files = 0
        self._writer: Any = None

        self._group: list[dict[str, object]] = []
        self._group_bytes = 0
        self._file_rows = 0
        self._file_bytes = 0

    def add(self, result: Result, pictures: tuple[Media, ...]) -> None:
        row: dict[str, object] = {name: result[name] for name in TEXTS}
        for name, picture in zip(PICTURES, pictures, strict=True):
            content = picture.content()
            row[name] = {"bytes": content, "path": None}
            self._group_bytes += len(content)

        self._group.append(row)
        if len(self._group) >= _GROUP_ROWS or self._group_bytes >= _GROUP_BYTES:
            self._write_group()
        if self._file_rows >= FILE_ROWS or self._file_bytes >= FILE_BYTES:
            self.close()

    def close(self) -> None:
        """Finish the present file. A further row would start the next."""
        if self._group:
            self._write_group()
        if self._writer:
            self._writer.close()
        self._writer = None
        self._file_rows = 0
        self._file_bytes = 0

    def _write_group(self) -> None:
        if self._writer is None:
            self._writer = parquet.ParquetWriter(self._folder / f"train-{self._files:05}.parquet", self._schema)
            self._files += 1
        self._writer.write_table(pyarrow.Table.from_pylist(self._group, self._schema))

        self._file_rows += len(self._group)
        self._file_bytes += self._group_bytes
        self._group = []
        self._group_bytes = 0
