"""Against `transformers serve`, which offers neither structured replies nor log-probabilities."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from editrank.judges.base import Options
from editrank.judges.vlm import smolvlm
from judging.models import Spending
from tests.support import downloads
from tests.support.authors import TEXTS, pin_stand_ins
from tests.support.files import unpacked
from tests.support.flows import imported
from tests.support.installation import free_port, is_listening, wait_until
from tests.support.requests import asking, quiet


@pytest.fixture
def served(tmp_path):
    """SmolVLM2, set to see a picture as one tile and not seventeen."""
    folder, port = tmp_path / "smolvlm", free_port()
    folder.mkdir()
    for path in smolvlm(Options({}, tmp_path)).base.fetch(quiet).iterdir():
        if path.name == "preprocessor_config.json":
            (folder / path.name).write_text(json.dumps(json.loads(path.read_text()) | {"do_image_splitting": False}))
        else:
            (folder / path.name).symlink_to(path)
    options = ["--host", "127.0.0.1", "--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with subprocess.Popen([Path(sys.executable).with_name("transformers"), "serve", folder, *options]) as process:
        try:
            wait_until(lambda: is_listening(port) or process.poll() is not None)
            yield {"MODEL": folder, "URL": f"http://127.0.0.1:{port}/v1", "TIMEOUT": 600}
        finally:
            process.kill()


@pytest.mark.slow
@pytest.mark.weights
def test_smolvlm_behind_a_real_server_scores_and_explains(configure, served):
    judge, asked = configure(READOUT="generate", **served).load(quiet), asking("gedit", "pq")
    [outcome] = judge.judge([asked])
    assert set(outcome.scores) == set(asked.question.keys)
    assert all(0 <= score <= 10 for score in outcome.scores.values())
    assert judge.served_by == {str(served["MODEL"])}
    assert judge.take_bill().tokens_in > 64
    assert judge.explain(asked, outcome.scores).strip()


@pytest.mark.slow
@pytest.mark.weights
def test_gedit_is_scored_in_its_authors_way_through_a_real_server(configure, served, command, tmp_path, monkeypatch):
    """Text first, then JPEGs. The prompts are ours, and short enough for so small a model to follow."""
    ask = "Rate the sharpness of this picture from 0 to 10. "
    ask += 'Answer with one JSON object and nothing else: {"score": <score>}'
    texts = dict.fromkeys(TEXTS["gedit"], "") | {"_prompts_0shot_tie_rule_SC": ask, "_prompts_0shot_rule_PQ": ask}
    configure(pin_stand_ins(tmp_path, monkeypatch, {"gedit": texts}), PROMPT="authors", CONCURRENCY=1, **served)
    cases = downloads.GEDIT[:1]
    imported(downloads.gedit(tmp_path / "gedit", cases))

    outputs = unpacked(tmp_path / "outputs", downloads.gedit_outputs(scores=[4], cases=cases))
    status, printed, _ = command("score", outputs, "--benchmark", "gedit", "--json")
    assert status == 0
    assert sorted(printed["models"][0]["dimensions"]) == ["pq", "sc"]
    assert printed["published_as"] is None
    assert Spending.objects.get().tokens_in > 3 * 64
