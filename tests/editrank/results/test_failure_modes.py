from dataclasses import replace

import numpy as np
import pytest

from editrank.protocols import built_in_protocols, get_protocol
from editrank.protocols.arithmetic import score_array
from editrank.protocols.base import Dimension, Question
from editrank.results.failure_modes import DAMAGED, MISSING, NO_EDIT, NOT_FOLLOWED, UNNATURAL, failure_modes

IMAGE = get_protocol("unieditbench-image")


def modes_of(protocol, cases, lacking=(), copies=()):
    positions = np.arange(len(cases))
    found = failure_modes(
        protocol, score_array(protocol, cases), np.isin(positions, lacking), np.isin(positions, copies)
    )
    return {mode.key: mode for mode in found}


def test_each_way_to_fail_has_its_cases_and_missing_outputs_are_apart():
    good = dict.fromkeys(IMAGE.keys, 2.5)
    cases = [
        good,
        good | {"text_image_alignment": 2.4},
        good | {"background_consistency": 1, "naturalness": 0},
        good | {"structural_fidelity": 1},
        good | {"text_image_alignment": 0, "naturalness": 1},
        IMAGE.floor(),
        {},
    ]
    modes = modes_of(IMAGE, cases, lacking=[5], copies=[4])

    assert {key: mode.cases for key, mode in modes.items()} == {
        NO_EDIT: [4],
        NOT_FOLLOWED: [1, 4],
        DAMAGED: [2, 3],
        UNNATURAL: [2],
        MISSING: [5],
    }
    assert modes[DAMAGED].rule == "Structure or Background under 2.5"
    assert modes[DAMAGED].share == 2 / 5
    assert modes[DAMAGED].within([0, 2, 5]).share == 1 / 2
    assert modes[DAMAGED].within([5]).share is None


def test_a_score_that_is_only_capped_by_the_instruction_is_no_failure_of_its_own():
    cases = [{"instruction": 1, "naturalness": 1, "physics": 1}, {"instruction": 4, "naturalness": 2, "physics": 4}]
    modes = modes_of(get_protocol("imgedit"), cases)

    assert modes[NOT_FOLLOWED].cases == [0]
    assert modes[UNNATURAL].cases == [1]


def test_a_dimension_of_ones_own_gets_a_line_of_its_own():
    dimensions = (Dimension("done", "Done", "?"), Dimension("brand", "Brand colours", "?"))
    protocol = replace(IMAGE, key="ours", questions=(Question("edit", dimensions),), following=("done",))
    modes = modes_of(protocol, [{"done": 5, "brand": 1}])

    assert list(modes) == [NO_EDIT, NOT_FOLLOWED, "low_brand", MISSING]
    assert modes["low_brand"].label == "Scored low on Brand colours"
    assert modes["low_brand"].cases == [0]


@pytest.mark.parametrize("key", built_in_protocols())
def test_every_known_protocol_has_the_lines_that_its_dimensions_allow(key):
    protocol = get_protocol(key)
    lacks = {"gedit": {DAMAGED}, "editreward": {DAMAGED}, "omnicontext": {NO_EDIT, DAMAGED, UNNATURAL}}
    modes = modes_of(protocol, [dict.fromkeys(protocol.keys, protocol.scale.high), protocol.floor()])

    assert {NO_EDIT, NOT_FOLLOWED, DAMAGED, UNNATURAL} - modes.keys() == lacks.get(key, set())
    assert modes[NOT_FOLLOWED].cases == [1]
