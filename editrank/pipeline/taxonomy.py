"""The kinds of edit that instructions are proposed for. The usual ones are UnicBench's 22, described in our words."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from editrank.cases import records
from editrank.cases.tables.limits import ON_A_SITE, Row
from editrank.cases.tables.reader import raising_faults, read_table
from editrank.cases.tables.text_files import read_text
from editrank.errors import RefusalError

MAX_SUBTASKS = 200
_COLUMNS = ("name", "description", "group", "start")


@dataclass(frozen=True)
class Subtask:
    name: str
    #: Continues the words "The instruction must".
    description: str = ""
    #: The category above it, if any.
    group: str = ""
    #: How such an instruction starts in English. See `Blank.start`.
    start: str = ""

    @property
    def key(self) -> str:
        """Its category's folder, and its key in a model's reply."""
        return re.sub(r'[\s"]+', "_", self.name)


_UNICBENCH = {
    "Object Editing": [
        ("Subject Addition", "add one new thing that suits the scene, and say where", "Add a"),
        ("Subject Removal", "remove one thing that is visible", "Remove the"),
        ("Subject Replacement", "replace one visible thing by another", "Replace the"),
        ("Counting Change", "change how many there are of a visible thing", "Increase the number of"),
        ("Object Extraction", "isolate one visible thing on a plain background", "Cut out the"),
        ("Portrait Editing", "change a visible person's face, hair or age", "Make the person"),
        ("Text Modification", "change or add writing, and quote the new words", "Write the word"),
    ],
    "Attribute Editing": [
        ("Color Alteration", "give one visible thing another colour", "Change the color of the"),
        ("Material Modification", "make one visible thing of another material", "Change the material of the"),
        ("Motion Change", "change the pose or the action of a visible subject", "Make the"),
        ("Shape-Size Alteration", "change the shape or the size of one visible thing", "Enlarge the"),
        ("Texture Editing", "give one visible surface another texture or pattern", "Cover the"),
    ],
    "Scene Editing": [
        ("Background Change", "put the subject before another background", "Change the background to"),
        ("Lens Zooming", "zoom in on something, or zoom out", "Zoom in on the"),
        ("Style Transfer", "redraw the picture in a named artistic style", "Redraw the picture in the style of"),
        ("Tone Transformation", "change the light, the weather or the season", "Change the lighting to"),
        ("Viewpoint Transformation", "show the scene from another viewpoint", "Show the scene from"),
    ],
    "Reasoning Editing": [
        ("Compound Operation Edits", "ask for two different edits in one sentence", "First remove the"),
        ("Implicit Change Edits", "name an event, and leave its visible effect unsaid", "Show what happens after"),
        ("Multi-object Coordination", "change several visible things so that they match", "Give both the"),
        ("Relation Change", "change how two visible things relate or interact", "Swap the"),
        ("Spatial Reasoning Edits", "move a thing to a place that is given by other things", "Move the"),
    ],
}
UNICBENCH = tuple(
    Subtask(name, description, group.replace(" ", "_"), start)
    for group, subtasks in _UNICBENCH.items()
    for name, description, start in subtasks
)


def read_taxonomy(path: Path, encoding: str | None = None) -> tuple[Subtask, ...]:
    """Read a text with a sub-task on each line, an outline in YAML or JSON, or a table with the column `name`."""
    suffix = path.suffix.lower()
    if suffix == ".txt":
        return taxonomy_from_text(path.name, read_text(path, encoding))
    if suffix in (".yaml", ".yml", ".json"):
        return taxonomy_from_outline(path.name, _load_yaml(path.name, read_text(path, encoding)))
    return _checked(path.name, raising_faults(read_table(path, ["name"], encoding, limits=ON_A_SITE)))


def _load_yaml(name: str, text: str) -> object:
    try:
        return YAML(typ="safe", pure=True).load(text)
    except (YAMLError, RecursionError, ValueError) as error:
        raise RefusalError(f"{name} is not valid YAML or JSON: {str(error)[:300]}") from error


def taxonomy_from_text(origin: str, text: str) -> tuple[Subtask, ...]:
    """Each line is a name, and perhaps a colon and a description."""
    rows = []
    for number, line in enumerate(text.splitlines(), 1):
        name, _, description = line.partition(":")
        if line.strip():
            rows.append((f"{origin}, line {number}", {"name": name, "description": description}))
    return _checked(origin, rows)


def taxonomy_from_outline(origin: str, outline: object) -> tuple[Subtask, ...]:
    """An outline is a list of names or rows, or descriptions by name. Either may stand under the name of a group."""
    return _checked(origin, [(origin, row) for row in _outline_rows(outline, "")])


def _outline_rows(outline: object, group: str) -> Iterator[dict[str, Any]]:
    if not isinstance(outline, Mapping):
        for item in outline if isinstance(outline, list | tuple) else [outline]:
            yield {"group": group} | (dict(item) if isinstance(item, Mapping) else {"name": item})
        return

    for name, value in outline.items():
        if isinstance(value, Mapping | list | tuple) and not group:
            yield from _outline_rows(value, str(name))
        else:
            yield {"name": name, "description": value, "group": group}


def _checked(origin: str, rows: Iterable[Row]) -> tuple[Subtask, ...]:
    """Check the rows of a taxonomy. A sub-task of UnicBench's that has no description gets that one's words."""
    known = {subtask.key.casefold(): subtask for subtask in UNICBENCH}

    subtasks: dict[str, Subtask] = {}
    for where, row in rows:
        if unknown := [column for column in row if column not in _COLUMNS]:
            raise RefusalError(f"{where}: a sub-task has no '{unknown[0]}'. It has: {', '.join(_COLUMNS)}.")

        subtask = Subtask(
            records.name(where, row, "name"),
            records.text(where, row, "description", 500, required=False),
            records.text(where, row, "group", records.MAX_NAME, required=False),
            records.text(where, row, "start", 100, required=False),
        )
        folded_key = subtask.key.casefold()
        if folded_key in subtasks:
            raise RefusalError(f"{where}: the sub-task '{subtask.name}' is listed twice.")
        if not subtask.description and (usual := known.get(folded_key)):
            subtask = replace(usual, group=subtask.group or usual.group, start=subtask.start or usual.start)
        subtasks[folded_key] = subtask

    if not 0 < len(subtasks) <= MAX_SUBTASKS:
        raise RefusalError(f"{origin} has {len(subtasks)} sub-tasks, and needs 1 to {MAX_SUBTASKS}.")
    return tuple(subtasks.values())
