"""The table of moved names. `tests/compatibility` checks that it is complete; these check how it behaves."""

import ast
import importlib
import subprocess
import sys

import pytest

from editrank.moved.table import EMPTIED_PACKAGES, MOVED_MODULES, MOVED_NAMES
from tests.compatibility.python_names import PACKAGES, ROOT


def run_python(code):
    done = subprocess.run([sys.executable, "-W", "error", "-c", code], capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr


def test_an_old_path_gives_the_very_module_that_the_new_path_gives():
    for old_path, new_path in MOVED_MODULES.items():
        module = importlib.import_module(old_path)
        assert module is importlib.import_module(new_path)
        assert module.__name__ == module.__spec__.name == new_path


def test_a_moved_module_can_be_imported_from_its_old_package():
    for old_path, new_path in MOVED_MODULES.items():
        package, _, name = old_path.rpartition(".")
        imported = {}
        exec(f"from {package} import {name}", imported)
        assert imported[name] is sys.modules[new_path]


def test_no_old_name_has_been_given_to_something_else():
    """The hook is asked only for names that a module lacks, so a reused name would hide the old meaning."""
    for old_path, names in MOVED_NAMES.items():
        module = importlib.import_module(old_path)
        for old_name, new_name in names.items():
            if "." in old_name:
                continue
            new_path, _, name = new_name.rpartition(":")
            new_owner = importlib.import_module(new_path) if new_path else module
            assert getattr(module, old_name) is getattr(new_owner, name), f"{old_path}.{old_name}"


def test_an_old_program_needs_to_import_nothing_first():
    run_python(
        "import sys\n"
        "from leaderboard.client import parcel\n"
        "from leaderboard.intake.glance import glance\n"
        "import leaderboard.ranking.places as places\n"
        "assert parcel.Parcel.__name__ == 'StreamedArchive'\n"
        "assert 'django' not in sys.modules and 'celery' not in sys.modules"
    )


def test_a_name_that_never_existed_is_still_an_error():
    with pytest.raises(ImportError):
        exec("from leaderboard.services.boards import no_such_name")
    with pytest.raises(ModuleNotFoundError):
        importlib.import_module("leaderboard.services.no_such_module")


def test_our_own_code_imports_no_old_path_or_name():
    old_paths = {*MOVED_MODULES, *EMPTIED_PACKAGES}
    for old_path, names in MOVED_NAMES.items():
        old_paths.update(f"{old_path}.{name}" for name in names)

    offences = []
    for package in (*PACKAGES, "tests"):
        for path in (ROOT / package).rglob("*.py"):
            if "compatibility" in path.parts:
                continue
            offences += [f"{path}: {name}" for name in imports_of(path) if name in old_paths]
    assert offences == []


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield node.module
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
