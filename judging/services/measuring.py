"""Testing a judge against ratings and probes, and keeping the result on its report card."""

import random
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from django.conf import settings

from benchmarks.errors import RefusalError
from judging.agreement import card, probes
from judging.agreement.readers import open_set
from judging.agreement.readers.ready_scores import read_scores
from judging.agreement.report import agreement_report
from judging.agreement.sets import Item, RatedSet
from judging.backends.students import HASH_START
from judging.models import Judge
from judging.services.direct import Progress
from judging.services.item_scores import judge_items
from judging.services.judges import known_judges
from judging.services.report_cards import add_to_card


@contextmanager
def rated_set(name: str) -> Iterator[RatedSet]:
    with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
        yield open_set(name, Path(scratch), settings.EDITRANK_DATA / "sets")


def agreement_of_scores(rated: RatedSet, table: Path, judge: str | None) -> dict[str, Any]:
    name, scores = read_scores(table, judge)
    return {"judge": name, "fingerprint": None, **agreement_report(rated, scores), "failed": 0, "seen_in_training": 0}


def agreement_of_judge(rated: RatedSet, judge: Judge, sources: int | None, progress: Progress) -> dict[str, Any]:
    """`sources` limits the set to a seeded sample of its source pictures."""
    keys = [key for key in rated.rated() if key in rated.items]
    if not keys:
        raise RefusalError(f"{rated.name} has no pictures for its ratings. Give ready scores with --scores.")
    groups = sorted({rated.group(key) for key in keys})
    random.Random(0).shuffle(groups)
    chosen = set(groups[:sources])
    items = {key: rated.items[key] for key in keys if rated.group(key) in chosen}
    judged = judge_items(judge, items, progress)
    if not judged.scores:
        raise RefusalError(f"{judge.name} failed on every output: {next(iter(judged.failures.values()))}")
    report, seen = agreement_report(rated, judged.scores), _seen_in_training(judge, items.values())
    if not seen and not judged.failures:
        add_to_card(judge, card.agreement_entry(report))
    facts = {"failed": len(judged.failures), "seen_in_training": seen}
    return {"judge": judge.name, "fingerprint": judge.fingerprint, **report, **facts}


def probe_judge(rated: RatedSet, judge: Judge, cases: int, progress: Progress) -> dict[str, Any]:
    goods = list(probes.good_edits(rated, cases).values())
    scored, seconds = [], []
    for number, (good, other) in enumerate(probes.with_others(goods)):
        items = {"good": good, **probes.probe_items(good, other)}

        def step(done: int, total: int, number: int = number) -> None:
            progress(number * total + done, len(goods) * total)

        judged = judge_items(judge, items, step)
        if judged.failures:
            name, reason = next(iter(judged.failures.items()))
            raise RefusalError(f"{judge.name} failed on the probe '{name}' of '{good.instruction}': {reason}")
        scored.append(judged.scores)
        seconds += judged.seconds
    rows, speed = probes.probe_report(scored, judge.protocol.scale), card.speed_entry(seconds)
    add_to_card(judge, speed)
    if not (seen := _seen_in_training(judge, goods)):
        add_to_card(judge, card.probes_entry(rated.name, rows))
    return {
        "judge": judge.name,
        "fingerprint": judge.fingerprint,
        "set": rated.name,
        "ok": all(row["passed"] for row in rows),
        "probes": rows,
        "seconds_per_output": speed["data"]["seconds"],
        "hardware": speed["name"],
        "seen_in_training": seen,
    }


def _seen_in_training(judge: Judge, items: Iterable[Item]) -> int:
    trained_on = known_judges()[judge.name].trained_on
    return sum(item.source.sha256[:HASH_START] in trained_on for item in items)
