import pytest

from editrank.agreement.tables import agreement_rows
from editrank.judges.card import assess
from tests.support.requests import PROTOCOL


def agreement(value, low, rated_by="people", outputs=300):
    estimate = {"value": value, "low": low, "high": 1, "n": outputs}
    raters = {"spearman": estimate, "within_model_mean": None, "within_model_published": None}
    data = {"rated_by": rated_by, "outputs": outputs, "spearman": {"overall": estimate}, "raters": raters}
    data |= {"pairwise": None, "within_model": None, "model_order": None, "k_way": {}}
    return {"kind": "agreement", "name": "a set", "data": data}


@pytest.mark.parametrize(
    ("entries", "level"),
    [
        ([], "unknown"),
        ([agreement(0.7, 0.6)], "good"),
        ([agreement(0.45, 0.34)], "partial"),
        ([agreement(0.22, -0.06)], "poor"),
        ([agreement(0.9, 0.1, outputs=8)], "partial"),
        ([agreement(0.9, -0.2, outputs=5)], "unknown"),
        ([agreement(0.9, None, outputs=2)], "unknown"),
        ([agreement(0.95, 0.9, rated_by="a model")], "unknown"),
        ([agreement(0.9, 0.8, outputs=40), agreement(0.1, 0, outputs=400)], "poor"),
    ],
)
def test_the_verdict_follows_the_largest_set_that_people_rated(entries, level):
    assert assess(entries).level == level


def test_a_set_of_pairs_gives_a_verdict_too():
    entry = agreement(0, 0)
    entry["data"] |= {"spearman": {}, "pairwise": {"without_ties": {"value": 0.8, "low": 0.76}}}

    trust = assess([entry])

    assert trust.level == "good"
    assert "80% of pairs" in trust.evidence


def test_a_failed_cheat_test_or_a_demonstration_is_never_called_good():
    failed = {"kind": "probes", "name": "a set", "data": {"rows": [{"passed": True}, {"passed": False}]}}

    assert assess([agreement(0.7, 0.6), failed]).level == "partial"
    assert "cheat tests" in assess([agreement(0.7, 0.6), failed]).summary
    assert "demonstration" in assess([agreement(0.7, 0.6)], demonstration=True).summary


def test_a_model_that_was_asked_twice_is_not_called_raters_or_people():
    rows = agreement_rows(agreement(0.9, 0.8, rated_by="a model")["data"], PROTOCOL)
    labels = " ".join(row.label for row in rows).lower()

    assert "asked again" in labels
    assert "rater" not in labels
    assert "people" not in labels
