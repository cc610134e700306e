"""What a folder holds, in words, for an import that did not find what it expected."""

from collections import Counter
from itertools import islice
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.importers import columnar, tables

_MOST_FILES = 20_000
_SHOWN = 4


def contents_of(folder: Path) -> str:
    """A sentence with the first tables and their columns, and the number of other files of each kind."""
    paths = islice(folder.rglob("*"), _MOST_FILES) if folder.is_dir() else [folder]
    files = sorted(path for path in paths if path.is_file() and not is_hidden(path, folder))
    table_suffixes = (*columnar.SUFFIXES, *tables.TABLE_SUFFIXES)
    shown_tables = [path for path in files if path.suffix.lower() in table_suffixes][:_SHOWN]

    parts = [f"{path.name} ({_columns(path)})" for path in shown_tables]
    kinds = Counter(path.suffix.lower() or "other" for path in files if path not in shown_tables)
    parts += [f"{count:,} {kind} file{'s' * (count != 1)}" for kind, count in kinds.most_common(_SHOWN)]
    return f"Found: {'; '.join(parts) or 'no files'}."


def is_hidden(path: Path, folder: Path) -> bool:
    return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)


def _columns(table: Path) -> str:
    try:
        if table.suffix in columnar.SUFFIXES:
            names = list(columnar.columns_of(table))
        else:
            names = list(next(tables.read_rows(table, ()), ("", {}))[1])
    except RefusalError:
        return "unreadable"
    return f"columns {', '.join(names)[:200]}" if names else "no columns"
