"""Judging in this process, with no run and no stored pictures. Verdicts are stored and reused like any others."""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from benchmarks.errors import RefusalError
from benchmarks.protocols.arithmetic import case_overall
from judging.agreement.sets import OVERALL, Item
from judging.backends.base import Backend, Failed, Request
from judging.models import Judge, Verdict
from judging.queue import policy
from judging.queue.heartbeat import loaded_backend
from judging.services.verdicts import call_backend, store_verdicts, verdict_key

K = TypeVar("K", bound=Hashable)
Progress = Callable[[int, int], None]


@dataclass
class Judged(Generic[K]):
    scores: dict[K, dict[str, float]] = field(default_factory=dict)
    failures: dict[K, str] = field(default_factory=dict)
    #: What each verdict took when it was made.
    seconds: list[float] = field(default_factory=list)


def judge_items(judge: Judge, items: Mapping[K, Item], progress: Progress) -> Judged[K]:
    """Each item's scores come with the protocol's overall score of that one case."""
    protocol = judge.protocol
    asked = {name: [item.request(protocol, one.key) for one in protocol.questions] for name, item in items.items()}
    judged = judge_requests(judge, asked, progress)
    for scores in judged.scores.values():
        scores[OVERALL] = case_overall(protocol, scores)
    return judged


def judge_requests(judge: Judge, asked: Mapping[K, Sequence[Request]], progress: Progress) -> Judged[K]:
    """`asked` holds each output's questions. An output with any failed question has no scores."""
    keyed = {name: {verdict_key(judge, request): request for request in group} for name, group in asked.items()}
    requests = {key: request for group in keyed.values() for key, request in group.items()}
    results: dict[str, Verdict | Failed] = dict(Verdict.objects.in_bulk(list(requests)))
    # By source, so that a backend can use its work on one for all models.
    if waiting := sorted(requests.keys() - results.keys(), key=lambda key: _place(requests[key], key)):
        with loaded_backend(judge) as (backend, _):
            for start in range(0, len(waiting), backend.batch_size):
                batch = {key: requests[key] for key in waiting[start : start + backend.batch_size]}
                results |= _judge_batch(judge, backend, batch)
                for key in [*batch] * (policy.MAX_ATTEMPTS - 1):  # as the queue does, a failure is tried again alone
                    if isinstance(result := results[key], Failed) and not result.final:
                        results |= _judge_batch(judge, backend, {key: batch[key]})
                progress(len(results), len(requests))
    judged: Judged[K] = Judged(seconds=[one.seconds for one in results.values() if isinstance(one, Verdict)])
    for name, group in keyed.items():
        scores: dict[str, float] = {}
        for key, request in group.items():
            if isinstance(result := results[key], Failed):
                judged.failures[name] = result.reason
            else:
                scores |= request.question.report(result.scores)
        if name not in judged.failures:
            judged.scores[name] = scores
    return judged


def _place(request: Request, key: str) -> list[str]:
    return [request.source.sha256, *(output.sha256 for output in request.outputs), key]


def _judge_batch(judge: Judge, backend: Backend, batch: Mapping[str, Request]) -> dict[str, Verdict | Failed]:
    started = time.perf_counter()
    outcomes = call_backend(judge, backend, list(batch.values()), passing=RefusalError)
    each = (time.perf_counter() - started) / len(batch)
    answers = ((key, batch[key].question.key, outcome) for key, outcome in zip(batch, outcomes, strict=True))
    failures = store_verdicts(judge, answers, each)
    return {**failures, **Verdict.objects.in_bulk(list(batch))}
