"""Handing a command to the site.

The site's apps have common names, such as `benchmarks`, which a user's own code may have too. So they are not installed
under those names. Their folder goes on the path only in a process that the site takes over, and there it goes first.
"""

import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import editrank
from editrank.errors import require_full_install

APPS = ("benchmarks", "judging", "leaderboard")

_CORE = Path(editrank.__file__).resolve().parent
#: A wheel carries the site inside the core's folder, and a checkout has it beside that.
FOLDER = _CORE / "_site" if (_CORE / "_site").is_dir() else _CORE.parent

_is_on_path = False


def is_installed() -> bool:
    return (FOLDER / "leaderboard/management/__main__.py").is_file() and find_spec("django") is not None


def require_site(what: str) -> None:
    if not is_installed():
        require_full_install(what, "django")
        require_full_install(what, "editrank._site")  # Django may be there for another project.


def hand_over(arguments: list[str]) -> None:
    """Run the site's own program in this process. The `arguments` are a command and its flags."""
    global _is_on_path

    require_site(f"editrank {arguments[0]}")
    sys.argv[1:] = arguments
    sys.path.insert(0, str(FOLDER))
    _is_on_path = True
    runpy.run_module("leaderboard.management", run_name="__main__")


def free_names() -> None:
    """Give the apps' names back to the user's code. What is imported of the site still works, but no more can be."""
    global _is_on_path

    if _is_on_path:
        sys.path.remove(str(FOLDER))
        _is_on_path = False
        for name in list(sys.modules):
            if name.partition(".")[0] in APPS:
                del sys.modules[name]
