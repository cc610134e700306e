"""The public names of the Python packages, with their signatures.

Names are looked up in the running program. So a name that has moved still counts, as long as its old path imports.
"""

import ast
import dataclasses
import enum
import importlib
import inspect
import typing
from pathlib import Path

PACKAGES = ("benchmarks", "editrank", "judging", "leaderboard")
ROOT = Path(__file__).parents[2]
_BY_POSITION = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")
_VARIADIC = ("VAR_POSITIONAL", "VAR_KEYWORD")


def public_names():
    """For each module, its public names. A function or class has its parameters, and anything else has None."""
    modules = {}
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            if "migrations" in path.parts or path.name == "__main__.py":
                continue
            module = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
            names = _defined_in(ast.parse(path.read_text("utf-8")).body)
            modules[module] = {name: parameters_of(look_up(module, name)) for name in names}
    return modules


def _defined_in(statements, prefix=""):
    for statement in statements:
        for name in _names_of(statement):
            if name.startswith("_"):
                continue
            yield prefix + name
            if isinstance(statement, ast.ClassDef) and not prefix:
                yield from (one for one in _defined_in(statement.body, f"{name}.") if not one.endswith(".Meta"))


def _names_of(statement):
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name) | ast.AnnAssign(target=ast.Name(id=name)):
            return [name]
        case ast.Assign(targets=[ast.Name(id="__all__")], value=value):
            return ast.literal_eval(value)
        case ast.Assign(targets=[ast.Name(id=name)]):
            return [name]
        case ast.Assign(targets=[ast.Tuple(elts=targets)]):
            return [target.id for target in targets]
    return []


def look_up(module, name):
    """Raises ImportError or AttributeError if the name has gone."""
    owner_name, _, member = name.partition(".")
    owner = getattr(importlib.import_module(module), owner_name)
    if not member:
        return owner
    # The fields of dataclasses, forms and serializers, and bare annotations, are no attributes of their class.
    tables = ("__dataclass_fields__", "declared_fields", "_declared_fields", "__annotations__")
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
    for index, parameter in enumerate(old):
        successor = new_by_name.get(parameter.name)
        if successor is None:
            breaks.append(f"{parameter.name} has gone")
        elif successor.kind not in (parameter.kind, "POSITIONAL_OR_KEYWORD"):
            breaks.append(f"{parameter.name} is passed in another way")
        elif parameter.kind in _BY_POSITION and new.index(successor) != index:
            breaks.append(f"{parameter.name} has moved")
        elif parameter.optional and not successor.optional:
            breaks.append(f"{parameter.name} has lost its default")
    old_names = {one.name for one in old}
    breaks += [f"{one.name} is new and required" for one in new if one.name not in old_names and not one.optional]
    return breaks
