"""EditScore's preset, on a tiny Qwen3-VL with an adapter, and with prompts of our own in the place of the authors'."""

import hashlib

import pytest

import editrank
from editrank.judges.base import Failed
from editrank.judges.prompts import editscore
from editrank.judges.vlm import reference
from tests.support.files import noise
from tests.support.requests import asking
from tests.support.tiny_qwen import new_adapter

TEXTS = dict(zip(editscore.FILE.constants, ["Be brief.", "Two.", "To 10: <instruction>", "Looks, to 10."], strict=True))


@pytest.fixture
def judge(tiny_base, tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path))
    monkeypatch.setattr(editscore, "MAX_NEW_TOKENS", 5)
    (tmp_path / "prompts.py").write_text("".join(f"{name} = {text!r}\n" for name, text in TEXTS.items()))
    for name, text in TEXTS.items():
        monkeypatch.setitem(editscore.FILE.constants, name, hashlib.sha256(text.encode()).hexdigest())
    new_adapter(tiny_base, random=True).save_pretrained(tmp_path / "adapter", save_embedding_layers=False)

    variables = {
        "EDITRANK_UNIEDITBENCH_4B_BASE": tiny_base,
        "EDITRANK_EDITSCORE_4B_ADAPTER": tmp_path / "adapter",
        "EDITRANK_EDITSCORE_PROMPT": tmp_path / "prompts.py",
    }
    return editrank.load_judge("editscore", settings=variables)


def test_it_asks_on_a_scale_of_25_and_adds_up_as_its_authors_do(judge, monkeypatch):
    asked = {}

    def scripted(engine, request, text, most):
        asked[text] = len(request.shown)
        scores = "[20, 25]" if request.question.key == "sc" else "[10, 5]"
        return engine.encoder.tokens(f'{{"reasoning": "The "SALE" sign is gone.", "score": {scores}}}')

    monkeypatch.setattr(reference, "generate", scripted)
    score = judge.score(noise(1), noise(2), "Add 10 cats.")

    assert asked == {"Be brief.\nTwo.\nTo 25: Add 10 cats.": 2, "Be brief.\nLooks, to 25.": 1}
    assert score.dimensions == {"sc": 8, "pq": 2}
    assert score.overall == 4


def test_a_model_that_writes_no_scores_fails(judge):
    with pytest.raises(editrank.JudgeError, match="no list of two scores"):
        judge.score(noise(1), noise(2), "Add a cat.")


def test_only_the_last_list_of_a_reply_counts():
    request = asking("gedit", "sc")
    assert editscore.read('"score": [1, 1] is wrong. "score" : [ 25,12.5 ]', request).scores == {
        "success": 10,
        "restraint": 5,
    }
    assert isinstance(editscore.read('"score": [20]', request), Failed)
