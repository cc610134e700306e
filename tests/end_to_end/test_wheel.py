"""The wheel, installed away from the checkout, serves pages, judges an upload and runs the README's example."""

import re
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, confirm, send, sign_up
from tests.support.files import outputs, write_benchmark, zipped
from tests.support.installation import Installation

pytestmark = [pytest.mark.slow, pytest.mark.weights]


@pytest.fixture
def installed(tmp_path):
    """An environment that borrows our dependencies, but not the link to the checkout that lies among them."""
    pip, folder = [sys.executable, "-m", "pip", "--quiet"], tmp_path / "environment"
    subprocess.run([*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, Path(__file__).parents[2]], check=True)
    venv.create(folder)
    subprocess.run([*pip, "--python", folder, "install", "--no-deps", *tmp_path.glob("*.whl")], check=True)
    (next(folder.glob("lib/*/site-packages")) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


def test_the_wheel_is_a_whole_site(installed, page, tmp_path):
    site = Installation(tmp_path / "site", EDITRANK_JUDGE="lite", EDITRANK_STARTER="false", PYTHONPATH="")
    site.command = installed / "bin/editrank"
    where = site.run("shell", "-v0", "-c", "import leaderboard; print(leaderboard.__file__)").stdout
    assert where.startswith(str(installed))
    site.run("import_benchmark", write_benchmark(tmp_path / "toy"))
    with site.serving():
        sign_up(page, site)
        send(page, site, zipped(outputs()))
        confirm(page)
        expect(page.get_by_text("Would take position 1 of 1")).to_be_visible(timeout=JUDGING_MS)
        page.goto(f"{site.url}/judges/lite/")
        expect(page.get_by_text("magicbrush").first).to_be_visible()


def test_the_readmes_python_example_runs_from_the_wheel(installed, page, tmp_path):
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    program = f"{example}\nimport sys\nprint(editrank.__file__, 'django' in sys.modules)"

    machine = Installation(tmp_path / "data", PYTHONPATH="")
    printed = subprocess.check_output(
        [installed / "bin/python", "-c", program], env=machine.environment, cwd=tmp_path, text=True
    )
    scores, origin = printed.splitlines()

    overall, strict = map(float, scores.split()[:2])
    assert 0 < strict < overall < 5
    assert origin.startswith(str(installed))
    assert origin.endswith("False")
    assert not machine.folder.exists()

    page.set_viewport_size({"width": 360, "height": 800})
    page.set_content((tmp_path / "report.html").read_text("utf-8").replace("Content-Security-Policy", "Allow-Axe"))
    expect(page.get_by_alt_text("Edit by grey")).to_have_count(6)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [
        fault["id"] for fault in Axe().run(page).response["violations"] if fault["impact"] in ("serious", "critical")
    ] == []
