"""Parsing YAML into plain values, with the line of each. Every scalar stays text, so that `label: No` is no boolean."""

from dataclasses import dataclass, field
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode

from editrank.errors import RefusalError

MAX_CHARACTERS = 100_000
#: The keys and list indices that lead to a value.
Place = tuple[str | int, ...]
#: An alias repeats a value, so a short file could otherwise unfold without end.
_MAX_VALUES = 5000
_MAX_DEPTH = 8


@dataclass
class Document:
    """A parsed file."""

    #: What messages call it.
    name: str
    content: Any = None
    lines: dict[Place, int] = field(default_factory=dict)

    def refusal(self, place: Place, message: str) -> RefusalError:
        """Make a refusal that names the line of a value. For a missing value, that is the line of what lacks it."""
        while place and place not in self.lines:
            place = place[:-1]
        return RefusalError(f"{self.name}, line {self.lines.get(place, 1)}: {message}")


def parse(text: str, name: str) -> Document:
    if len(text) > MAX_CHARACTERS:
        raise RefusalError(f"{name} is longer than the limit of {MAX_CHARACTERS:,} characters.")

    try:
        root = YAML(typ="base", pure=True).compose(text)
    except YAMLError as error:
        raise RefusalError(_syntax_message(error, text, name)) from error
    except (RecursionError, AssertionError) as error:  # The parser asserts that it knows the YAML version.
        raise RefusalError(f"{name}, line 1: it is nested too deeply, or is in an unknown version of YAML.") from error

    document = Document(name)
    if root is not None:
        document.content = _plain(root, (), document)
    return document


def _syntax_message(error: YAMLError, text: str, name: str) -> str:
    mark = getattr(error, "problem_mark", None)
    line = mark.line + 1 if mark else text.count("\n", 0, getattr(error, "position", 0)) + 1
    problem = getattr(error, "problem", None) or "a character that is not text"
    return (
        f"{name}, line {line}: not valid YAML ({problem}). "
        "Indent with spaces, and put quotation marks around text that holds a colon."
    )


def _plain(node: Node, place: Place, document: Document) -> Any:
    """Turn a node into dicts, lists and text. A key without a value is left out."""
    document.lines.setdefault(place, node.start_mark.line + 1)
    if len(place) > _MAX_DEPTH or len(document.lines) > _MAX_VALUES:
        raise document.refusal(place, f"the file has over {_MAX_VALUES:,} values, or over {_MAX_DEPTH} levels.")

    if isinstance(node, SequenceNode):
        return [_plain(item, (*place, index), document) for index, item in enumerate(node.value)]
    if not isinstance(node, MappingNode):
        return node.value

    values = {}
    for key_node, value_node in node.value:
        key = key_node.value if isinstance(key_node.value, str) else "?"
        is_repeated = (*place, key) in document.lines
        document.lines[(*place, key)] = key_node.start_mark.line + 1
        if is_repeated:
            raise document.refusal((*place, key), f"'{key[:60]}' is given twice.")

        # Inside braces, a comma ends the text, and the rest of the sentence becomes a key without a value.
        if value_node.value == "" and node.flow_style and not value_node.style:
            raise document.refusal((*place, key), f"'{key[:60]}' has no value. Quote text that holds a comma.")
        if value_node.value != "":
            values[key] = _plain(value_node, (*place, key), document)
    return values
