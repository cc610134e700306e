"""Testing a judge against ratings and probes, and keeping the result on its report card.

Figures for pictures that the judge was trained on flatter it, so they are reported but not kept.
"""

import random
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

from django.conf import settings

from editrank.agreement import probes
from editrank.agreement.readers import open_set
from editrank.agreement.readers.tables import read_scores
from editrank.agreement.report import agreement_report
from editrank.agreement.sets import Item, Key, RatedSet
from editrank.cases.tables.decoding import log_notice
from editrank.errors import RefusalError
from editrank.judges import card
from editrank.judges.scoring import CountProgress
from editrank.judges.students import HASH_START
from editrank.protocols import logistic
from editrank.protocols.base import REFERENCE, Protocol
from judging.models import Judge
from judging.services.direct import check_medium, judge_items
from judging.services.judges import known_judges
from judging.services.report_cards import add_to_card


@contextmanager
def rated_set(name: str, protocol: Protocol | None = None, encoding: str | None = None) -> Iterator[RatedSet]:
    """Open a rated set. Pictures that were unpacked for it are deleted when the block ends."""
    with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
        yield open_set(name, Path(scratch), settings.EDITRANK_DATA / "sets", protocol, encoding)


def agreement_of_scores(
    rated: RatedSet, table: Path, judge: str | None, protocol: Protocol | None = None, encoding: str | None = None
) -> dict[str, Any]:
    """The agreement report for ready scores. They have no fingerprint, so no card keeps it."""
    name, scores = read_scores(table, judge, protocol, encoding)
    report = agreement_report(rated, scores)

    if unrated := sorted(scores.keys() - set(rated.rated())):
        case_id, model = unrated[0]
        log_notice(f"Scored outputs without a rating are left out: {len(unrated):,}, such as {model} on {case_id}.")
    _warn_of_unmatched_dimensions(rated, report)
    return {"judge": name, "fingerprint": None, **report, "failed": 0, "seen_in_training": 0}


def agreement_of_judge(rated: RatedSet, judge: Judge, sources: int | None, progress: CountProgress) -> dict[str, Any]:
    """Judge the set's outputs and report the agreement. The card keeps it unless the judge failed on an output.

    `sources` limits the set to a seeded sample of its source pictures.
    """
    items = _sample_items(rated, sources)
    if not items:
        files = f"{judge.protocol.medium.noun}s"
        raise RefusalError(f"{rated.name} has no {files} for its ratings. Give ready scores with --scores.")

    has_references = any(REFERENCE in item.details.roles for item in items.values())
    if has_references and not known_judges()[judge.name].sees_pictures:
        raise RefusalError(f"The judge {judge.name} cannot see the reference pictures of {rated.name}.")

    judged = judge_items(judge, items, progress)
    if not judged.scores:
        reason = next(iter(judged.failures.values()))
        raise RefusalError(f"{judge.name} failed on every output: {reason}")

    report = agreement_report(rated, _as_the_judge_gave_them(judged.scores, judge.protocol))
    _warn_of_unmatched_dimensions(rated, report)
    seen_in_training = _count_seen_in_training(judge, items.values())
    if not seen_in_training and not judged.failures:
        add_to_card(judge, card.agreement_entry(report))

    return {
        "judge": judge.name,
        "fingerprint": judge.fingerprint,
        **report,
        "failed": len(judged.failures),
        "seen_in_training": seen_in_training,
    }


def _warn_of_unmatched_dimensions(rated: RatedSet, report: dict[str, Any]) -> None:
    dimensions: set[str] = set()
    for key in rated.ratings:
        dimensions.update(rated.mean_ratings(key))

    if unmatched := sorted(dimensions - report["spearman"].keys()):
        log_notice(
            f"The judge has no scores for these rated dimensions, so they get no figure: {', '.join(unmatched)}."
        )


def _as_the_judge_gave_them(scores: dict[Key, dict[str, float]], protocol: Protocol) -> dict[Key, dict[str, float]]:
    """A reward model is measured on its raw rewards, as in its paper. The threshold for a tie depends on that."""
    if not protocol.arithmetic.logistic:
        return scores
    return {key: logistic.to_rewards(item_scores, protocol.scale) for key, item_scores in scores.items()}


def _sample_items(rated: RatedSet, sources: int | None) -> dict[Key, Item]:
    keys = [key for key in rated.rated() if key in rated.items]
    groups = sorted({rated.group(key) for key in keys})
    random.Random(0).shuffle(groups)
    sampled_groups = set(groups[:sources])
    return {key: rated.items[key] for key in keys if rated.group(key) in sampled_groups}


def good_edits_for(judge: Judge, rated: RatedSet, cases: int) -> list[Item]:
    """Good edits of up to `cases` source pictures, of the kind that the judge's protocol takes."""
    protocol = judge.protocol
    goods = list(probes.good_edits(rated, cases, protocol).values())
    if not goods:
        raise RefusalError(
            f"{rated.name} has no {protocol.medium.noun}s of good edits for the protocol {protocol.key}."
        )
    check_medium(protocol, goods)
    return goods


def probe_judge(rated: RatedSet, judge: Judge, cases: int, progress: CountProgress) -> dict[str, Any]:
    """Run every probe on up to `cases` good edits of the set. The card keeps the result and the judge's speed."""
    goods = good_edits_for(judge, rated, cases)
    scores, seconds = _judge_probes(judge, goods, progress)
    rows = probes.probe_report(scores, judge.protocol.scale, judge.protocol)

    speed = card.speed_entry(seconds)
    add_to_card(judge, speed)

    seen_in_training = _count_seen_in_training(judge, goods)
    if not seen_in_training:
        add_to_card(judge, card.probes_entry(rated.name, rows))

    return {
        "judge": judge.name,
        "fingerprint": judge.fingerprint,
        "set": rated.name,
        "ok": all(row["passed"] for row in rows),
        "probes": rows,
        "seconds_per_output": speed["data"]["seconds"],
        "hardware": speed["name"],
        "seen_in_training": seen_in_training,
    }


def _judge_probes(
    judge: Judge, goods: Sequence[Item], progress: CountProgress
) -> tuple[list[dict[str, dict[str, float]]], list[float]]:
    """Return each case's scores by probe, and the seconds that each output took.

    Cases are judged one at a time, so that only one case's probes are in memory.
    """

    def show_progress(cases_done: int, done: int, total: int) -> None:
        progress(cases_done * total + done, len(goods) * total)

    scores = []
    seconds = []
    for cases_done, (good, other) in enumerate(probes.with_others(goods)):
        items = {probes.GOOD: good, **probes.probe_items(good, other)}
        judged = judge_items(judge, items, partial(show_progress, cases_done))
        if judged.failures:
            name, reason = next(iter(judged.failures.items()))
            raise RefusalError(f"{judge.name} failed on the probe '{name}' of '{good.instruction}': {reason}")
        scores.append(judged.scores)

        # Verdicts are timed, and an output takes one verdict for each of its questions.
        questions = len(judge.protocol.questions_for(good.context))
        if questions == 1:
            seconds += judged.seconds
        else:
            seconds += [questions * fmean(judged.seconds)] * len(items)
    return scores, seconds


def _count_seen_in_training(judge: Judge, items: Iterable[Item]) -> int:
    trained_on = known_judges()[judge.name].trained_on
    return sum(item.source.sha256[:HASH_START] in trained_on for item in items)
