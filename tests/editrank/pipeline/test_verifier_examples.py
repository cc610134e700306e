import random

import pytest

from editrank.pipeline.verifier_examples import misdescribe


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("Add a hat.", "Remove the hat."),
        ("remove the bike", "add a bike"),
        ("Change the scooter into a skateboard.", "Change the skateboard into a scooter."),
        ("Move it left.", "Move it right."),
        ("Redraw the leftovers.", None),
    ],
)
def test_a_wrong_instruction_has_another_action_or_attribute(right, wrong):
    assert misdescribe(right, random.Random(0)) == wrong
