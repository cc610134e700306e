"""Each tutorial's shell blocks are run in order in one shell, as a reader would paste them."""

import base64
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from tests.editrank.cli.test_light_install import PROGRAM
from tests.support.endpoint import Endpoint
from tests.support.files import noise, picture
from tests.support.image_host import MODERATION, ImageHost
from tests.support.installation import Installation, free_port

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def follow(tutorial, tmp_path, replacements=()):
    """Run that page of the manual with some texts replaced, and return all that it printed."""
    page = (ROOT / "docs" / tutorial).read_text("utf-8")
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    script = script.replace("8000", str(free_port()))
    for text, replacement in replacements:
        script = script.replace(text, replacement)

    # A package that the tutorial installs goes into a folder of the test's own.
    packages = str(tmp_path / "packages")
    script = script.replace("pip install", f"pip install --target {packages}")
    environment = Installation(tmp_path / "data").environment
    environment["PYTHONPATH"] = os.pathsep.join([packages, str(ROOT)])
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), environment["PATH"]])

    log = tmp_path / "terminal.log"
    with log.open("w") as terminal:
        command = ["bash", "-e", "-o", "pipefail", "-c", f"{script}\nwait"]
        shell = subprocess.Popen(
            command, cwd=tmp_path, env=environment, stdout=terminal, stderr=terminal, start_new_session=True
        )
    try:
        status = shell.wait(900)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(shell.pid, signal.SIGTERM)  # a site that a failed step left running

    assert status == 0, log.read_text()
    return log.read_text()


@pytest.mark.weights
def test_a_researcher_runs_scores_and_submits_a_model(tmp_path):
    printed = follow("researchers/tutorial.md", tmp_path)
    assert "16 of 16" in printed
    assert (tmp_path / "report.html").exists()
    assert "/entries/" in printed


@pytest.mark.weights
def test_a_benchmark_owner_releases_two_versions(tmp_path):
    printed = follow("benchmark-owners/tutorial.md", tmp_path)
    assert "version 1" in printed
    assert "version 2" in printed


@pytest.mark.weights
def test_an_operator_restores_a_backup(tmp_path):
    printed = follow("operators/tutorial.md", tmp_path)
    assert "editrank_up{" in printed
    assert Installation(tmp_path / "restored").query("select slug from benchmarks_benchmark") == [("starter",)]


def test_a_contributor_adds_a_protocol_and_a_judge(tmp_path):
    printed = follow("contributors/extending.md", tmp_path)
    assert "light-meter" in printed
    assert "Detail kept" in printed


def service(score, seconds=0, refuses=None):
    """A host whose edits get this score, or one more with the seed 1. It refuses instructions with a given word."""

    def script(form):
        if refuses and refuses in form["prompt"]:
            return 400, MODERATION
        time.sleep(seconds)
        made = picture(score + (form["seed"] == "1"), seed=form["image"] + form["prompt"].encode())
        return 200, {"data": [{"b64_json": base64.b64encode(made).decode()}]}

    host = ImageHost()
    host.script = script
    return host


def test_an_engineer_chooses_a_service_on_the_light_install(tmp_path, monkeypatch):
    (tmp_path / "photos").mkdir()
    for number in range(4):
        noise(number).save(tmp_path / "photos" / f"IMG {number}.png")
    (tmp_path / "light.py").write_text(PROGRAM)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))

    with (
        service(4, seconds=0.05) as alpha,
        service(4, refuses="people") as beta,
        service(2) as gamma,
        Endpoint() as judge,
    ):
        servers = {"alpha": alpha, "beta": beta, "gamma": gamma, "judge": judge}
        replacements = [(f"https://{name}.example/v1", server.url) for name, server in servers.items()]
        replacements.append(("editrank ", f"{sys.executable} -P light.py "))
        follow("researchers/choosing.md", tmp_path, replacements)

    assert len(beta.forms) == 4 * 2 * 3
    assert len(list((tmp_path / "photos").iterdir())) == 4
    report = (tmp_path / "report.html").read_text("utf-8")
    for text in ("Make it night", "$0.08", "50%", "refused"):
        assert text in report
    assert "@seed" not in report
