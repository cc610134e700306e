"""Estimating what it would cost to judge some requests. Nothing is sent to a judge."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from editrank.judges.base import Bill, Request
from editrank.judges.endpoint.estimate import estimate
from editrank.judges.endpoint.spec import EndpointSpec
from editrank.media.inputs import Medium
from judging.models import Judge, Verdict
from judging.services.judges import configured_spec
from judging.services.verdicts import verdict_key


@dataclass(frozen=True)
class Estimate:
    """The calls that judging would take and, for an endpoint, their cost. A local judge has only the two counts."""

    #: The number of questions that the judge would be asked.
    calls: int
    #: The number of questions whose verdicts are stored, and so cost nothing.
    stored: int
    #: The model that the endpoint is asked for.
    model: str | None = None
    likely: Bill | None = None
    #: The bill if every reply were as long as its limit allows.
    highest: Bill | None = None
    #: In dollars for a million tokens, in and out. None where no price is known.
    prices: tuple[float, float] | None = None


def estimate_requests(
    judge: Judge, requests: Iterable[Request], size_of: Callable[[Medium], tuple[int, int]]
) -> Estimate:
    """Estimate the cost of the requests that have no verdict yet. `size_of` gives a medium's width and height."""
    distinct = {verdict_key(judge, request): request for request in requests}
    stored = Verdict.objects.only("key").in_bulk(list(distinct))
    waiting = [request for key, request in distinct.items() if key not in stored]

    spec = configured_spec(judge.name)
    if not isinstance(spec, EndpointSpec):
        return Estimate(len(waiting), len(stored))

    method = spec.method(judge.protocol)
    likely, highest = estimate(method, waiting, size_of)
    prices = method.prices if any(method.prices) else None
    return Estimate(len(waiting), len(stored), method.model, likely, highest, prices)
