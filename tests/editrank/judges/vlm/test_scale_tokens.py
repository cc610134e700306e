import pytest
import torch

from editrank.judges.base import JudgeUnavailableError
from editrank.judges.vlm.backend import ScaleTokens, expected_scores
from editrank.protocols.base import Scale

SCALE, END = Scale(0, 10), 10


def by_digit(text):
    return [int(letter) if letter.isdigit() else END for letter in text]


def odds(chances):
    return torch.tensor([chances.get(token, 1e-12) for token in range(12)]).log()


@pytest.mark.parametrize(
    ("first", "after_one", "mean"),
    [({1: 1}, {0: 1}, 10), ({1: 1}, {END: 1}, 1), ({1: 0.5, 8: 0.5}, {0: 0.8, END: 0.2}, 8.1), ({7: 1}, {0: 1}, 7)],
)
def test_a_one_that_a_zero_follows_is_ten(first, after_one, mean):
    logits = ScaleTokens.of(SCALE, ":", by_digit).logits(torch.stack([odds(first), odds(after_one)]))
    assert expected_scores(logits, SCALE).item() == pytest.approx(mean, abs=1e-4)


def test_a_tokenizer_with_one_token_for_ten_needs_no_second_look():
    steps = ScaleTokens.of(SCALE, ":", lambda text: [END, 11] if text == ":10" else by_digit(text))
    assert steps.stem == []
    assert expected_scores(steps.logits(odds({11: 1})[None]), SCALE).item() == pytest.approx(10)


def test_a_tokenizer_that_glues_the_digit_to_the_lead_is_refused():
    with pytest.raises(JudgeUnavailableError, match="does not spell"):
        ScaleTokens.of(SCALE, ":", lambda text: [hash(text)])
