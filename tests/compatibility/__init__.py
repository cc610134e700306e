"""Tests that hold today's code to what each release promised.

A release has a folder here, named after its commit. `python -m tests.compatibility.record` wrote it while that commit
was checked out, and it is never written again.
"""

import json
from pathlib import Path

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/hashes.json"))


def recorded(release, name):
    return json.loads((release / f"{name}.json").read_text("utf-8"))
