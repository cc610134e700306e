import hashlib

import pytest

from judging.backends.vlm import authors_prompt

TEMPLATE = "\nWas: {original_prompt}\nNow: {edited_prompt} \u2014 {{json}}\n"


@pytest.fixture
def utils_py(tmp_path, monkeypatch):
    """A file shaped like the authors' own, with a prompt of ours pinned in the place of theirs."""
    pin = ("EVAL_IMAGE_PROMPT", hashlib.sha256(TEMPLATE.encode()).hexdigest())
    monkeypatch.setitem(authors_prompt.PINS, "unieditbench-image", pin)
    path = tmp_path / "utils.py"
    path.write_text(f"raise SystemExit('executed')\nOTHER = [1]\nEVAL_IMAGE_PROMPT = '''{TEMPLATE}'''\n", "utf-8")
    return path


@pytest.fixture(scope="session")
def tiny_base(tmp_path_factory):
    from tests.support.tiny_qwen import save_base

    return save_base(tmp_path_factory.mktemp("Qwen3-VL-tiny"))
