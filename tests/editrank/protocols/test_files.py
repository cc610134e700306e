"""A protocol as a file: what it can say, and how its mistakes are reported."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.errors import RefusalError
from editrank.protocols import built_in_protocols
from editrank.protocols.arithmetic import CaseScores, aggregate, case_metrics, case_overall, totals
from editrank.protocols.base import CaseDetails
from editrank.protocols.definitions import from_json, rubric_digest, scoring_digest, to_json
from editrank.protocols.fields import clean_task
from editrank.protocols.files.reading import read_protocol
from editrank.protocols.files.writing import write_protocol
from editrank.protocols.parts import ChecklistItem, combine, parts_of
from tests.support.rich_cases import SMALLEST

EVERYTHING = (
    SMALLEST
    + """\
  - {key: looks, asks: Does it look real?, sees: [output], weight: 2}
  - {key: text, asks: Is the text right?, categories: [Text edits], columns: [explanation]}
  - {key: match, asks: Is it like the right result?, needs: target, sees: [output, target]}
  - {key: physics, checklist: questions}
  - {key: kept, metric: psnr, range: [10, 40], weight: 0}
  - {key: like, metric: dino, against: target}
total: {mean: geometric, over: categories, percent: true}
"""
)


def test_the_smallest_file_is_one_call_with_two_answers():
    protocol = read_protocol(SMALLEST)
    [question] = protocol.questions
    assert protocol.key == "product-photos"
    assert protocol.keys == ("instruction", "logo")
    assert protocol.following == ("instruction",)
    assert question.dimensions[1].wording(protocol.scale) == (
        "Is the product's logo unchanged? Give a score from 1 (not at all) to 5 (fully)."
    )


@pytest.mark.parametrize(
    "protocol", [*built_in_protocols().values(), read_protocol(EVERYTHING)], ids=lambda one: one.key
)
def test_any_protocol_can_be_written_as_a_file_and_stored(protocol):
    assert read_protocol(write_protocol(protocol)) == protocol
    assert from_json(to_json(protocol)) == protocol


@pytest.mark.parametrize(
    ("old", "new", "line", "words"),
    [
        ("asks: Was", "askz: Was", 5, "Did you mean 'asks'?"),
        ("key: logo", "key: instruction", 6, "used twice"),
        ("key: logo", "key: overall", 6, "a column 'overall' of their own"),
        ("key: logo", "key: a b", 6, "letters, digits"),
        ("following: instruction ", "following: instructions ", 3, "none of the dimensions"),
        ("high: 5", "high: 1", 2, "must rise"),
        ("high: 5", "high: five", 2, "valid integer"),
        ("high: 5", "high: 100", 2, "percent"),
        ("{low: 1, high: 5}", "5", 2, "needs keys"),
        ("name: Product photos\n", "", 1, "'name' is missing"),
        ("name: Product photos\n", "name: A\nname: B\n", 2, "given twice"),
        ("name: Product photos\n", "name: A\nkey: gedit\n", 2, "whose rules differ"),
        ("as asked?", "as asked, or not?", 5, "Quote text that holds a comma"),
        ("  - {key: logo", "\t- {key: logo", 6, "not valid YAML"),
        (", asks: Is the product's logo unchanged?", "", 6, "needs 'asks'"),
        ("key: logo,", "key: logo, sees: [sorce],", 6, "and not 'sorce'"),
        ("key: logo,", "key: logo, sees: [source, output],", 6, "together"),
        ("key: logo,", "key: logo, metric: lpips,", 6, "no metric 'lpips'"),
        ("key: logo,", "key: logo, range: [0, 1],", 6, "needs a 'metric'"),
        ("key: logo,", "key: logo, weight: -1,", 6, "'weight' cannot be used"),
        ("key: logo,", "key: logo, weight: nan,", 6, "'weight' cannot be used"),
        ("key: logo,", "key: logo, pair: true,", 4, "two 'routes'"),
        ("dimensions:", "authors_layout: '{stem.__class__}'\ndimensions:", 4, "can stand in braces"),
        ("dimensions:", "x: &x [*x]\ndimensions:", 4, "levels"),
    ],
)
def test_a_mistake_is_refused_with_its_line(old, new, line, words):
    with pytest.raises(RefusalError, match=f"^protocol.yaml, line {line}: ") as refusal:
        read_protocol(SMALLEST.replace(old, new))
    assert words in str(refusal.value)


@given(st.data())
def test_a_damaged_file_is_read_or_refused_and_never_crashes(data):
    start = data.draw(st.integers(0, len(EVERYTHING)))
    end = start + data.draw(st.integers(0, 30))
    text = EVERYTHING[:start] + data.draw(st.text(":-{}[],&*!?'\"\n\t #|>%a1\0é", max_size=4)) + EVERYTHING[end:]
    try:
        protocol = read_protocol(text)
    except RefusalError as error:
        assert str(error).startswith("protocol.yaml, line ")  # noqa: PT017
    else:
        assert read_protocol(write_protocol(protocol)) == protocol


def test_a_question_changes_the_rubric_and_a_weight_only_the_scoring():
    plain = read_protocol(SMALLEST)
    weighted = read_protocol(SMALLEST.replace("key: logo,", "key: logo, weight: 3,"))
    reworded = read_protocol(SMALLEST.replace("unchanged", "the same"))
    assert rubric_digest(plain) == rubric_digest(weighted) != rubric_digest(reworded)
    assert scoring_digest(plain) != scoring_digest(weighted)
    assert case_overall(weighted, {"instruction": 1, "logo": 5}) == 4


def test_a_name_that_is_a_built_in_protocols_does_not_take_its_key():
    assert read_protocol(SMALLEST.replace("Product photos", "GEdit")).key == "own-gedit"


def test_a_dimension_applies_by_category_column_and_picture():
    protocol = read_protocol(EVERYTHING)
    usual = ("instruction", "logo", "looks")
    assert protocol.keys_for({}) == (*usual, "kept")
    assert protocol.keys_for({}, CaseDetails(("signs", "text_edits"))) == (*usual, "text", "kept")
    with_target = CaseDetails(pictures=(("target", "hash"),))
    assert protocol.keys_for({"questions": ["Red?"]}, with_target) == (*usual, "match", "physics", "kept", "like")


@pytest.mark.parametrize(
    "cell",
    [
        "Is there a shadow?\nIs the lamp on? No",
        ["Is there a shadow? [yes]", "Is the lamp on? (no)"],
        [{"question": "Is there a shadow?", "answer": "Yes"}, {"Question": "Is the lamp on?", "Answer": False}],
        '[{"question": "Is there a shadow?"}, {"question": "Is the lamp on?", "answer": "No."}]',
    ],
)
def test_a_checklist_is_read_in_each_usual_form(cell):
    _, extras = clean_task(read_protocol(EVERYTHING), "Turn off the lamp.", {"questions": cell})
    assert [ChecklistItem.read(line) for line in extras["questions"]] == [
        ChecklistItem("Is there a shadow?", True),
        ChecklistItem("Is the lamp on?", False),
    ]


def test_a_checklist_scores_the_share_of_right_answers_and_the_middle_is_never_right():
    protocol = read_protocol(EVERYTHING)
    parts = [part for part in parts_of(protocol, {"questions": ["A?", "B? [no]", "C?", "D? [no]"]}) if part.item]
    answers = [{"physics": score} for score in (3.1, 2.9, 3, 5)]
    assert combine(protocol.scale, zip(parts, answers, strict=True)) == {"physics": 3}


@given(
    st.sampled_from(["arithmetic", "geometric"]),
    st.sampled_from(["cases", "categories"]),
    st.floats(0, 5),
    st.lists(st.tuples(st.sampled_from("ab"), st.floats(1, 5), st.none() | st.floats(1, 5)), min_size=1, max_size=8),
)
def test_weighted_totals_are_the_same_in_both_arithmetics(mean, over, weight, rows):
    text = SMALLEST.replace("key: logo,", f"key: logo, weight: {weight},") + f"total: {{mean: {mean}, over: {over}}}"
    protocol = read_protocol(text)
    cases = [
        CaseScores(category, {"instruction": first} | ({"logo": second} if second else {}))
        for category, first, second in rows
    ]
    scores = np.array([[first, second or math.nan] for _, first, second in rows])
    categories = np.array([category for category, _, _ in rows])

    by_arrays = totals(protocol, case_metrics(protocol, scores), categories, np.ones((1, len(rows))))[0, 0]
    assert aggregate(protocol, cases).overall.overall == pytest.approx(by_arrays)
    assert np.nanmin(scores) - 1e-9 <= by_arrays <= np.nanmax(scores) + 1e-9
