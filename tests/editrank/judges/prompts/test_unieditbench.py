import pytest

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.prompts import unieditbench
from editrank.judges.prompts.unieditbench import AuthorsPrompt
from tests.editrank.judges.conftest import TEMPLATE
from tests.support.requests import request


def template(path, tmp_path):
    return AuthorsPrompt("captions", path, tmp_path / "cache").templates()["unieditbench-image"]


@pytest.mark.parametrize("resave", [lambda data: data, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n")])
def test_the_file_is_read_without_running_it_and_then_cached(utils_py, tmp_path, resave):
    utils_py.write_bytes(resave(utils_py.read_bytes()))
    assert template(utils_py, tmp_path) == TEMPLATE
    utils_py.unlink()
    assert template(utils_py, tmp_path) == TEMPLATE


def test_an_edited_copy_is_refused_even_when_the_pinned_prompt_is_cached(utils_py, tmp_path):
    template(utils_py, tmp_path)
    utils_py.write_text("EVAL_IMAGE_PROMPT = 'another'")
    with pytest.raises(JudgeUnavailableError, match="SHA-256 differs"):
        template(utils_py, tmp_path)


def test_without_a_path_it_is_downloaded_and_a_damaged_cache_is_replaced(utils_py, tmp_path, monkeypatch):
    monkeypatch.setattr(unieditbench, "URL", utils_py.as_uri())
    assert template(None, tmp_path) == TEMPLATE
    next((tmp_path / "cache").iterdir()).write_text("damaged")
    assert template(None, tmp_path) == TEMPLATE


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("EVAL_IMAGE_PROMPT = 'another'", "SHA-256 differs"),
        ("EVAL_IMAGE_PROMPT = build()", "plain string"),
        ("<html>404</html>", "not a Python file"),
        (None, "Set EDITRANK_UNIEDITBENCH_PROMPT"),
    ],
)
def test_anything_but_the_pinned_prompt_is_refused(utils_py, tmp_path, content, message):
    utils_py.write_text(content) if content else utils_py.unlink()
    with pytest.raises(JudgeUnavailableError, match=message):
        template(utils_py, tmp_path)


CAPTIONS = {"source_prompt": "A lion.", "target_prompt": "A lion and a zebra."}


@pytest.mark.parametrize(
    ("slots", "context", "filled"),
    [
        ("captions", CAPTIONS, "A lion.|A lion and a zebra."),
        ("instruction", CAPTIONS, "A lion.|Add a {zebra}."),
        ("captions", {}, "(no caption)|Add a {zebra}."),
    ],
)
def test_which_texts_fill_the_slots(tmp_path, slots, context, filled):
    prompt = AuthorsPrompt(slots, None, tmp_path)
    assert prompt.fill("{original_prompt}|{edited_prompt}", request("Add a {zebra}.", **context)) == filled
