"""The estimated cost of a run, for the terminal and as JSON."""

from collections.abc import Iterator
from typing import Any

from editrank.evaluation.bundle_results import Estimate


def estimate_json(estimate: Estimate) -> dict[str, Any]:
    likely = estimate.likely
    highest = estimate.highest
    return {
        "calls": estimate.calls,
        "stored": estimate.stored,
        "model": estimate.model,
        "tokens_in": likely.tokens_in if likely else None,
        "tokens_out": likely.tokens_out if likely else None,
        "dollars": round(likely.dollars, 4) if likely and estimate.prices else None,
        "dollars_at_limit": round(highest.dollars, 4) if highest and estimate.prices else None,
    }


def estimate_lines(estimate: Estimate) -> Iterator[str]:
    stored = f", besides {estimate.stored:,} whose verdicts are stored" if estimate.stored else ""
    yield f"Calls:   {estimate.calls:,}{stored}"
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
