"""What `editrank score --estimate` prints."""

from collections.abc import Iterator
from typing import Any

from editrank.cli.printing import print_json, show
from editrank.cli.score_judging import Task
from editrank.evaluation.bundle_results import Estimate
from editrank.judges.endpoint.shutdown import SUCCESSORS_PAGE, find_shutdown, shutdown_notice


def show_estimate(task: Task, second: Task | None, *, as_json: bool) -> None:
    """Each judge has an estimate of its own, since each has its own prices and its own cap."""
    if as_json:
        second_opinion = {"second_opinion": estimate_json_of(second)} if second else {}
        print_json(estimate_json_of(task) | second_opinion)
        return

    show(_task_text(task))
    if second:
        show(f"\nSecond opinion: {_task_text(second)}")


def estimate_json_of(task: Task) -> dict[str, Any]:
    return task.board | {"estimate": _estimate_json(task.estimate())}


def _task_text(task: Task) -> str:
    return "\n".join([task.title, *_estimate_lines(task.estimate(), is_served=task.judging.judge.spec is None)])


def _estimate_json(estimate: Estimate) -> dict[str, Any]:
    likely = estimate.likely
    highest = estimate.highest
    shutdown = find_shutdown(estimate.model or "")
    return {
        "calls": estimate.calls,
        "stored": estimate.stored,
        "check_calls": estimate.check_calls,
        "model": estimate.model,
        "shutdown": str(shutdown.day) if shutdown else None,
        "tokens_in": likely.tokens_in if likely else None,
        "tokens_out": likely.tokens_out if likely else None,
        "dollars": round(likely.dollars, 4) if likely and estimate.prices else None,
        "dollars_at_limit": round(highest.dollars, 4) if highest and estimate.prices else None,
    }


def _estimate_lines(estimate: Estimate, *, is_served: bool) -> Iterator[str]:
    stored = f", besides {estimate.stored:,} whose verdicts are stored" if estimate.stored else ""
    yield f"Calls:   {estimate.calls:,}{stored}"
    if estimate.check_calls:
        yield f"         about {estimate.check_calls:,} more check the judge for drift, and count in the cost"
    if is_served:
        yield "The judge's server decides what a call costs."
        return
    if estimate.likely is None or estimate.highest is None:
        yield "This judge runs on this machine, and costs no money."
        return

    yield f"Tokens:  about {estimate.likely.tokens_in:,} in and {estimate.likely.tokens_out:,} out, of {estimate.model}"
    if estimate.prices:
        price_in, price_out = estimate.prices
        yield f"Dollars: about {estimate.likely.dollars:,.2f}, at {price_in:g} in and {price_out:g} out for a million"
        yield f"         {estimate.highest.dollars:,.2f} if every reply ran to its limit"
    else:
        yield "Dollars: unknown. Set the endpoint's PRICE_IN and PRICE_OUT."
    yield "Retries and a model's thinking are not counted. Nothing has been spent."
    if notice := shutdown_notice(estimate.model or ""):
        yield f"{notice} Scores under another judge cannot be compared with its own. See {SUCCESSORS_PAGE}."
