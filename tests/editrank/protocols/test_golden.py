"""Each protocol's arithmetic against results of the benchmark's own code."""

import json
from pathlib import Path

import pytest

from editrank.protocols import get_protocol
from editrank.protocols.arithmetic import CaseScores, MissingRule, aggregate, case_overall

both_rules = pytest.mark.parametrize(
    ("rule", "table"), [(MissingRule.DROP, "expected"), (MissingRule.FLOOR, "expected_failures_as_zero")]
)


def golden(name):
    return json.loads((Path(__file__).parents[2] / f"golden/{name}.json").read_text())


@both_rules
@pytest.mark.parametrize("medium", ["image", "video"])
def test_unieditbench(medium, rule, table):
    data = golden(f"unieditbench_{medium}")
    cases = [CaseScores(case["edit_type"], case["scores"]) for case in data["cases"]]
    totals = aggregate(get_protocol(f"unieditbench-{medium}"), cases, rule)
    expected = {"": data[table]["overall"], **data[table]["by_edit_type"]}
    found = {"": totals.overall, **totals.categories}
    assert found.keys() == expected.keys()
    for name, summary in found.items():
        row = {"count": summary.count, "average": summary.overall, **summary.dimensions}
        assert row == pytest.approx(expected[name], abs=0.0051)


@both_rules
def test_unicbench(rule, table):
    """The authors count an unparsable reply as 0. Here it would never reach the arithmetic."""
    data, protocol = golden("unicbench"), get_protocol("unicbench")
    cases = {
        case["key"]: CaseScores(
            case["subtask"],
            case["scores"] and {key: score or 0 for key, score in case["scores"].items()},
            protocol.keys_for({"reasoning_points": ["x"]} if case["task"] == "Reasoning Editing" else {}),
            case["task"],
        )
        for case in data["cases"]
    }
    totals = aggregate(protocol, cases.values(), rule)
    expected = {"": data[table]["overall"], **data[table]["by_task"], **data[table]["by_subtask"]}
    found = {"": totals.overall, **totals.categories}
    assert found.keys() == expected.keys()
    for name, summary in found.items():
        means = {f"{key}_mean": mean for key, mean in (summary.dimensions | {"overall": summary.overall}).items()}
        expected[name].pop("ra_count", None)
        assert means | {"count": summary.count} == pytest.approx(expected[name], abs=1e-9)
    for key, overall in data["expected"]["per_case_overall"].items():
        assert case_overall(protocol, cases[key].scores) == pytest.approx(overall, abs=1e-9)


@both_rules
@pytest.mark.parametrize("language", ["en", "cn"])
@pytest.mark.parametrize("subset", ["full", "intersection"])
def test_gedit(language, subset, rule, table):
    data, protocol = golden("gedit"), get_protocol("gedit")

    def scores(case):
        answers = (one.report(dict(zip(one.keys, case[one.key], strict=True))) for one in protocol.questions)
        return case["sc"] and {key: score for answer in answers for key, score in answer.items()}

    cases = [
        CaseScores(case["task_type"], scores(case))
        for case in data["cases"]
        if case["instruction_language"] == language and (subset == "full" or case["Intersection_exist"])
    ]
    totals, expected = aggregate(protocol, cases, rule), data[table][language][subset]
    assert len(totals.categories) == 11
    for name, summary in {"": totals.overall, **totals.categories}.items():
        row = expected["by_task_type"][name] if name else expected["average"]
        assert summary.dimensions | {"overall": summary.overall} == pytest.approx(row, abs=1e-9)


@pytest.mark.parametrize(("table", "unparsable"), [("expected", None), ("expected_failures_as_minimum", 1)])
def test_ineditbench_without_the_typo_of_its_script(table, unparsable):
    data = golden("ineditbench")
    cases = [
        CaseScores(
            case["category"],
            {key: score or unparsable for key, score in case["scores"].items() if score or unparsable},
            tuple(case["scores"]),
        )
        for case in data["cases"]
    ]
    totals = aggregate(get_protocol("ineditbench"), cases)
    for name, row in {"": data[table], **data[table]["by_category"]}.items():
        summary = totals.categories[name] if name else totals.overall
        assert summary.dimensions == pytest.approx(row["dimensions"], abs=1e-9)
        assert (summary.overall, summary.accuracy) == pytest.approx((row["overall_average"], row["accuracy_percent"]))
