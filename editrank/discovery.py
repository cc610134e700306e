"""Finding judges, protocols and importers: those built in, and those that other packages add.

A package adds one with an entry point, whose name becomes the name of the judge, protocol or importer:

    [project.entry-points."editrank.protocols"]
    my-protocol = "my_package.rubric:PROTOCOL"

The groups are `editrank.judges`, `editrank.protocols` and `editrank.importers`.
"""

import importlib
import logging
import pkgutil
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import EntryPoint, entry_points
from importlib.util import find_spec
from types import ModuleType
from typing import TypeVar

from editrank.errors import RefusalError

logger = logging.getLogger(__name__)

T = TypeVar("T")


class Registry(dict[str, T]):
    """The judges, protocols or importers by name: first those built in, and then the plugins."""

    def __init__(self, built_in: Mapping[str, T]) -> None:
        super().__init__(built_in)
        #: For each plugin that was left out, by its name, a message that names its package and the cause.
        self.problems: dict[str, str] = {}


def import_submodules(package: str) -> dict[str, ModuleType]:
    """Import every module of one of our own packages, and return them by their short names."""
    folders = importlib.import_module(package).__path__
    return {info.name: importlib.import_module(f"{package}.{info.name}") for info in pkgutil.iter_modules(folders)}


def known_modules(name: str) -> dict[str, ModuleType]:
    """Import the module of this name, such as "protocol", from each published benchmark that has one.

    They come by the name of the benchmark's folder in `editrank/known/`, in alphabetical order.
    """
    folders = pkgutil.iter_modules(importlib.import_module("editrank.known").__path__)
    module_names = {folder.name: f"editrank.known.{folder.name}.{name}" for folder in folders if folder.ispkg}
    return {folder: importlib.import_module(module) for folder, module in module_names.items() if find_spec(module)}


def with_plugins(
    group: str, expected_type: type[T], built_in: Mapping[str, T], prepare: Callable[[EntryPoint, T], T]
) -> Registry[T]:
    """Add a group's entry points. One that cannot be used is logged and left out, so that the site stays up.

    `prepare` gets each loaded object and returns the one to register. It raises an error to reject the plugin.
    """
    registry = Registry(built_in)
    for name, entries in _entries_by_name(group).items():
        try:
            if name in built_in:
                raise RefusalError("A built-in one has that name.")
            if len(entries) > 1:
                raise RefusalError("Only one package may use a name.")
            registry[name] = prepare(entries[0], _load(entries[0], expected_type))
        except (Exception, SystemExit) as error:  # Importing a package runs its code, which may do anything.
            packages = " and ".join(sorted(map(_package_name, entries)))
            registry.problems[name] = f"The plugin '{name}' ({group}) from {packages} is left out. {_cause(error)}"
            logger.warning("%s", registry.problems[name])

    return registry


@contextmanager
def blaming_plugin(entry: EntryPoint, refusal_type: type[RefusalError] = RefusalError) -> Iterator[None]:
    """Turn a crash in a loaded plugin's code into a refusal that names its package. Its own refusals pass."""
    try:
        yield
    except RefusalError:
        raise
    except Exception as error:
        message = f"The plugin '{entry.name}' ({entry.group}) from {_package_name(entry)} failed. {_cause(error)}"
        raise refusal_type(message) from error


def _entries_by_name(group: str) -> dict[str, list[EntryPoint]]:
    try:
        entries = entry_points(group=group)
    except (TypeError, ValueError) as error:  # One malformed entry_points.txt, in any package, ends the search.
        logger.warning("No plugin is loaded, since a package's entry points cannot be read. %s", _cause(error))
        return {}

    by_name = defaultdict(list)
    for entry in sorted(entries, key=lambda entry: entry.name):
        by_name[entry.name].append(entry)
    return by_name


def _load(entry: EntryPoint, expected_type: type[T]) -> T:
    plugin = entry.load()
    if not isinstance(plugin, expected_type):
        raise RefusalError(f"{entry.value} must be of the type {expected_type.__name__}, not {type(plugin).__name__}.")
    return plugin


def _package_name(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _cause(error: BaseException) -> str:
    return str(error) if isinstance(error, RefusalError) else f"{type(error).__name__}: {error}"
