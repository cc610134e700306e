"""Each tutorial's shell blocks are run in order in one shell, as a reader would paste them."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.installation import Installation, free_port

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.slow


def follow(tutorial, tmp_path):
    """Run that page of the manual, and return all that it printed."""
    page = (ROOT / "docs" / tutorial).read_text("utf-8")
    script = "\n".join(re.findall(r"^```sh\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    script = script.replace("8000", str(free_port()))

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
