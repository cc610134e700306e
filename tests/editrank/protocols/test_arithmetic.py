import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.errors import RefusalError
from editrank.protocols import all_protocols, get_protocol
from editrank.protocols.arithmetic import CaseScores, MissingRule, aggregate
from tests.support.scores import scored_cases

every_protocol = pytest.mark.parametrize("protocol", all_protocols().values(), ids=all_protocols())


@every_protocol
@given(data=st.data())
def test_the_order_of_cases_changes_no_bit(protocol, data):
    rows = data.draw(scored_cases(protocol))
    assert aggregate(protocol, data.draw(st.permutations(rows))) == aggregate(protocol, rows)


@every_protocol
@given(data=st.data())
def test_leaving_a_case_out_never_pays_and_totals_stay_on_their_scale(protocol, data):
    rows = data.draw(scored_cases(protocol))
    fewer = [CaseScores(rows[0].category, None, rows[0].keys), *rows[1:]]
    less, more = (aggregate(protocol, one).overall.overall for one in (fewer, rows))
    assert protocol.total_scale.low <= less <= more <= protocol.total_scale.high + 1e-9


@pytest.mark.parametrize("key", ["unieditbench-image", "unicbench", "gedit"])
@given(data=st.data())
def test_categories_weigh_by_their_cases_except_in_gedit(key, data):
    totals = aggregate(get_protocol(key), data.draw(scored_cases(get_protocol(key))))
    weighted = [one.overall for one in totals.categories.values() for _ in range(1 if key == "gedit" else one.count)]
    assert totals.overall.overall == pytest.approx(sum(weighted) / len(weighted))


@pytest.mark.parametrize(("key", "category"), [("gedit", "b"), ("ineditbench", "a")])
def test_where_the_authors_script_gives_no_figure_neither_does_their_rule(key, category):
    protocol = get_protocol(key)
    rows = [CaseScores("a", dict.fromkeys(protocol.keys, 3)), CaseScores(category, None)]
    assert aggregate(protocol, rows, MissingRule.DROP).overall is None


@every_protocol
def test_the_authors_rule_gives_no_figure_without_any_output(protocol):
    assert aggregate(protocol, [CaseScores("a", None)], MissingRule.DROP).overall is None


def test_an_unknown_protocol_names_the_known_ones():
    with pytest.raises(RefusalError, match="unieditbench-image"):
        get_protocol("nope")
