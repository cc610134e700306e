"""Opening a release's data folder and backup with the code that is checked out."""

import json
import subprocess
import sys
import tarfile

from tests.compatibility.python_names import ROOT
from tests.support.installation import Installation


def unpack(release, folder):
    """Fills the folder with `data`, `backup`, and the benchmarks, outputs and run folders that its users kept."""
    with tarfile.open(release / "site.tar.xz") as archive:
        archive.extractall(folder, filter="data")


def installation(data_folder):
    """No weights can be loaded in it, so any score that it gives comes from a stored verdict."""
    return Installation(data_folder, HF_HUB_OFFLINE="1", HF_HOME=str(data_folder.parent / "no-weights"))


def answers(site, visits):
    settings = {"DJANGO_SETTINGS_MODULE": "tests.support.live_settings", "PYTHONPATH": str(ROOT)}
    command = [sys.executable, "-m", "tests.compatibility.visit"]
    environment = site.environment | settings
    done = subprocess.run(
        command, input=json.dumps(visits).encode(), env=environment, cwd=site.folder.parent, capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    return json.loads(done.stdout)


def differences(released, current, path=""):
    """Where the current answer lacks or changes something of the released one. New keys are allowed."""
    if isinstance(released, dict) and isinstance(current, dict):
        for key, value in released.items():
            if key in current:
                yield from differences(value, current[key], f"{path}.{key}")
            else:
                yield f"{path}.{key} has gone"
    elif isinstance(released, list) and isinstance(current, list) and len(released) == len(current):
        for index, pair in enumerate(zip(released, current, strict=True)):
            yield from differences(*pair, f"{path}[{index}]")
    elif not _equal(released, current):
        yield f"{path} was {released!r}, and is {current!r}"


def _equal(released, current):
    """Another processor may round a float's last digits in another way. A CSV file holds its floats as text."""
    if released == current:
        return True
    try:
        return type(released) is type(current) and abs(float(released) - float(current)) < 1e-9
    except (TypeError, ValueError):
        return False
