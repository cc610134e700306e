"""Judging in this process, with no run and no stored outputs.

It takes the same steps as the queue, from `editrank.judges.scoring`, and the two store and reuse the same verdicts.
Only the operator's own commands judge in this way, so the daily cap of a site does not hold them.
"""

import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic, TypeVar

from editrank.errors import RefusalError
from editrank.judges import scoring
from editrank.judges.base import Backend, Failed, Request
from judging.models import Judge, Verdict
from judging.queue.heartbeat import loaded_backend
from judging.services.verdicts import call_backend, store_verdicts, verdict_key

#: The caller's own name for an output.
K = TypeVar("K", bound=Hashable)
#: Called with the number of requests that are settled, and the number of all requests.
Progress = Callable[[int, int], None]


@dataclass
class Judged(Generic[K]):
    """The result of judging some outputs. Each output is either in `scores` or in `failures`."""

    #: Each output's scores, by dimension.
    scores: dict[K, dict[str, float]] = field(default_factory=dict)
    #: Why the judge gave an output no scores.
    failures: dict[K, str] = field(default_factory=dict)
    #: The time that each verdict took when it was made, which may have been before this call.
    seconds: list[float] = field(default_factory=list)


def judge_requests(judge: Judge, asked: Mapping[K, Sequence[Request]], progress: Progress) -> Judged[K]:
    """Judge some outputs. `asked` maps the name of each output to the requests about it.

    An output gets no scores if any of its requests failed.
    """
    requests: dict[str, Request] = {}
    keys_by_output: dict[K, list[str]] = {}
    for name, output_requests in asked.items():
        keys_by_output[name] = [verdict_key(judge, request) for request in output_requests]
        requests.update(zip(keys_by_output[name], output_requests, strict=True))

    results = _find_or_make_verdicts(judge, requests, progress)
    seconds = [result.seconds for result in results.values() if isinstance(result, Verdict)]

    judged: Judged[K] = Judged(seconds=seconds)
    for name, keys in keys_by_output.items():
        answered = []
        for key, request in zip(keys, asked[name], strict=True):
            result = results[key]
            if isinstance(result, Failed):
                judged.failures[name] = result.reason
            else:
                answered.append((request, result.scores))

        if name not in judged.failures:
            judged.scores[name] = scoring.scores_from(answered)
    return judged


def _find_or_make_verdicts(
    judge: Judge, requests: Mapping[str, Request], progress: Progress
) -> dict[str, Verdict | Failed]:
    """Return a verdict or a failure for each key. The judge is loaded only if some verdict is not stored yet."""
    results: dict[str, Verdict | Failed] = dict(Verdict.objects.in_bulk(list(requests)))
    unanswered = {key: request for key, request in requests.items() if key not in results}
    if not unanswered:
        return results

    with loaded_backend(judge) as (backend, _):
        judge_one_batch = partial(_judge_and_store, judge, backend)
        for batch_results in scoring.judge_in_batches(unanswered, backend.batch_size, judge_one_batch):
            results |= batch_results
            progress(len(results), len(requests))
    return results


def _judge_and_store(judge: Judge, backend: Backend, batch: Mapping[str, Request]) -> dict[str, Verdict | Failed]:
    started = time.perf_counter()
    # The files are the caller's own, so a refusal of one stops the work and reaches the person who can mend it.
    outcomes = call_backend(judge, backend, list(batch.values()), passing=RefusalError, daily_cap=False)
    seconds_each = (time.perf_counter() - started) / len(batch)

    answers = [(key, batch[key].question.key, outcome) for key, outcome in zip(batch, outcomes, strict=True)]
    failures = store_verdicts(judge, answers, seconds_each)

    # The verdicts are read back, because another process may have stored its own first.
    verdicts = Verdict.objects.in_bulk(list(batch))
    return {**failures, **verdicts}
