"""`editrank score --against` compares each model with one of them, or with a saved result, and can fail on that."""

from argparse import _ActionsContainer
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from editrank.cli.printing import fail, say, show
from editrank.cli.score_judging import Scored, Task
from editrank.errors import RefusalError
from editrank.evaluation.bundle_results import pending_results
from editrank.evaluation.saved import load_result
from editrank.results.gate import Candidate, Check, Gate, check_margin, gate
from editrank.results.result import Result
from editrank.results.scorecard import check_comparable


def add_arguments(parser: _ActionsContainer) -> None:
    add = parser.add_argument
    add("--against", metavar="NAME", help="compare each model with this one, or with FILE[:NAME] from `score --json`")
    add("--fail-if-worse", action="store_true", help="exit with 1 if a model is worse, overall or in a category")
    add("--margin", type=float, metavar="X", help="the loss that is tolerated, in points of the score (default: 0)")


def check_flags(options: dict[str, Any]) -> None:
    if options["against"] is None:
        if options["fail_if_worse"] or options["margin"] is not None:
            fail("--fail-if-worse and --margin need --against, which names the model to compare with.", status=2)
        return

    if not options["against"]:
        fail("--against needs a model's name, or a file.", status=2)
    if options["estimate"]:
        fail("--estimate judges nothing, so it cannot go with --against.", status=2)


def find_against(task: Task, options: dict[str, Any]) -> str | Result | None:
    """The name of one of the task's models, or a saved result. A bad choice is refused before any judging."""
    wanted: str | None = options["against"]
    if wanted is None:
        return None

    benchmark, judge = task.cases.benchmark, task.judging.judge
    pending = pending_results(task.bundle, task.report, benchmark, judge, baseline=False)[0]
    check_margin(options["margin"] or 0, pending)

    names = [runs[0].model_name for runs in task.report.runs_by_model()]
    if wanted in names:
        if len(names) == 1:
            raise RefusalError(f"There is nothing to compare: {wanted} is the only model. Give another's outputs too.")
        return wanted

    file, _, name = (wanted, "", "") if Path(wanted).is_file() else wanted.rpartition(":")
    if not Path(file).is_file():
        raise RefusalError(f"--against names no model and no file: '{wanted}'. The models are: {', '.join(names)}.")
    saved = load_result(file, name or None)
    if saved.name in names:
        saved = replace(saved, name=f"{saved.name} in {Path(file).name}")
    try:
        check_comparable(pending, saved)
    except RefusalError as error:
        raise RefusalError(f"{wanted} cannot be compared with these outputs. {error} Score it again.") from error
    return saved


def run_gate(scored: Scored, against: str | Result | None, options: dict[str, Any]) -> Gate | None:
    if against is None:
        return None
    if isinstance(against, str):
        against = next(result for result in scored.results if result.name == against)
    if scored.second:
        say("--against goes by the first judge alone.")
    return gate(scored.results, against, margin=options["margin"] or 0.0)


def show_gate(found: Gate | None, options: dict[str, Any]) -> None:
    """Where standard output holds JSON or LaTeX, the text goes to standard error, which a CI log shows."""
    if found is not None:
        write = say if options["json"] or options["latex"] == Path("-") else show
        write(f"\n{found}")


def fail_if_worse(found: Gate | None, options: dict[str, Any]) -> None:
    if found is None or not options["fail_if_worse"] or found.verdict == "passed":
        return
    names = ", ".join(model.name for model in found.models if model.verdict == found.verdict)
    fault = "Worse than" if found.verdict == "worse" else "Could not be tested against"
    fail(f"The gate has failed. {fault} {found.against}: {names}.")


def gate_json(found: Gate | None) -> dict[str, Any]:
    if found is None:
        return {}
    summary = {"verdict": found.verdict, "against": found.against, "metric": found.metric, "margin": found.margin}
    return {"gate": summary | {"caveats": found.caveats, "models": list(map(_candidate_json, found.models))}}


def _candidate_json(model: Candidate) -> dict[str, Any]:
    return {
        "name": model.name,
        "verdict": model.verdict,
        "reason": model.reason or None,
        "checks": list(map(_check_json, model.checks)),
    }


def _check_json(check: Check) -> dict[str, Any]:
    more = check.difference.more_cases(check.cases)
    return {
        "category": check.category or None,
        "cases": check.cases,
        "difference": check.difference.value,
        "error_margin": check.difference.margin,
        "verdict": check.verdict,
        "more_cases": asdict(more) if more else None,
        "lost_cases": [asdict(case) for case in check.lost_cases],
    }
