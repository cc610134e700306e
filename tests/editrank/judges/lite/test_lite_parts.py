import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from editrank.agreement.statistics import spearman
from editrank.judges.lite import geometry
from editrank.judges.lite.features import VECTOR_SIZES
from editrank.judges.lite.head import Head
from editrank.judges.lite.instructions import KINDS, Intent, read_intent
from editrank.training import fitting


@pytest.mark.parametrize(
    ("instruction", "intent"),
    [
        ("Please remove the kettle from the image.", ("remove", "kettle", "")),
        ("Get rid of all the gulls near the pier", ("remove", "gulls", "")),
        ("Put a lantern next to the tent. Keep the rest.", ("add", "", "a lantern")),
        ("Swap the mug on the desk for a teapot", ("replace", "mug", "a teapot")),
        ("Change the season from spring to autumn.", ("replace", "spring", "autumn")),
        ("Change the red kite to green", ("replace", "red kite", "green kite")),
        ("Move the stool to the left", ("move", "", "stool")),
        ("Make the goat smile", ("other", "", "goat smile")),
        ("把猫换成狗", ("other", "", "把猫换成狗")),
    ],
)
def test_reads_what_should_go_and_what_should_come(instruction, intent):
    assert read_intent(instruction) == Intent(*intent)


words = st.sampled_from(
    ["remove", "add", "change", "the", "to", "from", "with", "image", "be", "let", ".", "cat", "all"]
)


@given((st.lists(words, min_size=1, max_size=8).map(" ".join) | st.text()).filter(str.strip))
def test_any_instruction_names_something(instruction):
    intent = read_intent(instruction)
    assert intent.kind in KINDS
    assert intent.gone or intent.new


def test_a_small_zoom_and_shift_is_found():
    source = geometry.working_copy(Image.fromarray(data.astronaut()))
    moved = geometry.warped(source, torch.tensor([[0.96, 0, 0.03], [0, 0.96, -0.02]]))
    found = geometry.align(source, moved).flatten().tolist()
    assert found == pytest.approx([1 / 0.96, 0, -0.03 / 0.96, 0, 1 / 0.96, 0.02 / 0.96], abs=0.004)


def test_the_head_learns_real_scores_and_made_ones_and_survives_its_file(tmp_path, monkeypatch):
    monkeypatch.setattr(fitting, "NETWORK_STEPS", 300)
    torch.manual_seed(0)
    features = torch.randn(300, 10 + sum(VECTOR_SIZES))
    features[200:, 4:10] += 8  # what marks the made rows
    scores = 2.5 + features[:, :4].tanh() * 2
    scores[200:] = torch.tensor([0, 0, 0, np.nan])
    rows, number = fitting.Rows(features, scores, torch.ones(300)), torch.arange(300)
    real, made = rows.where(number < 150), rows.where(number >= 220)
    head = fitting.fit_head(real, [str(row // 3) for row in range(150)], made, torch.zeros(1), seed=0)
    head.save(tmp_path / "head")
    found = Head.load(tmp_path / "head").scores(features)
    assert torch.allclose(found, head.scores(features), atol=0.01)
    assert min(spearman(found[150:200, column], scores[150:200, column]) for column in range(4)) > 0.9
    assert found[200:220, :3].max() < 0.5
