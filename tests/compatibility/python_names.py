"""The Python names that the manual shows, with their signatures."""

import dataclasses
import enum
import importlib
import inspect
import re
import typing
from pathlib import Path

PACKAGES = ("benchmarks", "editrank", "judging", "leaderboard")
ROOT = Path(__file__).parents[2]
_LIBRARY_PAGES = (
    "researchers/python.md",
    "researchers/rewards.md",
    "researchers/verifying.md",
    "benchmark-owners/curation.md",
)
_PLUGIN_PAGES = ("contributors/extending.md",)
#: A program gets these from EditRank, and never makes one.
_RECEIVED = ("Benchmark", "Case", "Comparison", "Judge", "Medium", "Options", "Request", "Result", "Score", "Snapshot")
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")
#: It holds the place of an optional parameter that the manual does not show.
_UNSHOWN = "_"


def documented_names():
    """For each public module, its names and their members. A function or class has its parameters, or else None."""
    modules = {}
    for module, names in _public_modules().items():
        shown = _names_in_code(_LIBRARY_PAGES if module == "editrank" else _PLUGIN_PAGES)
        found = {}
        for name in names:
            value = look_up(module, name)
            found[name] = None if name in _RECEIVED else _shown_parameters(value, shown)
            for member in sorted(_members_of(value) & shown):
                found[f"{name}.{member}"] = _shown_parameters(look_up(module, f"{name}.{member}"), shown)
        modules[module] = found
    return modules


def _public_modules():
    """The library, and the table of names for plugins."""
    modules = {"editrank": importlib.import_module("editrank").__all__}
    page = (ROOT / "docs/contributors/extending.md").read_text("utf-8")
    table = page.partition("## The public Python interface")[2]
    for module, names in re.findall(r"^\| `([\w.]+)` \| (`[^|]*) \|", table, re.MULTILINE):
        modules.setdefault(module, []).extend(re.findall(r"\w+", names))
    return modules


def _names_in_code(pages):
    """The words that these pages show as a name by itself, as an attribute, as a call or as a keyword."""
    names = set()
    for page in pages:
        for code in re.findall(r"```.*?```|`[^`]*`", (ROOT / "docs" / page).read_text("utf-8"), re.DOTALL):
            names.update(re.findall(r"(?<=[`.])[A-Za-z]\w*|\b[A-Za-z]\w*(?=[=(]| = )", code))
    return names


def _members_of(value):
    if not inspect.isclass(value):
        return set()
    return {*vars(value), *inspect.get_annotations(value)}


def _shown_parameters(value, shown):
    parameters = parameters_of(value)
    if parameters is None:
        return None

    kept = []
    for text in parameters:
        parameter = Parameter.parse(text)
        is_shown = parameter.name in shown or not parameter.optional
        kept.append(text if is_shown else f"{_UNSHOWN} {parameter.kind}=")
    return kept


def look_up(module, name):
    """Raises ImportError or AttributeError if the name has gone."""
    owner_name, _, member = name.partition(".")
    owner = getattr(importlib.import_module(module), owner_name)
    if not member:
        return owner
    # The fields of dataclasses, and bare annotations, are no attributes of their class.
    tables = ("__dataclass_fields__", "__annotations__")
    if not hasattr(owner, member) and any(member in getattr(owner, table, ()) for table in tables):
        return None
    return inspect.getattr_static(owner, member)


def parameters_of(value):
    """Each parameter as "name KIND", followed by "=" if it has a default."""
    if isinstance(value, classmethod | staticmethod):
        value = value.__func__
    if inspect.isclass(value) and not typing.get_origin(value):
        own_constructor = dataclasses.is_dataclass(value) or "__init__" in vars(value)
        if not own_constructor or issubclass(value, enum.Enum | dict):
            return None
    elif not inspect.isfunction(value) and not inspect.isfunction(inspect.getattr_static(value, "__wrapped__", None)):
        return None
    return [
        f"{one.name} {one.kind.name}{'' if one.default is one.empty else '='}"
        for one in inspect.signature(value).parameters.values()
    ]


@dataclasses.dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    optional: bool

    @classmethod
    def parse(cls, text):
        name, kind = text.removesuffix("=").split()
        return cls(name, kind, text.endswith("=") or kind in _VARIADIC)


def signature_breaks(released, current):
    """Why a call that fitted the released parameters may not fit the current ones. Empty if every call does."""
    old = [Parameter.parse(text) for text in released]
    new = [Parameter.parse(text) for text in current]
    new_by_name = {one.name: one for one in new}
    breaks = []
    needs_keyword = False  # A reader of the manual cannot reach past an unshown parameter by position.
    for index, parameter in enumerate(old):
        if parameter.name == _UNSHOWN:
            needs_keyword = True
            continue
        successor = new_by_name.get(parameter.name)
        if successor is None:
            breaks.append(f"{parameter.name} has gone")
        elif successor.kind not in (parameter.kind, "POSITIONAL_OR_KEYWORD"):
            breaks.append(f"{parameter.name} is passed in another way")
        elif parameter.kind in _BY_POSITION and not needs_keyword and new.index(successor) != index:
            breaks.append(f"{parameter.name} has moved")
        elif parameter.optional and not successor.optional:
            breaks.append(f"{parameter.name} has lost its default")
    old_names = {one.name for one in old}
    breaks += [f"{one.name} is new and required" for one in new if one.name not in old_names and not one.optional]
    return breaks
