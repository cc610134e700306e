"""Measuring how far a lower precision moves a vision-language judge's scores. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean
from typing import Any

import numpy as np

from editrank.agreement.sets import Item
from editrank.agreement.statistics import spearman
from editrank.errors import RefusalError
from editrank.hub import no_progress
from editrank.judges import get_judge, scoring
from editrank.judges.base import Backend, JudgeSpec, Scored
from editrank.judges.reward import RewardSpec
from editrank.judges.scoring import CountProgress
from editrank.judges.vlm import VlmSpec
from editrank.protocols.arithmetic import case_overall
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.queue.heartbeat import loaded_backend
from judging.services.judges import backend_options, configured_spec


def compare_precisions(judge: Judge, items: Sequence[Item], progress: CountProgress) -> dict[str, Any]:
    """Score the items with the judge, and with the same weights in the judge's usual precision."""
    spec = configured_spec(judge.name)
    usual_spec = _in_usual_precision(judge.name)
    if not isinstance(spec, VlmSpec | RewardSpec) or spec == usual_spec:
        raise RefusalError(
            f"{judge.name} runs in its usual precision. Set EDITRANK_QUANTISATION or EDITRANK_DTYPE for a "
            "vision-language judge to compare another."
        )

    protocol = judge.protocol
    usual_backend = usual_spec.load(no_progress)

    ours = []
    usual = []
    with loaded_backend(judge) as (backend, _):
        for done, item in enumerate(items, 1):
            our_scores = _scores(backend, item, protocol)
            usual_scores = _scores(usual_backend, item, protocol)
            if our_scores and usual_scores:
                ours.append(our_scores)
                usual.append(usual_scores)
            progress(done, len(items))

    if not ours:
        raise RefusalError(f"{judge.name} scored none of the outputs in both precisions.")
    return {
        "precision": judge.description.get("quantisation", spec.dtype),
        "unparsed": len(items) - len(ours),
        **_shift(ours, usual, protocol),
    }


def _in_usual_precision(name: str) -> JudgeSpec:
    options = backend_options()
    values = dict(options.values)
    values.pop("EDITRANK_DTYPE", None)
    values.pop("EDITRANK_QUANTISATION", None)
    return get_judge(name, options).make(replace(options, values=values))


def _scores(backend: Backend, item: Item, protocol: Protocol) -> dict[str, float] | None:
    requests = item.requests(protocol)

    answered = []
    for request, outcome in zip(requests, scoring.judge_batch(backend.judge, requests), strict=True):
        if not isinstance(outcome, Scored):
            return None
        answered.append((request, outcome.scores))
    return scoring.scores_from(answered)


def _shift(ours: list[dict[str, float]], usual: list[dict[str, float]], protocol: Protocol) -> dict[str, Any]:
    differences = []
    for our_scores, usual_scores in zip(ours, usual, strict=True):
        differences += [abs(score - usual_scores[key]) for key, score in our_scores.items()]

    our_overall = np.array([case_overall(protocol, scores) for scores in ours])
    usual_overall = np.array([case_overall(protocol, scores) for scores in usual])
    correlation = spearman(our_overall, usual_overall)
    return {
        "compared": len(ours),
        "mean_difference": round(fmean(differences), 4),
        "largest_difference": round(max(differences), 4),
        "rank_correlation": None if np.isnan(correlation) else round(correlation, 4),
    }
