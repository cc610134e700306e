"""Writing and training with a tiny Qwen3-VL."""

import json
import random

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import editrank
from editrank.library.media import as_media
from judging.backends.forms import Blank, Form
from judging.backends.vlm import writing
from judging.backends.vlm.encoding import Encoder
from judging.backends.vlm.engine import Engine
from judging.distill import verifier
from judging.distill.verifier_examples import GoodEdit, split_lessons
from judging.prompts.sizing import Original, Stills
from tests.support import tiny_qwen
from tests.support.scripted_pipeline import photo, rows_in, write_triplets


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return str(tiny_qwen.save_base(tmp_path_factory.mktemp("tiny")))


@torch.no_grad()
def test_answers_written_side_by_side_are_those_of_the_librarys_own_generation(monkeypatch):
    monkeypatch.setattr(writing, "ANSWER_TOKENS", 12)
    model = tiny_qwen.new_model()
    processor = tiny_qwen.new_processor()
    encoder = Encoder(processor, Original(), Stills())
    pictures = [photo(1, (64, 64)), photo(2, (96, 64))]
    blanks = (Blank("a", "First?"), Blank("b", "Second?", start="Add"))

    written = {}
    advance = writing._advance

    def record(engine, prompt, answer, logits):
        written[answer.blank] = answer.tokens
        return advance(engine, prompt, answer, logits)

    monkeypatch.setattr(writing, "_advance", record)
    writing.fill(Engine(model, encoder), Form(tuple(as_media(one, "") for one in pictures), "Look.", blanks))

    before, after = encoder.frame_around([("image", "")] * 2)
    for blank, tokens in written.items():
        inputs = processor(
            text=[f"{before}Look.\n{blank.asks}{after}{blank.start}"], images=pictures, return_tensors="pt"
        )
        generated = model.generate(**inputs, do_sample=False, max_new_tokens=len(tokens))
        assert generated[0, inputs["input_ids"].shape[1] :].tolist() == tokens
    assert max(map(len, written.values())) > 3


def test_the_turns_of_one_session_stay_on_one_side_of_the_split():
    edits = []
    for session in range(12):
        pictures = [as_media(photo(f"{session} {turn}"), "") for turn in range(4)]
        edits += [GoodEdit(*pictures[turn : turn + 2], f"Add a {session}") for turn in range(3)]
    random.Random(0).shuffle(edits)

    training, tests = split_lessons(edits, 3, 0, lambda *_: None)
    trained_on, tested_on = ({lesson.edit.instruction for lesson in lessons} for lessons in (training, tests))
    assert (len(trained_on), len(tested_on), trained_on & tested_on) == (9, 3, set())


@pytest.mark.slow
def test_a_killed_training_gives_the_same_verifier_and_verify_uses_it(base, tmp_path, monkeypatch):
    table = write_triplets(tmp_path, ["Add a hat."] * 6)
    options = {"base": base, "steps": 6, "held_out": 2, "progress": False}
    report = editrank.distill_verifier(table, tmp_path / "whole", **options)
    assert {stage: list(shares) for stage, shares in report["accuracy"].items()} == {
        stage: ["normal", "unchanged", "misdescribed"] for stage in ("base", "supervised", "preference")
    }

    losses = []
    preference_loss = verifier._Verifier.preference_loss

    def kill_at_the_sixth(self, *arguments):
        losses.append(preference_loss(self, *arguments))
        if len(losses) == 6:
            raise KeyboardInterrupt
        return losses[-1]

    monkeypatch.setattr(verifier._Verifier, "preference_loss", kill_at_the_sixth)
    with pytest.raises(KeyboardInterrupt):
        editrank.distill_verifier(table, tmp_path / "killed", **options)
    assert editrank.distill_verifier(table, tmp_path / "killed", **options) == report
    assert len(losses) == 7
    assert losses[4] < losses[0]

    whole, killed = (load_file(tmp_path / name / "adapter/adapter_model.safetensors") for name in ("whole", "killed"))
    torch.testing.assert_close(whole, killed)

    # A verifier of a few thousand random weights writes nonsense, but it must take pictures of two sizes.
    Image.open(tmp_path / "0-edit.png").resize((200, 64)).save(tmp_path / "0-edit.png")
    on_a_cpu = {"EDITRANK_DEVICE": "cpu"}
    editrank.verify(table, tmp_path / "out", str(tmp_path / "whole"), settings=on_a_cpu)
    assert {row["lost_at"] for row in rows_in(tmp_path / "out/triplets.jsonl")} <= {"", "unchanged", "failed"}
    assert json.loads((tmp_path / "whole/verifier.json").read_text())["report"] == report
    with pytest.raises(editrank.RefusalError, match="is in use"):
        editrank.distill_verifier(table, tmp_path / "whole", **options)
