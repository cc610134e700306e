"""The site's apps and a user's own modules of the same names do not get in each other's way."""

from urllib.request import urlopen

import pytest

from editrank.cli import site
from tests.support.files import write_benchmark
from tests.support.installation import Installation

MODEL = """
import benchmarks, judging

def edit(image, instruction):
    import leaderboard
    return image.rotate(benchmarks.ANGLE + judging.ANGLE + leaderboard.ANGLE)
"""


@pytest.fixture
def machine(tmp_path):
    """Its working folder is on PYTHONPATH too, and has the user's own `benchmarks`, `judging` and `leaderboard`."""
    for path in ("benchmarks/__init__.py", "judging/__init__.py", "leaderboard.py"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text("ANGLE = 5\n")
    (tmp_path / "mine.py").write_text(MODEL)
    write_benchmark(tmp_path / "toy")

    judge = {"EDITRANK_JUDGE": "endpoint", "EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_WORKER_JUDGES": "none"}
    return Installation(tmp_path / "data", PYTHONPATH=str(tmp_path), EDITRANK_STARTER="false", **judge)


def test_a_function_gets_the_users_modules_with_a_folder_of_cases(machine):
    result = machine.run("run", "mine:edit", "--benchmark", "toy", "--out", "run")
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_a_function_gets_the_users_modules_with_an_imported_benchmark(machine):
    assert machine.run("import_benchmark", "toy", "--slug", "stored").returncode == 0

    result = machine.run("run", "mine:edit", "--benchmark", "stored", "--out", "run")
    assert result.returncode == 0, result.stderr


@pytest.mark.slow
def test_the_site_and_its_workers_start_among_the_users_modules(machine, tmp_path):
    del machine.environment["PYTHONPATH"]
    (tmp_path / "whitenoise.py").write_text("raise ImportError('The working folder is on the path.')\n")

    with machine.serving(), urlopen(machine.url) as page:
        assert page.status == 200
    assert "Traceback" not in machine.log.read_text()


def test_the_names_of_all_apps_are_known():
    packages = {path.parent.name for path in site.FOLDER.glob("*/migrations")}
    assert packages == set(site.APPS)
