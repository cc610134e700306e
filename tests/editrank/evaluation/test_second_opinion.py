"""A ranking in Python and in the report: a second opinion, one verdict for a pair, failures and reasons."""

import csv
from dataclasses import replace

import pytest

import editrank
from editrank.results.spreadsheets import as_csv
from tests.support.editing import editor, fails_on_removing


@pytest.fixture
def results(judge, toy):
    levels = {"Top": 4.5, "Middle": 3, "Low": 1.5}
    return [
        editrank.evaluate(editor(lambda number, level=level: level + number % 3 / 10), toy, judge, name=name)
        for name, level in levels.items()
    ]


def second_opinion(results, backend, **scores):
    """The same outputs under another judge, which gives some of the models these scores."""
    backend.revision += 1
    facts = editrank.load_judge("fake").facts

    def rescored(result):
        if result.name not in scores:
            return result.cases
        return [replace(case, scores=dict.fromkeys(case.scores, scores[result.name])) for case in result.cases]

    return [replace(result, judge=facts, cases=rescored(result)) for result in results]


def both(first, second):
    return editrank.rank_results(first).with_second_opinion(editrank.rank_results(second))


def test_a_judge_that_agrees_changes_no_range(results, backend):
    ranking = both(results, second_opinion(results, backend))

    assert [(row.place, row.range, row.second_place) for row in ranking.rows] == [(1, "", 1), (2, "", 2), (3, "", 3)]
    assert ranking.findings == [
        "Top has the highest strict score. It is clearly ahead under both judges.",
        "Under fake, no model's place differs by more than chance.",
    ]


def test_a_lead_that_the_second_judge_reverses_is_too_close_to_call_everywhere(results, backend, tmp_path):
    top, middle, low = results
    ranking = both(results, second_opinion(results, backend, Top=0.5))
    page = ranking.save_report(tmp_path / "report.html").read_text()

    assert [row.depends_on_judge for row in ranking.rows] == [True, False, False]
    assert ranking.row_of(top).range == "1-3"
    assert ranking.compare(top, middle).verdict == "unclear"
    assert "the second judge does not confirm" in str(ranking.compare(top, middle))
    assert ranking.compare(middle, low).verdict == "better"
    assert "too close to call, since the second judge does not confirm it" in page
    assert page.count("Depends on the judge") == 1
    assert 'class="worse"' not in page


def test_a_second_opinion_may_cover_a_sample(results, backend):
    sample = results[0].benchmark.sample(10)
    second = [
        replace(result, benchmark=sample, cases=[one for one in result.cases if one.case in sample.cases])
        for result in second_opinion(results, backend, Top=0.5)
    ]
    assert both(results, second).findings[1].endswith("3 under fake on 10 of the 12 cases.")
    with pytest.raises(editrank.InputError, match="cases that the first did not"):
        both(second, results)


@pytest.mark.parametrize("failing", [1, 3])
def test_no_lead_counts_for_a_model_on_which_the_second_judge_failed(results, backend, failing):
    second = second_opinion(results, backend)
    for index, result in enumerate(second[:failing]):
        second[index] = replace(result, cases=[replace(result.cases[0], status="failed", scores={}), *result.cases[1:]])
    ranking = both(results, second)

    assert ranking.rows[0].range == "1-3"
    assert ranking.compare(results[0], results[1]).verdict == "unclear"
    assert "Top has no second opinion, since fake failed on it." in ranking.findings


def test_a_second_opinion_must_be_of_the_same_outputs_by_another_judge(results, backend):
    top, middle, low = second_opinion(results, backend)
    refused = {
        "needs another judge": results,
        "Only one of the two judges scored Low": [top, middle],
        "Two results are named Top": [top, top, middle, low],
        "different outputs of Top": [replace(top, cases=low.cases), middle, low],
    }
    for message, second in refused.items():
        with pytest.raises(editrank.InputError, match=message):
            both(results, second)


def test_more_models_need_a_larger_lead(judge, toy, results):
    uneven = editrank.evaluate(editor(lambda number: 1 + number % 4), toy, judge)
    ranking = editrank.rank_results([*results, uneven])
    assert ranking.compare(uneven, results[1]).strict.margin > uneven.compare(results[1]).strict.margin


def test_copies_of_the_source_are_found_and_shown_beside_the_leader(judge, toy, results, tmp_path):
    lazy = editrank.evaluate(fails_on_removing, toy, judge, name="Lazy")
    shares = {mode.key: mode.share for mode in lazy.failure_modes}
    page = " ".join(results[0].save_report(tmp_path / "report.html", lazy).read_text().split())

    assert shares["no_edit"] == 1
    assert shares["missing"] == 3 / 12
    assert "Made no edit: <b>100%</b> <small>9 of 9 · the leader 0%</small>" in page


def test_reasons_stay_text_in_the_report_and_in_a_spreadsheet(results, tmp_path):
    reasons = {"": "=1+1 <script>", "naturalness": "A seam."}
    result = replace(results[0], cases=[replace(case, reasons=reasons) for case in results[0].cases])
    page = result.save_report(tmp_path / "report.html").read_text()
    _byte_order_mark, *lines = as_csv({"judge": "fake"}, iter(result.rows()), last=["reasons"])
    header, line, *_ = csv.reader(lines)

    assert "<script" not in page
    assert "=1+1 &lt;script&gt;" in page
    assert "<b>Naturalness:</b>" in page
    assert header[-2:] == ["judge", "reasons"]
    assert line[-1] == "'=1+1 <script>\nnaturalness: A seam."
