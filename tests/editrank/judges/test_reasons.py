import json

from editrank.judges.reasons import reasons_from
from editrank.protocols.base import Dimension, Question
from editrank.protocols.parts import ChecklistItem, Part

COLOUR, SHAPE = (Dimension(key, key, "") for key in ("colour", "shape"))
BOTH = Question("both", (COLOUR, SHAPE))
ONE = Question("one", (COLOUR,))


def reply(explanation):
    return json.dumps({"colour": 3, "explanation": explanation})


def test_a_text_goes_under_the_dimension_that_it_is_about():
    assert reasons_from([(Part(ONE), reply("Too red."))]) == {"colour": "Too red."}
    assert reasons_from([(Part(BOTH), "Fine.")]) == {"": "Fine."}
    assert reasons_from([(Part(BOTH), reply({"shape": "Bent.", "mood": "Sad."}))]) == {"shape": "Bent.", "": "Sad."}


def test_scores_alone_are_no_reason():
    assert reasons_from([(Part(ONE), '{"colour": 3}'), (Part(BOTH), "")]) == {}


def test_turns_and_checklists_keep_every_text():
    turns = [(Part(ONE, 0, 0), "Red."), (Part(ONE, 1, 1), "Blue.")]
    checklist = [(Part(ONE, 1, item=ChecklistItem("Is it red?")), "It is.")]

    assert reasons_from(turns) == {"colour": "Turn 1: Red.\nTurn 2: Blue."}
    assert reasons_from(checklist) == {"colour": "Question 2: It is."}


def test_characters_that_no_file_takes_are_replaced():
    assert reasons_from([(Part(ONE), reply("Half\0 \ud83d"))]) == {"colour": "Half ?"}
