"""Both installs, away from the checkout, in a folder with its own `benchmarks/`, `judging/` and `leaderboard.py`."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.compatibility.python_names import ROOT
from tests.end_to_end.steps import JUDGING_MS, confirm, send, sign_up
from tests.support.endpoint import Endpoint
from tests.support.files import outputs, unpacked, write_benchmark, zipped
from tests.support.installation import Installation

pytestmark = [pytest.mark.slow, pytest.mark.one_machine]

USERS_FILES = {
    "benchmarks/__init__.py": b"RED = 175\n",
    "judging/__init__.py": b"",
    "leaderboard.py": b"",
    "mine.py": b"""
from benchmarks import RED

def edit(image, instruction):
    output = image.rotate(180)
    output.paste((RED, 0, 0), (0, 0, 32, 32))
    return output
""",
}
#: Python runs this at every start, so child processes lack these too.
AS_ON_WINDOWS = """
import os, select, signal, sys
import asyncio, filelock, platformdirs, subprocess  # These choose their own way for each system.

for name in ("fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"):
    sys.modules[name] = None
for name in ("fork", "geteuid", "getuid", "killpg", "nice", "pread", "sched_getaffinity", "setsid"):
    delattr(os, name)
for name in ("SIGALRM", "SIGHUP", "SIGPIPE", "SIGUSR1", "SIGXCPU", "alarm"):
    delattr(signal, name)
del select.poll
"""


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "--quiet", *arguments], check=True)


def project(folder):
    return tomllib.loads((ROOT / folder / "pyproject.toml").read_text("utf-8"))["project"]


def packages_of(environment):
    return next(environment.glob("lib/*/site-packages"))


def machine(environment, folder, **variables):
    """A user of that environment, whose own modules lie in the working folder and on the path."""
    unpacked(folder, USERS_FILES)
    installation = Installation(folder / "data", PYTHONPATH=str(folder), **variables)
    installation.command = environment / "bin/editrank"
    return installation


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The git address of the checkout's files as they are now."""
    folder = tmp_path_factory.mktemp("repository")
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT, text=True)
    for name in listed.splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)

    git = ["git", "-C", folder, "-c", "user.name=Test", "-c", "user.email=test@example.org"]
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "All"]):
        subprocess.run([*git, *step], check=True)
    return f"git+{folder.as_uri()}"


@pytest.fixture(scope="module")
def full(address, tmp_path_factory):
    """An environment that borrows our dependencies, but not the link to the checkout that lies among them."""
    folder = tmp_path_factory.mktemp("full")
    venv.create(folder)
    pip("wheel", "--no-deps", "--wheel-dir", folder, address)
    pip("--python", folder, "install", "--no-deps", *folder.glob("*.whl"))
    (packages_of(folder) / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    return folder


@pytest.fixture(scope="module", params=["locked", "lowest"])
def light(request, address, tmp_path_factory):
    """The light install with the locked or the lowest versions, and without what Windows or macOS lacks."""
    folder = tmp_path_factory.mktemp("light")
    venv.create(folder)
    if request.param == "locked":
        versions = ["--constraint", ROOT / "requirements.txt"]
    else:
        versions = [requirement.replace(">=", "==") for requirement in project("slim")["dependencies"]]
    pip("--python", folder, "install", f"{address}#subdirectory=slim", *versions)
    (packages_of(folder) / "sitecustomize.py").write_text(AS_ON_WINDOWS)
    return folder


def test_the_light_install_has_the_version_and_the_floors_of_the_full_one():
    assert project("slim")["version"] == project(".")["version"]
    assert set(project("slim")["dependencies"]) < set(project(".")["dependencies"])


def test_the_full_install_adds_one_name(full):
    assert [path.name for path in packages_of(full).iterdir() if not path.suffix] == ["editrank"]


def test_the_light_install_is_under_400_mb(light):
    assert sum(path.stat().st_size for path in packages_of(light).rglob("*")) < 400e6


@pytest.mark.parametrize(
    "command",
    [
        "serve",
        "import_benchmark toy",
        "serve_judge lite",
        "score outputs --benchmark toy --judge lite",
        "score outputs --benchmark starter",
        "run some/model --benchmark toy --out made",
        "rank_votes votes.csv",
    ],
)
def test_the_light_install_says_in_one_line_what_it_lacks(light, tmp_path, command):
    laptop = machine(light, tmp_path, HF_HUB_OFFLINE="1", XDG_CACHE_HOME=str(tmp_path))
    write_benchmark(tmp_path / "toy")
    unpacked(tmp_path, outputs() | {"votes.csv": b"model_a,model_b,winner\nA,B,model_a\n"})

    result = laptop.run(*command.split())

    assert result.returncode == 1
    assert len(result.stderr.splitlines()) == 1, result.stderr
    assert "install" in result.stderr


def test_the_light_install_runs_scores_and_submits_to_a_full_one(light, full, tmp_path):
    with Endpoint() as endpoint:
        judge = {"EDITRANK_ENDPOINT_URL": endpoint.url, "EDITRANK_ENDPOINT_MODEL": "judge"}
        site = machine(full, tmp_path / "server", EDITRANK_JUDGE="endpoint", EDITRANK_STARTER="false", **judge)
        site.run("import_benchmark", write_benchmark(tmp_path / "toy"))
        token = json.loads(site.run("add_user", "ada", "--json").stdout)["token"]
        laptop = machine(light, tmp_path / "laptop", EDITRANK_TOKEN=token, XDG_CACHE_HOME=str(tmp_path), **judge)

        def output_of(command):
            result = laptop.run(*command.split(), "--benchmark", "toy", "--site", site.url, "--json")
            assert result.returncode == 0, result.stderr
            return json.loads(result.stdout)

        with site.serving():
            output_of("run mine:edit --name Mine --out made")
            assert output_of("validate made")["ok"]
            [entry] = output_of("submit made")["entries"]

        score = ["score", "made", "--benchmark", tmp_path / "toy", "--judge", "endpoint", "--json"]
        first = laptop.run(*score)
        calls = len(endpoint.seen)
        second = laptop.run(*score)

    assert entry["scores"]["overall"] == 2.75
    assert first.returncode == 0, first.stderr
    assert json.loads(first.stdout)["models"][0]["overall"] == 2.75
    assert second.stdout == first.stdout
    assert len(endpoint.seen) == calls


@pytest.mark.weights
def test_the_full_install_is_a_whole_site(full, page, tmp_path):
    site = machine(full, tmp_path, EDITRANK_JUDGE="lite", EDITRANK_STARTER="false")
    where = site.run("shell", "-v0", "-c", "import leaderboard; print(leaderboard.__file__)").stdout
    assert where.startswith(str(full))
    site.run("import_benchmark", write_benchmark(tmp_path / "toy"))
    with site.serving():
        sign_up(page, site)
        send(page, site, zipped(outputs()))
        confirm(page)
        expect(page.get_by_text("Would take position 1 of 1")).to_be_visible(timeout=JUDGING_MS)
        page.goto(f"{site.url}/judges/lite/")
        expect(page.get_by_text("magicbrush").first).to_be_visible()

    made = site.run("run", "mine:edit", "--benchmark", "toy", "--out", "made")
    assert made.returncode == 0, made.stderr


@pytest.mark.weights
def test_the_readmes_python_example_runs_from_the_wheel(full, page, tmp_path):
    readme = (ROOT / "README.md").read_text("utf-8")
    example = re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1]
    program = f"{example}\nimport sys\nprint(editrank.__file__, 'django' in sys.modules)"

    laptop = machine(full, tmp_path)
    printed = subprocess.check_output(
        [full / "bin/python", "-c", program], env=laptop.environment, cwd=tmp_path, text=True
    )
    scores, origin = printed.splitlines()

    overall, strict = map(float, scores.split()[:2])
    assert 0 < strict < overall < 5
    assert origin.startswith(str(full))
    assert origin.endswith("False")
    assert not laptop.folder.exists()

    page.set_viewport_size({"width": 360, "height": 800})
    page.set_content((tmp_path / "report.html").read_text("utf-8").replace("Content-Security-Policy", "Allow-Axe"))
    # The pictures of what goes wrong stay folded away.
    expect(page.get_by_alt_text("Edit by grey").filter(visible=True)).to_have_count(6)
    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert [
        fault["id"] for fault in Axe().run(page).response["violations"] if fault["impact"] in ("serious", "critical")
    ] == []
