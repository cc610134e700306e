"""Several runs as one result, and what a result and its report say of times, costs and refusals."""

from dataclasses import replace
from statistics import fmean

import numpy as np
import pytest

import editrank
from editrank.errors import InputError
from editrank.protocols import all_protocols
from editrank.protocols.arithmetic import MissingRule
from editrank.results.case_result import CaseResult
from editrank.results.intervals import SeedDoubt, Seeds
from editrank.results.seeds import join_runs
from tests.perf.seeds import simulate
from tests.support.editing import editor


@pytest.fixture
def plain(judge, toy):
    return editrank.evaluate(editor(lambda number: 3 + number % 3 / 10), toy, judge, name="Plain")


def run_of(result, seed=None, lift=0.0, refused=(), name="Service", **facts):
    """The same outputs with all scores lifted, and with the cases at some positions refused."""
    cases = [
        replace(case, scores={key: score + lift for key, score in case.scores.items()}, **facts)
        for case in result.cases
    ]
    for position in refused:
        cases[position] = CaseResult.of(result.protocol, cases[position].case, "missing", cause="refused", note="No.")
    return replace(result, name=name, seed=seed, cases=cases)


def report_of(tmp_path, *results):
    return " ".join(editrank.rank_results(results).save_report(tmp_path / "report.html").read_text().split())


@pytest.mark.parametrize("key", all_protocols())
def test_every_total_is_the_mean_of_the_runs_totals(plain, key):
    protocol = all_protocols()[key]
    chance = np.random.default_rng(0)
    levels = [protocol.scale.low, protocol.scale.high, protocol.scale.high]

    def random_run():
        scores = chance.choice(levels, (len(plain.cases), len(protocol.keys))).tolist()
        cases = [
            CaseResult.of(protocol, case, "ok", dict(zip(protocol.keys, row, strict=True)))
            for case, row in zip(plain.benchmark, scores, strict=True)
        ]
        return replace(plain, judge=replace(plain.judge, protocol=protocol), cases=cases)

    runs = [random_run() for _ in range(3)]
    joined = join_runs(runs)

    for metric, value in joined.values.items():
        assert value == pytest.approx(fmean(run.values[metric] for run in runs))
        assert joined.totals.overall.values[metric] == pytest.approx(value)
        assert joined.by_category(metric)["add"] == pytest.approx(fmean(run.by_category(metric)["add"] for run in runs))
        assert joined.cases[0].values[metric] == pytest.approx(fmean(run.case_values(metric)[0] for run in runs))
        assert joined.case_values(metric).tolist() == pytest.approx([case[metric] for case in joined.values_by_case])


def test_runs_that_agree_add_no_doubt_and_one_run_stays_as_it_is(plain):
    twice = join_runs([run_of(plain, 0), run_of(plain, 1)])

    assert twice.intervals["overall"] == pytest.approx(plain.intervals["overall"], abs=1e-4)
    assert join_runs([plain]).figures == plain.figures


def test_a_seed_that_lifts_every_case_widens_the_interval_and_the_paired_test(plain):
    lucky = join_runs([run_of(plain, seed, lift) for seed, lift in enumerate((0, 0.1, 0.8))])
    steady = join_runs([run_of(plain, seed, 0.3) for seed in range(3)])

    assert lucky.overall == pytest.approx(steady.overall)
    assert lucky.spread("overall") == pytest.approx(0.436, abs=0.001)
    assert lucky.figures["overall"].margin == pytest.approx(4.303 * 0.436 / 3**0.5, rel=0.01)
    assert steady.compare(plain).verdict == "better"
    assert lucky.compare(plain).verdict == "unclear"
    assert lucky.compare(plain).more_cases is None
    assert "it takes more runs" in editrank.rank_results([lucky, plain]).findings[0]


def test_intervals_cover_a_seed_effect_that_resampling_the_cases_misses():
    shares = simulate((3, 3), seed_effects=(3, 3), trials=60)

    assert shares["covered"] >= 0.9
    assert shares["covered, cases only"] < 0.8
    assert shares["split"] <= 0.05


def lifted(plain, *lifts):
    return join_runs([run_of(plain, seed, lift, name=str(lifts)) for seed, lift in enumerate(lifts)])


@pytest.mark.parametrize(
    ("our_lifts", "their_lifts", "among", "quantile", "variance"),
    [
        ((0.4, 0.5, 0.6), (0,), 2, 4.303, 0.01 / 3 + 0.01),  # The single run borrows the other's variance.
        ((0.4, 0.5, 0.6), (0, 0.1, 0.2), 2, 2.776, 0.02 / 3),  # Welch's 4 degrees of freedom.
        ((0.4, 0.5, 0.6), (0, 0, 0), 2, 4.303, 0.01 / 3),
        ((0.4, 0.5, 0.6), (0, 0.2), 2, 12.706, 0.01 / 3 + 0.01),  # The smaller count, 1.
        ((0.4, 0.6), (0, 0.2), 6, 9.925, 0.02),  # Five comparisons, with 2 degrees of freedom.
    ],
)
def test_a_gap_gets_the_quantile_of_the_seeds_own_freedom(plain, our_lifts, their_lifts, among, quantile, variance):
    ours, theirs = lifted(plain, *our_lifts), lifted(plain, *their_lifts)
    gap = ours.compare(theirs, among=among).overall

    assert gap.margin == pytest.approx(quantile * variance**0.5, rel=0.02)
    assert theirs.compare(ours, among=among).overall.margin == pytest.approx(gap.margin)


def test_the_ranges_and_the_gate_agree_with_the_paired_test(plain):
    models = [lifted(plain, 1.4, 1.5, 1.6), lifted(plain, 0.4, 0.5, 0.6), lifted(plain, 0.3), lifted(plain, 0)]
    ranking = editrank.rank_results(models)

    assert [(row.best, row.worst) for row in ranking.rows] == [(1, 1), (2, 4), (2, 3), (3, 4)]
    for row in ranking.rows:
        verdicts = [ranking.compare(row.result, other).verdict for other in models]
        assert (row.best, row.worst) == (1 + verdicts.count("worse"), 4 - verdicts.count("better"))
    assert editrank.gate(models[2], models[1])
    assert not editrank.gate(models[2], models[0])


def test_two_runs_that_lie_closer_than_their_luck_still_widen_the_margin():
    doubt = SeedDoubt.of_mean(Seeds(runs=2, variance=0.5, luck=1))

    assert doubt.widen(1.96 * 0.5**0.5, case_freedom=10_000) == pytest.approx(12.706 * 0.5, rel=0.001)


def test_a_run_that_the_judge_failed_on_leaves_no_total(plain):
    failed = replace(plain, seed=1, cases=[replace(plain.cases[0], status="failed", scores={}), *plain.cases[1:]])
    joined = join_runs([run_of(plain, 0, refused=[0]), failed])

    assert joined.overall is None
    assert joined.totals.overall is None
    assert joined.answered_score("overall") is None
    assert len(joined.failures) == 1


def test_a_run_cannot_be_joined_twice(plain):
    for runs in ([plain, plain], [run_of(plain, 1), run_of(plain, 1)]):
        with pytest.raises(InputError, match="given twice"):
            join_runs(runs)


def test_refusals_count_in_every_run_and_apart_from_missing_outputs(plain):
    joined = join_runs([run_of(plain, 0, seconds=2.0), run_of(plain, 7, refused=range(6), seconds=2.0)])
    shares = {mode.key: mode.share for mode in joined.failure_modes}
    rows = joined.rows()

    assert shares["refused"] == joined.run_facts.share_refused == 6 / 24
    assert shares["missing"] == 0
    assert joined.overall < 3
    assert joined.answered_score("overall") == pytest.approx(plain.overall)
    assert joined.totals_of(joined.cases, MissingRule.DROP).overall.overall == pytest.approx(plain.overall)
    assert len(rows) == 24
    assert {"status": "missing", "cause": "refused", "seed": 7, "run": 2}.items() <= rows[12].items()


def test_the_report_answers_someone_who_chooses_a_service(plain, tmp_path):
    cheap = join_runs([run_of(plain, seed, seconds=2.0, cost=0.01, name="Cheap") for seed in (0, 1)])
    prudish = run_of(plain, lift=0.2, refused=range(9), seconds=9.0, cost=0.08, name="<Prudish>")
    page = report_of(tmp_path, cheap, prudish)

    assert "Nothing beats it on both score and cost." in page
    assert "It is beaten on both score and cost.</span> Cheap costs no more, and scores clearly higher." in page
    assert "<dt>Cost for an edit</dt> <dd>$0.08</dd>" in page
    assert "<dt>Refused</dt> <dd>75%</dd>" in page
    assert "Refused: <b>75%</b>" in page
    assert "Score where it answered" in page
    assert "The interval of a single run cannot show" in page
    assert "<td>24/24</td>" in page
    assert "Gave no usable output" not in page
    assert "<Prudish>" not in page


def test_a_leader_that_is_not_clearly_ahead_is_shown_beside_a_cheaper_model(plain, tmp_path):
    dear = run_of(plain, lift=0.4, refused=[0], cost=0.08, name="Dear")
    page = report_of(tmp_path, dear, run_of(plain, cost=0.01, name="Cheap"))

    assert page.count("Nothing beats it on both") == 2
    assert "Cheap costs no more, and their scores are too close to call." in page
    assert "cannot tell Cheap from Dear, and it costs less: $0.01 for an edit, against $0.08." in page
    assert "further cases to settle it" in page


def test_a_report_of_scores_alone_has_no_such_section(plain, tmp_path):
    page = report_of(tmp_path, run_of(plain, seconds=None))

    assert "At a glance" not in page
    assert "Refused" not in page


def test_the_best_cases_are_the_first_runs_even_if_another_run_is_better(plain, tmp_path):
    page = report_of(tmp_path, join_runs([run_of(plain, 0), run_of(plain, 1, lift=1)]))

    assert "<figcaption>Service, seed 0" in page
    assert "<figcaption>Service, seed 1" not in page


def test_a_second_opinion_on_a_sample_needs_the_same_runs(plain, backend):
    first = [join_runs([run_of(plain, seed, lift, name=str(lift)) for seed in (0, 1)]) for lift in (1, 0)]
    backend.revision += 1
    sample = plain.benchmark.part([], 10)
    changes = {"judge": editrank.load_judge("fake").facts, "benchmark": sample}

    def judged_again(run):
        by_name = {case.case.name: case for case in run.cases}
        return replace(run, cases=[by_name[case.name] for case in sample], **changes)

    second = [join_runs([judged_again(run) for run in result.runs]) for result in first]
    ranking = editrank.rank_results(first)

    assert [row.second_place for row in ranking.with_second_opinion(editrank.rank_results(second)).rows] == [1, 2]
    with pytest.raises(InputError, match="different numbers of runs"):
        ranking.with_second_opinion(editrank.rank_results([result.runs[0] for result in second]))


def test_only_the_first_run_is_submitted(plain, monkeypatch, caplog, tmp_path):
    monkeypatch.setattr("editrank.client.submitting.submit_folder", lambda folder, *_, **__: {"folder": folder})
    joined = join_runs([run_of(plain, 5), replace(run_of(plain, 6, lift=1), folder=tmp_path)])

    assert joined.submit("https://example.org") == {"folder": plain.folder}
    assert "only the first of Service's is sent (seed 5)" in caplog.text
