"""Describe what a folder holds, for the message of an import that did not find what it expected."""

from collections import Counter
from itertools import islice
from pathlib import Path

from editrank.cases.tables import columnar, text_files
from editrank.errors import RefusalError, TooLargeError

_MOST_FILES = 20_000
_SHOWN = 4


def contents_of(folder: Path) -> str:
    """Return a sentence that names the first tables with their columns, and counts the other files by kind."""
    paths = islice(folder.rglob("*"), _MOST_FILES) if folder.is_dir() else [folder]
    files = sorted(path for path in paths if path.is_file() and not is_hidden(path, folder))
    table_suffixes = (*columnar.SUFFIXES, *text_files.TABLE_SUFFIXES)
    shown_tables = [path for path in files if path.suffix.lower() in table_suffixes][:_SHOWN]

    parts = [f"{path.name} ({_describe_columns(path)})" for path in shown_tables]
    kinds = Counter(path.suffix.lower() or "other" for path in files if path not in shown_tables)
    for kind, count in kinds.most_common(_SHOWN):
        noun = "file" if count == 1 else "files"
        parts.append(f"{count:,} {kind} {noun}")
    return f"Found: {'; '.join(parts) or 'no files'}."


def is_hidden(path: Path, folder: Path) -> bool:
    """Tell whether a path below `folder` is hidden, or is the metadata that macOS adds to a zip."""
    return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)


def _describe_columns(table: Path) -> str:
    try:
        if table.suffix in columnar.SUFFIXES:
            names = list(columnar.columns_of(table))
        else:
            _, first_row = next(text_files.read_rows(table, ()), ("", {}))
            names = list(first_row)
    except TooLargeError:
        return "too large"
    except RefusalError:
        return "unreadable"
    return f"columns {', '.join(names)[:200]}" if names else "no columns"
