import hashlib

import pytest

from editrank.judges.prompts import unieditbench
from tests.engine.conftest import tiny_base  # noqa: F401

TEMPLATE = "\nWas: {original_prompt}\nNow: {edited_prompt} \u2014 {{json}}\n"
VIDEO_TEMPLATE = "Videos: {original_prompt}, {edited_prompt}"


@pytest.fixture
def utils_py(tmp_path, monkeypatch):
    """A file shaped like the authors' own, with a prompt of ours pinned in the place of theirs."""
    source = "raise SystemExit('executed')\nOTHER = [1]\n"
    for medium, template in (("image", TEMPLATE), ("video", VIDEO_TEMPLATE)):
        name = f"EVAL_{medium.upper()}_PROMPT"
        pin = (name, hashlib.sha256(template.encode()).hexdigest())
        monkeypatch.setitem(unieditbench.PINS, f"unieditbench-{medium}", pin)
        source += f"{name} = '''{template}'''\n"
    path = tmp_path / "utils.py"
    path.write_text(source, "utf-8")
    return path
