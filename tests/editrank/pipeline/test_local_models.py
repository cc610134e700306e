"""Writing and training with a tiny Qwen3-VL."""

import json
import random
import shutil

import pytest
import torch
from PIL import Image
from safetensors.torch import load_file

import editrank
from editrank.judges.forms import Blank, Form
from editrank.judges.prompts.visuals import Original, Stills
from editrank.judges.vlm import writing
from editrank.judges.vlm.encoding import Encoder
from editrank.judges.vlm.engine import Engine
from editrank.media.inputs import as_media
from editrank.pipeline import verifier_training
from editrank.pipeline.model import model_named
from editrank.pipeline.verifier_examples import Example, GoodEdit, split_examples
from editrank.pipeline.verify import IS_CHANGED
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

    examples = split_examples(edits, 2, 0, lambda *_: None)
    sets = (examples.training, examples.validation, examples.held_out)
    sessions = [{example.edit.instruction for example in one} for one in sets]
    assert list(map(len, sessions)) == [8, 2, 2]
    assert len(set().union(*sessions)) == 12


def accuracy(normal, unchanged, misdescribed):
    return {"normal": normal, "unchanged": unchanged, "misdescribed": misdescribed}


def test_a_stage_that_has_drifted_to_one_answer_is_not_the_best():
    stages = {
        "base": accuracy(0.3, 0.67, 0),
        "supervised": accuracy(0.77, 0.4, 0),
        "preference": accuracy(0.17, 0.97, 0.07),
    }
    assert verifier_training.best_stage(stages) == "supervised"
    assert verifier_training.best_stage(stages | {"preference": accuracy(1, 0, 1)}) == "supervised"
    assert verifier_training.best_stage(dict.fromkeys(stages, stages["base"])) == "base"


@pytest.fixture
def train(base, tmp_path, monkeypatch):
    """Trains a verifier whose stage `best` is the only one that is right on the validation scenes."""
    table = write_triplets(tmp_path, ["Add a hat."] * 3)

    def train(best):
        def measure(run, model, stage, purpose, examples):
            share = float((stage == best) == (purpose == "Validating"))
            return accuracy(share, share, share)

        monkeypatch.setattr(verifier_training, "_measure", measure)
        return editrank.distill_verifier(table, tmp_path / best, name="mine", base=base, steps=1, held_out=1)

    return train


def test_the_weights_of_the_stage_that_validates_best_are_saved(train, tmp_path, monkeypatch):
    def adapter(stage):
        assert train(stage)["kept"] == stage
        return (tmp_path / stage / "adapter/adapter_model.safetensors").read_bytes()

    supervised = adapter("supervised")
    assert adapter("preference") != supervised

    shutil.rmtree(tmp_path / "preference")
    monkeypatch.setattr(verifier_training, "_train_by_preference", lambda *_: None)
    assert adapter("preference") == supervised


def test_a_base_that_training_did_not_beat_verifies_without_an_adapter(train, tmp_path):
    assert train("base")["kept"] == "base"
    assert [path.name for path in (tmp_path / "base").iterdir()] == ["verifier.json"]

    model = model_named(str(tmp_path / "base"), {"EDITRANK_DEVICE": "cpu"})
    assert model.name == "mine"
    assert not model.reads_difference
    [answers] = model.fill([Form((as_media(photo(1), ""),), "Look.", (IS_CHANGED,))])
    assert isinstance(answers["is_changed"], bool)


def test_the_preference_loss_rises_when_either_answer_on_is_changed_is_wrong(monkeypatch):
    example = Example(GoodEdit("source", "edit", "Add a hat."), "copy", "Remove the hat.")

    def loss(**says_yes):
        def read(self, example, output, instructions):
            no_and_yes = torch.tensor([0.0, 5.0 if says_yes[output] else -5.0])
            return verifier_training._Reading(no_and_yes, [[torch.zeros(1), torch.zeros(1)]] * 2)

        monkeypatch.setattr(verifier_training._Verifier, "_read", read)
        return verifier_training._Verifier(None).preference_loss(example, [0, 0])

    assert loss(edit=False, copy=False) > loss(edit=True, copy=False)
    assert loss(edit=True, copy=True) > loss(edit=True, copy=False)


@pytest.mark.slow
def test_a_killed_training_gives_the_same_verifier_and_verify_uses_it(base, tmp_path, monkeypatch):
    table = write_triplets(tmp_path, ["Add a hat."] * 6)
    options = {"base": base, "steps": 6, "held_out": 1, "progress": False}
    monkeypatch.setattr(verifier_training, "best_stage", lambda accuracies: "preference")
    report = editrank.distill_verifier(table, tmp_path / "whole", **options)
    assert {stage: list(shares) for stage, shares in report["accuracy"].items()} == {
        stage: ["normal", "unchanged", "misdescribed"] for stage in ("base", "supervised", "preference")
    }

    losses = []
    preference_loss = verifier_training._Verifier.preference_loss

    def kill_at_the_sixth(self, *arguments):
        losses.append(preference_loss(self, *arguments))
        if len(losses) == 6:
            raise KeyboardInterrupt
        return losses[-1]

    monkeypatch.setattr(verifier_training._Verifier, "preference_loss", kill_at_the_sixth)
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
