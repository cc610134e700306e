import csv
import json
from collections import defaultdict

import numpy as np
import pytest

from editrank.results.comparison import Difference, rank
from editrank.results.opinions import Opinion, compare_opinions
from tests.perf.second_opinion import FAIR_JUDGES, PLAIN, false_marks, opinion, picked, qualities
from tests.support.files import shared


def imagenhub(*judges):
    """The models, and each judge's VIEScore on the cases that all of the judges scored for all of the models."""
    lowest = defaultdict(dict)
    with (shared("data/imagenhub-scores") / "judge_scores.csv").open() as file:
        for row in csv.DictReader(file):
            lowest[row["judge"], row["model"], row["case_id"]][row["dimension"]] = min(json.loads(row["scores_json"]))
    scores = {key: (both["SC"] * both["PQ"]) ** 0.5 for key, both in lowest.items() if len(both) == 2}

    models = sorted({model for _, model, _ in scores})
    cases = sorted({case for _, _, case in scores})
    cases = [case for case in cases if all((judge, model, case) in scores for judge in judges for model in models)]
    tables = [[[scores[judge, model, case] for case in cases] for model in models] for judge in judges]
    return models, *(opinion(np.array(table)) for table in tables)


def test_sdedit_is_marked_between_gpt4v_and_gpt4o():
    models, gpt4v, gpt4o = imagenhub("gpt4v_0shot", "gpt4o_0shot")
    opinions = compare_opinions(gpt4v, gpt4o)
    sdedit = models.index("SDEdit")

    assert opinions.first.places[sdedit] == 1
    assert opinions.second.places[sdedit] == 5
    assert opinions.depends_on_judge[sdedit]
    assert not opinions.leads[sdedit, models.index("MagicBrush")]


@pytest.mark.parametrize("name", FAIR_JUDGES)
def test_two_fair_judges_mark_few_entries(name):
    for models, cases, spread in [(2, 20, 0), (8, 58, 0.05), (50, 200, 0.5)]:
        assert false_marks(FAIR_JUDGES[name], models, cases, spread, trials=100 // models) <= 0.05


def test_an_entry_picked_by_the_first_judge_is_marked_and_those_it_passed_are_not():
    owner, others = picked(tries=4, cases=200, trials=20)
    assert owner >= 0.9
    assert others <= 0.05


def sure(*scores):
    """An opinion with next to no doubt."""
    return Opinion(scores, np.random.default_rng(0).normal(0, 0.001, (len(scores), 1000)), 100)


def test_only_the_model_that_moves_is_marked():
    assert compare_opinions(sure(5, 4, 3, 2, 1), sure(1.5, 4, 3, 2, 1)).depends_on_judge == [True] + [False] * 4


def test_two_models_that_change_places_are_both_marked():
    opinions = compare_opinions(sure(2, 1), sure(1, 2))
    assert opinions.depends_on_judge == [True, True]
    assert not opinions.leads.any()


@pytest.mark.parametrize("scores", [(), (3,)])
def test_fewer_than_two_models_get_no_mark(scores):
    assert not any(compare_opinions(sure(*scores), sure(*scores)).depends_on_judge)


def test_too_few_cases_mark_nothing():
    first, second = (Opinion(scores, np.zeros((2, 1000)), 0) for scores in [(2, 1), (1, 2)])
    assert compare_opinions(first, second).depends_on_judge == [False, False]


@pytest.mark.parametrize("seed", range(10))
def test_marks_depend_neither_on_the_scale_nor_on_the_order_of_judges_or_models(seed):
    chance = np.random.default_rng(seed)
    quality = qualities(np.linspace(-1, 1, 9), 100, chance)
    first, second = PLAIN.score(quality, chance), PLAIN.score(quality, chance)
    first[seed % 5] += 1
    marks = compare_opinions(opinion(first), opinion(second)).depends_on_judge

    assert any(marks)
    assert compare_opinions(opinion(first), opinion(3 + second / 4)).depends_on_judge == marks
    assert compare_opinions(opinion(second), opinion(first)).depends_on_judge == marks
    assert compare_opinions(opinion(first[::-1]), opinion(second[::-1])).depends_on_judge == marks[::-1]


@pytest.mark.parametrize("seed", range(20))
def test_a_pair_gets_the_verdict_of_its_ranking(seed):
    chance = np.random.default_rng(seed)
    models, unseen = int(chance.integers(2, 9)), int(chance.integers(3))
    found = opinion(PLAIN.score(qualities(chance.normal(0, 0.4, models), int(chance.integers(5, 60)), chance), chance))
    leads = rank(found.scores, found.deviations, found.freedom, unseen).leads

    for ours, theirs in np.ndindex(models, models):
        gap = found.scores[ours] - found.scores[theirs]
        paired = Difference.paired(gap, *found.deviations[[ours, theirs]], found.freedom, models + unseen)
        assert (paired.verdict == "better") == leads[ours, theirs]
