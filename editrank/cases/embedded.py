"""The files that lie inside the cells of a Parquet or Arrow table."""

import io
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from editrank.cases import files
from editrank.cases.records import Opener
from editrank.cases.tables.columnar import Cells
from editrank.errors import RefusalError


@dataclass(frozen=True)
class EmbeddedCell:
    """A cell that may hold a file or a list of files. It is read each time that it is needed, and never kept."""

    cells: Cells
    #: The data set's folder, where a cell that holds only a path finds its file.
    folder: Path
    table: Path
    where: str
    column: str
    index: int

    def openers(self) -> list[Opener]:
        """Return an opener for each file in the cell."""
        return [partial(self._open_item, position) for position, _ in enumerate(self._items())]

    def open_only_file(self) -> IO[bytes]:
        items = self._items()
        if len(items) != 1:
            amount = f"{len(items)} files, and one is needed" if items else "no file"
            raise RefusalError(f"{self.where}: '{self.column}' holds {amount}.")
        return self._open(items[0])

    def _items(self) -> list[Any]:
        cell = self.cells.get(self.table, self.column, self.index)
        items = cell if isinstance(cell, list) else [cell]
        return [item for item in items if (any(item.values()) if isinstance(item, dict) else item)]

    def _open_item(self, position: int) -> IO[bytes]:
        return self._open(self._items()[position])

    def _open(self, item: Any) -> IO[bytes]:
        # `datasets` stores a picture as {"bytes": ..., "path": ...}, and either may be empty.
        if isinstance(item, dict) and not item.get("bytes") and item.get("path"):
            path = files.locate(self.folder, self.table, self.where, item["path"])
            open_file = files.opener(path, f"{self.where}: {item['path']}")
            return open_file()

        data = item.get("bytes") if isinstance(item, dict) else item
        if not isinstance(data, bytes):
            raise RefusalError(f"{self.where}: '{self.column}' holds no file.")
        return io.BytesIO(data)
