"""The code behind the public names in `editrank/__init__.py`. It needs no Django, database or data folder."""

from importlib.util import find_spec
from pathlib import Path


def _check_packages() -> None:
    """Our other packages have common names. If the caller's project hides one, say so, or the error would puzzle."""
    ours = Path(__file__).resolve().parents[2]
    for name in ("benchmarks", "judging", "leaderboard"):
        spec = find_spec(name)
        if spec and spec.origin and not Path(spec.origin).resolve().is_relative_to(ours / name):
            raise ImportError(
                f"EditRank has a package called '{name}', and {spec.origin} hides it. Rename that, or run the judge "
                "in a process of its own with `editrank serve_judge`."
            )


_check_packages()
