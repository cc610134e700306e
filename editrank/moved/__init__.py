"""Keeps the import paths and names of earlier releases working.

`table.py` lists what has moved, and this module is the import hook that reads it. `wrappers/` holds thin stand-ins
for things that were replaced outright. Every top-level package calls `install`, since an old program may import any
of them first.
"""

import importlib
import inspect
import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any

from editrank.moved.table import EMPTIED_PACKAGES, MOVED_MODULES, MOVED_NAMES


def install() -> None:
    """Add the import hook. A second call does nothing."""
    if _FINDER in sys.meta_path:
        return
    sys.meta_path.insert(0, _FINDER)

    # This package is imported before the hook can see it.
    _add_old_names(sys.modules["editrank"], "editrank")


class _MovedNamesFinder(MetaPathFinder):
    """Handles the modules that the table lists, and leaves every other import to Python."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        if name in EMPTIED_PACKAGES:
            return ModuleSpec(name, loader=None, is_package=True)

        if name in MOVED_MODULES:
            return ModuleSpec(name, _MovedModuleLoader())

        if name in MOVED_NAMES:
            spec = PathFinder.find_spec(name, path)
            if spec is not None:
                spec.loader = _LoaderWithOldNames(spec.loader)  # type: ignore[assignment]
            return spec

        return None


class _MovedModuleLoader(Loader):
    """Answers an old path with the module at the new path, so that the code is never loaded twice."""

    def exec_module(self, placeholder: ModuleType) -> None:
        old_path = placeholder.__name__
        module = importlib.import_module(MOVED_MODULES[old_path])
        _add_old_names(module, old_path)

        # An import gives whatever is in `sys.modules` once the loader has finished.
        sys.modules[old_path] = module


class _LoaderWithOldNames:
    """Loads a module that has not moved in the usual way, and then adds the names that it used to have."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def exec_module(self, module: ModuleType) -> None:
        self._loader.exec_module(module)
        _add_old_names(module, module.__name__)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)


def _add_old_names(module: ModuleType, old_path: str) -> None:
    """Old names are looked up when they are used, so that adding them imports nothing."""
    renamed = MOVED_NAMES.get(old_path, {})
    earlier_lookup = vars(module).get("__getattr__")

    def look_up(name: str) -> Any:
        if name in renamed:
            module_path, _, new_name = renamed[name].rpartition(":")
            owner = importlib.import_module(module_path) if module_path else module
            return getattr(owner, new_name)
        if f"{old_path}.{name}" in MOVED_MODULES:
            return importlib.import_module(f"{old_path}.{name}")
        if earlier_lookup is not None:
            return earlier_lookup(name)
        raise AttributeError(f"module '{module.__name__}' has no attribute '{name}'")

    vars(module)["__getattr__"] = look_up

    for old_name, new_name in renamed.items():
        if "." in old_name:
            _add_old_member(module, old_name, new_name)


def _add_old_member(module: ModuleType, old_name: str, new_name: str) -> None:
    """Give a class a method or property under its old name as well."""
    class_name, _, old_member = old_name.partition(".")
    new_member = new_name.rpartition(".")[2]

    owner = getattr(module, class_name)
    setattr(owner, old_member, inspect.getattr_static(owner, new_member))


_FINDER = _MovedNamesFinder()
