import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.protocols import built_in_protocols, get_protocol
from editrank.protocols.base import Arithmetic, Dimension, Field, Protocol, Question, Scale
from editrank.protocols.definitions import from_json, rubric_digest, scoring_digest, to_json, validated

GEDIT = get_protocol("gedit")
FIRST, SECOND = GEDIT.questions

words = st.text(max_size=5)
fields = st.builds(Field, words, words, st.sampled_from(["text", "list", "flag"]))
dimensions = st.builds(Dimension, *[words] * 7)


def several(items):
    return st.lists(items, max_size=2).map(tuple)


questions = st.builds(
    Question,
    key=words,
    dimensions=several(dimensions),
    sees_task=st.booleans(),
    reads=several(fields),
    needs=st.none() | fields,
    lowest_as=st.none() | dimensions,
)
protocols = st.builds(
    Protocol,
    key=words,
    name=words,
    scale=st.builds(Scale),
    questions=several(questions),
    arithmetic=st.builds(Arithmetic, words, st.booleans(), st.booleans()),
    following=several(words),
    medium=st.sampled_from(Kind),
    routes=several(st.tuples(words, fields)),
)


def with_first_question(**changes):
    return replace(GEDIT, questions=(replace(FIRST, **changes), SECOND))


def with_first_dimension(**changes):
    return with_first_question(dimensions=(replace(FIRST.dimensions[0], **changes), FIRST.dimensions[1]))


@given(protocols)
def test_any_protocol_survives_being_stored(protocol):
    stored = from_json(to_json(protocol))
    assert stored == protocol
    assert stored.medium is protocol.medium
    assert scoring_digest(stored) == scoring_digest(protocol)


@pytest.mark.parametrize("protocol", built_in_protocols().values(), ids=built_in_protocols())
def test_a_built_in_protocol_is_valid_and_is_parsed_once(protocol):
    assert validated(protocol) == protocol
    assert from_json(to_json(protocol)) is from_json(to_json(protocol))


@pytest.mark.parametrize(
    ("edited", "same_rubric", "same_scoring"),
    [
        (replace(GEDIT, name="Other", caveat="Mind."), True, True),
        (with_first_dimension(label="Other"), True, True),
        (replace(GEDIT, arithmetic=replace(GEDIT.arithmetic, macro=False)), True, False),
        (replace(GEDIT, subsets=()), True, False),
        (with_first_dimension(prompt="Well?"), True, True),
        (with_first_dimension(asks="Well?"), False, False),
        (with_first_question(sees_task=False), False, False),
        (with_first_question(lowest_as=None), False, False),
        (replace(GEDIT, scale=Scale(1, 10)), False, False),
        (replace(GEDIT, medium=Kind.VIDEO), False, False),
    ],
)
def test_an_edit_changes_only_the_digests_that_it_bears_on(edited, same_rubric, same_scoring):
    assert (rubric_digest(edited) == rubric_digest(GEDIT)) == same_rubric
    assert (scoring_digest(edited) == scoring_digest(GEDIT)) == same_scoring


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("{", "a JSON object"),
        ("[]", "a JSON object"),
        ('{"format": 2}', "in the format 2"),
        (json.dumps(json.loads(to_json(GEDIT)) | {"scale": {"low": 0}}), "'scale.high' cannot be used"),
    ],
)
def test_an_unreadable_definition_is_refused(text, message):
    with pytest.raises(RefusalError, match=message):
        from_json(text)


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        (replace(GEDIT, scale=Scale(5, 5)), "must rise"),
        (replace(GEDIT, questions=()), "needs a question"),
        (replace(GEDIT, key="a b"), "'a b' must be 1 to 50"),
        (replace(GEDIT, following=("nothing",)), "'following' must name"),
        (replace(GEDIT, following="sc"), "'following' cannot be used"),
        (with_first_dimension(prompt="Well?"), "is for an admin's wording"),
        (with_first_dimension(key="restraint"), "'restraint' is used twice"),
        (with_first_question(needs=Field("notes", "Notes")), "must read it too"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(protocol, message):
    with pytest.raises(RefusalError, match=message):
        validated(protocol)
