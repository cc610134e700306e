"""How to read a table that was not written for EditRank: its split, its encoding, and the mapping of its columns."""

import json
import re
import shlex
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from editrank.cases.tables.limits import LOCALLY, TableLimits
from editrank.cases.tables.reader import EmbeddedCell
from editrank.cases.tables.text_files import KEY
from editrank.errors import RefusalError
from editrank.protocols.fields import MAX_TEXT, column_name

ABOUT_FILE = "benchmark.json"
#: Writes some of `columns`, `split` and `encoding` in the way that one kind of caller gives them.
Wording = Callable[[Mapping[str, Any]], str]
#: The characters of a whole mapping.
MAX_MAPPING = 2000
#: A column's name in braces, inside a pattern such as `images/{id}.png`.
_SLOT = re.compile(r"\{([^{}]+)\}")
_PICTURE_NAME = re.compile(r"\.(png|jpe?g|webp|bmp|tiff?|gif|avif|heic|mp4|webm|mov)['\"\]\s]*$", re.IGNORECASE)
#: What other tables call our columns, the likeliest first.
_USUAL_NAMES = {
    "instruction": ("prompt", "edit_prompt", "edit_instruction", "editing_instruction", "ins_en", "edit", "text"),
    "category": ("edit_type", "task_type", "task", "subtask", "type", "class"),
    "id": ("case_id", "sample_id", "img_id", "image_id", "index", "idx", "uid", "key"),
    "language": ("lang", "instruction_language"),
}
TURN_NUMBERS = ("turn_index", "turn_id", "turn")
#: Words in the name of a column of pictures that give its role away. The first role that fits counts.
_ROLE_WORDS = {
    "mask": {"mask"},
    "target": {"target", "gt", "output", "edited", "answer", "after"},
    "references": {"reference", "references", "ref", "refs"},
    "source": {"source", "src", "original", "orig", "ori", "before"},
}


def in_about_file(options: Mapping[str, Any]) -> str:
    """This suits any caller, even one that has no options of its own."""
    return f"{json.dumps(options, ensure_ascii=False)} in the folder's {ABOUT_FILE}"


def as_flags(options: Mapping[str, Any]) -> str:
    flags = [f"--column {_quoted(pair)}" for pair in as_pairs(options.get("columns", {}))]
    flags += [f"--{name} {_quoted(value)}" for name, value in options.items() if name != "columns"]
    return " ".join(flags)


def as_arguments(options: Mapping[str, Any]) -> str:
    arguments = [f"{name}={json.dumps(value, ensure_ascii=False)}" for name, value in options.items()]
    return f"load_benchmark(..., {', '.join(arguments)})"


def as_fields(options: Mapping[str, Any]) -> str:
    """The admin's form has a field for each option."""
    entries = []
    for name, value in options.items():
        text = ", ".join(as_pairs(value)) if name == "columns" else value
        entries.append(f'"{text}" in the field {name.title()}')
    return " and ".join(entries)


def as_pairs(columns: Mapping[str, str]) -> list[str]:
    return [f"{ours}={theirs}" for ours, theirs in columns.items()]


def _quoted(word: str) -> str:
    return word if re.fullmatch(r"[-\w=/.{}]+", word) else shlex.quote(word)


@dataclass(frozen=True)
class TableOptions:
    """How to read a table that was not written for EditRank."""

    #: For each of our columns, the table's column or a pattern of several. An empty text leaves ours unused.
    columns: Mapping[str, str] = field(default_factory=dict)
    #: Which of a data set's splits to read, such as "dev".
    split: str = ""
    #: None means UTF-8, or what the file's byte order mark says.
    encoding: str | None = None
    wording: Wording = field(default=in_about_file, compare=False)
    limits: TableLimits = LOCALLY

    @property
    def given(self) -> dict[str, Any]:
        """The options that have a value."""
        values = {"columns": dict(self.columns), "split": self.split, "encoding": self.encoding}
        return {name: value for name, value in values.items() if value}

    def advice(self, **options: Any) -> str:
        """Tell this caller how to give these options, as in "--split dev"."""
        return self.wording(options)


NO_OPTIONS = TableOptions()


def parse_mapping(texts: Iterable[str]) -> dict[str, str]:
    """Read pairs such as `instruction=prompt`."""
    pairs = []
    for text in texts:
        ours, equals_sign, theirs = text.partition("=")
        if not equals_sign or not ours.strip():
            raise RefusalError(f"'{text[:100]}' must be our column, '=' and the table's, as in instruction=prompt.")
        pairs.append((ours, theirs))
    return clean_mapping(pairs)


def clean_mapping(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Spell our side of each pair as the code does."""
    mapping: dict[str, str] = {}
    for ours, theirs in pairs:
        if not isinstance(ours, str) or not isinstance(theirs, str):
            raise RefusalError('The columns must map text to text, as in {"instruction": "prompt"}.')

        earlier = mapping.setdefault(column_name(ours), theirs.strip())
        if earlier != theirs.strip():
            raise RefusalError(f"'{ours.strip()}' is mapped to both '{earlier}' and '{theirs.strip()}'. Keep one.")

    if sum(len(ours) + len(theirs) for ours, theirs in mapping.items()) > MAX_MAPPING:
        raise RefusalError(f"The mapping of columns is longer than the limit of {MAX_MAPPING:,} characters.")
    return mapping


def columns_used(pattern: str) -> list[str]:
    """The table's columns that one side of a mapping names."""
    names = _SLOT.findall(pattern) or [pattern]
    return [column_name(name) for name in names if name]


def renamed(where: str, row: Mapping[str, Any], mapping: Mapping[str, str]) -> dict[str, Any]:
    """Apply the mapping to a row. A column that it names is used up."""
    values = {"key": row[KEY], **row} if KEY in row else dict(row)

    mapped = {}
    used = set()
    for ours, theirs in mapping.items():
        used.update(columns_used(theirs))
        if _SLOT.search(theirs):
            mapped[ours] = _filled(where, theirs, values)
        elif theirs:
            mapped[ours] = values.get(column_name(theirs))

    return {column: value for column, value in row.items() if column not in used} | mapped


def _filled(where: str, pattern: str, values: Mapping[str, Any]) -> str | None:
    """Fill in a pattern. It gives nothing if one of its cells is empty."""
    cells = {name: values.get(name) for name in columns_used(pattern)}
    if any(cell in (None, "") for cell in cells.values()):
        return None

    for name, cell in cells.items():
        if type(cell) not in (str, int) or len(str(cell)) > MAX_TEXT:
            raise RefusalError(
                f"{where}: '{name}' must be one piece of text, and a short one, to stand in '{pattern}'."
            )
    return _SLOT.sub(lambda slot: str(cells[column_name(slot[1])]), pattern)


def holds_pictures(cell: object) -> bool:
    """Tell whether a cell holds pictures or names their files. A text such as "the red car" does neither."""
    if isinstance(cell, list):
        return bool(cell) and all(map(holds_pictures, cell))
    return isinstance(cell, EmbeddedCell) or (isinstance(cell, str) and bool(_PICTURE_NAME.search(cell[-30:])))


def picture_columns(rows: Sequence[Mapping[str, Any]]) -> list[str]:
    columns: dict[str, None] = {}
    for row in rows:
        columns.update({column: None for column, cell in row.items() if holds_pictures(cell)})
    return list(columns)


def picture_role(column: str) -> str:
    """The role that the name of a column of pictures gives away. It is empty for a name such as `image`."""
    words = set(re.findall("[a-z]+", column))
    return next((role for role, role_words in _ROLE_WORDS.items() if words & role_words), "")


def suggest_mapping(rows: Sequence[Mapping[str, Any]], present: Collection[str]) -> dict[str, str]:
    """Guess, from names and cells, where a table has those of our columns that are not `present`.

    Of two columns that fit equally well, neither is chosen.
    """
    columns = list(dict.fromkeys(column for row in rows for column in row))
    suggested = _suggest_pictures(picture_columns(rows), present)

    for ours, usual_names in _USUAL_NAMES.items():
        free_columns = [name for name in columns if name not in suggested.values()]
        candidates = [name for name in usual_names if name in free_columns][:1]
        if ours == "instruction" and not candidates:
            candidates = [name for name in free_columns if re.search("instruct|prompt", name)]
        if len(candidates) == 1 and ours not in present:
            suggested[ours] = candidates[0]

    # Where each turn has a row of its own, an id repeats.
    turn_numbers = [name for name in TURN_NUMBERS if name in columns]
    if "id" in suggested and turn_numbers:
        suggested["id"] = f"{{{suggested['id']}}}_{{{turn_numbers[0]}}}"
    return suggested


def _suggest_pictures(columns: Sequence[str], present: Collection[str]) -> dict[str, str]:
    """No references are suggested, since some tables call the right answer a reference, and a model would get it."""
    suggested = {}
    for role in ("source", "mask", "target"):
        candidates = [column for column in columns if picture_role(column) == role]
        if role == "source" and not candidates:
            candidates = [column for column in columns if not picture_role(column)]
        if len(candidates) == 1 and role not in present:
            suggested[role] = candidates[0]
    return suggested
