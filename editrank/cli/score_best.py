"""`editrank score --best`: its flags, and what it prints. A partial score never stands under a whole one's name."""

from argparse import _ActionsContainer
from dataclasses import asdict, replace
from typing import Any

from editrank.cli.printing import fail, print_json, score_cell, show, table
from editrank.cli.score_estimate import estimate_json_of, show_estimate
from editrank.cli.score_judging import Task, fail_with_cases
from editrank.evaluation.best import Best, Contender, Search
from editrank.progress import stage_bars
from editrank.protocols.arithmetic import metric_in_a_sentence
from editrank.results.comparison import Comparison

_NEED_WHOLE_SCORES = ("report", "csv", "latex", "against", "fail_if_worse")
_FOR_WHOLE_SCORES = (
    "For whole scores or a report, run `score` without --best on the winner, and on any others that you want. "
    "It uses the stored verdicts again."
)


def add_arguments(parser: _ActionsContainer) -> None:
    parser.add_argument(
        "--best", action="store_true", help="find the best model for fewer calls: drop each once it is surely behind"
    )


def check_flags(options: dict[str, Any]) -> None:
    if not options["best"]:
        return

    flags = [f"--{key.replace('_', '-')}" for key in _NEED_WHOLE_SCORES if options.get(key)]
    if len(options["judge"]) > 1:
        flags.append("a second --judge")
    if flags:
        refusal = f"--best leaves scores partial, so it cannot go with {flags[0]}. Find the best without that first."
        fail(f"{refusal}\n{_FOR_WHOLE_SCORES}", status=2)


def show_best(task: Task, options: dict[str, Any]) -> None:
    """Print the winner, or with `--estimate` the cost. The status is 1 if the judge's failures leave it open."""
    task = replace(task, baseline=False)
    search = Search(task.pending(), task.judging.judge, task.judging.store)
    if options["estimate"]:
        _show_estimate(task, search.fewest_calls(), as_json=options["json"])
        return

    with stage_bars() as progress:
        best = search.run(progress)

    caveats = list(dict.fromkeys([*task.notes(), *best.caveats]))
    if options["json"]:
        chosen_cases = {"limit": options["limit"], "only_categories": options["category"]}
        print_json(task.board | chosen_cases | _best_json(best) | {"caveats": caveats})
    else:
        show(_best_text(task, best, caveats))

    if best.name is None:
        failures = [f"{one.name}, {case.case.name}: {case.note}" for one in best.contenders for case in one.failures]
        opening = f"The judge failed on some cases, {len(failures):,} in all. Run this again to retry them."
        fail_with_cases(opening, failures)


def _show_estimate(task: Task, fewest_calls: int, *, as_json: bool) -> None:
    if as_json:
        printed = estimate_json_of(task)
        printed["estimate"]["first_round_calls"] = fewest_calls
        print_json(printed)
    else:
        show_estimate(task, None, as_json=False)
        show(f"That is the most, if no model is dropped. The first round of --best takes {fewest_calls:,} calls.")


def _best_text(task: Task, best: Best, caveats: list[str]) -> str:
    protocol = task.judging.judge.protocol
    opening = [f"{task.title}, scale {protocol.total_scale}", task.judging.trust, *caveats]

    rows = [["Model", "Outcome", "Cases judged", "Whole score", "Partial score"]]
    for contender in sorted(best.contenders, key=lambda one: (one.name != best.name, -one.cases_judged)):
        cases = f"{contender.cases_judged:,}/{best.case_count:,}"
        scores = [score_cell(_whole_score(contender, best)), score_cell(contender.partial_score)]
        rows.append([contender.name, _outcome(contender, best), cases, *scores])

    notes = [f"Compared by the {metric_in_a_sentence(protocol, best.metric)}."]
    if not all(contender.result for contender in best.contenders):
        notes.append("A partial score is an estimate from the cases judged. Do not quote it, or rank models by it.")
        notes.append(_FOR_WHOLE_SCORES)
    return "\n\n".join(["\n".join(opening), "\n".join(best.findings), "\n".join([table(rows, left=2), *notes])])


def _whole_score(contender: Contender, best: Best) -> float | None:
    return contender.result.values.get(best.metric) if contender.result else None


def _outcome(contender: Contender, best: Best) -> str:
    if contender.name == best.name:
        outcome = "highest score" if best.too_close else "best"
    elif contender.dropped:
        outcome = f"dropped, behind {contender.dropped.behind}"
    elif any(comparison.other_name == contender.name for comparison in best.too_close):
        outcome = "too close to call"
    else:
        outcome = "behind" if best.name else "undecided"

    failures = f" (the judge failed on {len(contender.failures):,})" if contender.failures else ""
    return outcome + failures


def _best_json(best: Best) -> dict[str, Any]:
    return {
        "best": best.name,
        "ranked_by": best.metric,
        "case_count": best.case_count,
        "too_close": [_comparison_json(comparison) for comparison in best.too_close],
        "calls": asdict(best.calls),
        "findings": best.findings,
        "models": [_contender_json(contender, best) for contender in best.contenders],
    }


def _comparison_json(comparison: Comparison) -> dict[str, Any]:
    gap = comparison.differences[comparison.metric]
    more_cases = asdict(comparison.more_cases) if comparison.more_cases else None
    return {"name": comparison.other_name, "gap": gap.value, "margin": gap.margin, "more_cases": more_cases}


def _contender_json(contender: Contender, best: Best) -> dict[str, Any]:
    printed: dict[str, Any] = {
        "name": contender.name,
        "cases_judged": contender.cases_judged,
        "judge_failures": len(contender.failures),
        "dropped": asdict(contender.dropped) if contender.dropped else None,
    }
    result = contender.result
    if result is None:
        return printed | {"partial_score": contender.partial_score}

    scores = {"overall": result.overall, "strict": result.strict, "accuracy": result.accuracy}
    return printed | scores | {"intervals": result.intervals}
