import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.errors import RefusalError
from benchmarks.protocols import get_protocol
from benchmarks.protocols.arithmetic import MissingRule, aggregate
from benchmarks.protocols.base import CaseScores

PROTOCOL = get_protocol("unieditbench-image")
GOLDEN = json.loads((Path(__file__).parents[1] / "golden/unieditbench_image.json").read_text())

scores = st.fixed_dictionaries({key: st.floats(0, 5) for key in PROTOCOL.keys})
cases = st.lists(st.builds(CaseScores, st.sampled_from("abc"), st.none() | scores), min_size=1, max_size=20)


@pytest.mark.parametrize(
    ("rule", "table"), [(MissingRule.DROP, "expected"), (MissingRule.FLOOR, "expected_failures_as_zero")]
)
def test_matches_the_authors_script(rule, table):
    totals = aggregate(PROTOCOL, [CaseScores(case["edit_type"], case["scores"]) for case in GOLDEN["cases"]], rule)
    expected = {"": GOLDEN[table]["overall"], **GOLDEN[table]["by_edit_type"]}
    found = {"": totals.overall, **totals.categories}
    assert found.keys() == expected.keys()
    for name, summary in found.items():
        row = {"count": summary.count, "average": summary.overall, **summary.dimensions}
        assert row == pytest.approx(expected[name], abs=0.0051)


@given(cases, st.randoms())
def test_the_order_of_cases_changes_no_bit(rows, random):
    assert aggregate(PROTOCOL, random.sample(rows, len(rows))) == aggregate(PROTOCOL, rows)


@given(cases)
def test_leaving_a_case_out_never_pays(rows):
    fewer = [CaseScores(rows[0].category, None), *rows[1:]]
    assert aggregate(PROTOCOL, fewer).overall.overall <= aggregate(PROTOCOL, rows).overall.overall


@given(cases)
def test_the_headline_is_the_mean_of_categories_weighted_by_their_cases(rows):
    totals = aggregate(PROTOCOL, rows)
    weighted = sum(one.overall * one.count for one in totals.categories.values()) / len(rows)
    assert totals.overall.overall == pytest.approx(weighted)


def test_the_authors_rule_gives_no_figure_without_any_output():
    assert aggregate(PROTOCOL, [CaseScores("a", None)], MissingRule.DROP).overall is None


def test_an_unknown_protocol_names_the_known_ones():
    with pytest.raises(RefusalError, match="unieditbench-image"):
        get_protocol("nope")
