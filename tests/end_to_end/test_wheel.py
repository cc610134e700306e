"""The wheel, installed away from the checkout, serves pages and judges an upload with `lite`."""

import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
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
