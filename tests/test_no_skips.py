import os
import subprocess
import sys

import pytest

from tests.compatibility.python_names import ROOT

TESTS = """
import pytest

def test_lacks_its_data():
    pytest.skip("The data is missing.")

@pytest.mark.xfail
def test_is_known_to_fail():
    assert False
"""


@pytest.mark.parametrize(("ci", "summary"), [("", "2 skipped, 1 xfailed"), ("true", "1 failed, 1 xfailed, 1 error")])
def test_a_skip_is_a_failure_in_ci_and_nowhere_else(tmp_path, ci, summary):
    (tmp_path / "test_data.py").write_text(TESTS)
    (tmp_path / "test_library.py").write_text("import pytest\npytest.importorskip('no_such_library')\n")
    variables = {"CI": ci, "PYTHONPATH": str(ROOT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    command = [sys.executable, "-m", "pytest", "-p", "tests.support.no_skips", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | variables, capture_output=True, text=True)

    assert summary in done.stdout
