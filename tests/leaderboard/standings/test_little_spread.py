"""Categories of one case, and cases that all score the same, must not pass for certainty."""

from importlib import import_module

import numpy as np
import pytest
from django.apps import apps

from editrank.protocols import get_protocol
from editrank.results.comparison import rank
from editrank.results.intervals import RESAMPLES, margin
from leaderboard.models import Slice
from leaderboard.standings.figures import Figures
from tests.perf.coverage import World
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import imported


@pytest.mark.parametrize("sizes", [(1,) * 11, (1, 20, 20)])
def test_a_macro_average_over_categories_of_one_case_covers_the_truth(sizes):
    assert World("gedit", sizes).coverage(trials=150)["overall"] >= 0.9


def test_the_same_lead_on_every_case_is_clear_only_with_enough_cases():
    no_spread = np.zeros((2, RESAMPLES))
    assert rank([5, 4], no_spread, freedom=4).ranges == [(1, 2), (1, 2)]
    assert margin(no_spread[0], 4) is None
    assert rank([5, 4], no_spread, freedom=5).ranges == [(1, 1), (2, 2)]
    assert margin(no_spread[0], 5) == 0


@pytest.mark.parametrize(("cases", "expected"), [(8, None), (20, 0)])
def test_a_few_equal_scores_get_no_interval(cases, expected):
    stored = {"cases": cases, "judged": cases, "unchanged": 0, "metrics": {"overall": [5, 0, cases - 1]}}
    assert Figures.of(get_protocol("gedit"), stored).scores["overall"].margin == expected


def test_an_upgrade_estimates_such_standings_again(fake, tmp_path):
    folder = write_benchmark(tmp_path / "singles", [(f"kind{number}", f"{number:04}") for number in range(6)])
    (folder / "benchmark.json").write_text('{"protocol": "gedit"}')
    entry = add_entry(imported(folder), "Alpha", 0.6)
    whole = Slice.objects.filter(standing=entry.standing_id, subset="", category="")
    figures, deviations = whole.values_list("figures", "deviations").get()

    without_spread = {key: [value, 0, freedom] for key, (value, _, freedom) in figures["metrics"].items()}
    whole.update(figures=figures | {"metrics": without_spread}, deviations=bytes(len(deviations)))
    import_module("leaderboard.migrations.0014_mark_single_case_estimates").mark_affected_standings(apps, None)
    import_module("leaderboard.migrations.0025_estimates_of_old_standings").renew_due_estimates(apps, None)

    assert figures["metrics"]["overall"][1] > 0.1
    assert whole.values_list("figures", "deviations").get() == (figures, deviations)
