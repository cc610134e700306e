"""Give old standings the scores by case and the intervals that they lack, and renew those that 0014 has marked.

Each standing has a transaction of its own, so an upgrade that is interrupted goes on where it stopped.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from django.db import migrations, transaction
from django.utils import timezone

from benchmarks.services.assets import stored_sketch
from editrank.media.similarity import alike
from editrank.protocols import definitions, get_protocol
from editrank.protocols.arithmetic import Array, case_metrics, metrics, score_array
from editrank.protocols.base import CaseDetails, Protocol
from editrank.protocols.parts import combine, parts_of
from editrank.results.intervals import estimate, seed_for


def add_missing_estimates(apps: Any, schema_editor: Any) -> None:
    entries = apps.get_model("leaderboard", "Entry").objects.filter(standing__isnull=False, standing__breakdown=None)
    for entry in list(entries):
        protocol = _protocol_of(entry.board)
        _mark_unchanged_outputs(entry, protocol)

        results = [_mark_and_scores(entry, case, protocol) for case in _cases_of(entry.board)]
        marks = "".join(mark for mark, _ in results)
        scores = score_array(protocol, [case_scores for _, case_scores in results])

        with transaction.atomic():
            apps.get_model("leaderboard", "Breakdown").objects.create(
                standing=entry.standing, marks=marks, scores=scores.astype("<f8").tobytes()
            )
            entry.standing.slices.all().delete()  # These have totals, but no intervals.
            for fields in _slices(entry.board, marks, scores):
                entry.standing.slices.create(**fields)
            _expire_pages(entry.board)


def renew_due_estimates(apps: Any, schema_editor: Any) -> None:
    """Replace the margins and deviations of each marked standing, from its stored scores. The totals stay."""
    due = apps.get_model("leaderboard", "Breakdown").objects.filter(estimates_due=True)
    for standing_id in list(due.values_list("pk", flat=True)):
        breakdown = due.get(pk=standing_id)
        board = breakdown.standing.entry.board
        scores = np.frombuffer(breakdown.scores, "<f8").reshape(len(breakdown.marks), -1)
        renewed = {(one["subset"], one["category"]): one for one in _slices(board, breakdown.marks, scores)}

        with transaction.atomic():
            for piece in breakdown.standing.slices.all():
                fields = renewed[piece.subset, piece.category]
                for key, (_, margin, freedom) in fields["figures"]["metrics"].items():
                    piece.figures["metrics"][key][1:] = [margin, freedom]
                piece.deviations = fields["deviations"]
                piece.save(update_fields=["figures", "deviations"])
            due.filter(pk=standing_id).update(estimates_due=False)
            _expire_pages(board)


def _protocol_of(board: Any) -> Protocol:
    version = board.version
    if version.protocol_definition:
        return definitions.from_json(version.protocol_definition)
    return get_protocol(version.protocol_key)


def _cases_of(board: Any) -> list[Any]:
    cases = board.version.cases.filter(language=board.language, hidden=False)
    return list(cases.select_related("category__parent").order_by("position"))


def _category_keys(case: Any) -> tuple[str, ...]:
    return tuple(category.key for category in (case.category, case.category.parent) if category)


def _mark_unchanged_outputs(entry: Any, protocol: Protocol) -> None:
    """Compare each output with its source, where that has not been done."""
    outputs = entry.submission.outputs.filter(case__version=entry.board.version, unchanged=None).exclude(asset=None)
    for output in outputs.select_related("case"):
        output_sketch = stored_sketch(output.asset_id, protocol.medium)
        source_sketch = stored_sketch(output.case.source_id, protocol.medium)
        output.unchanged = alike(output_sketch, source_sketch)
        output.save(update_fields=["unchanged"])


def _mark_and_scores(entry: Any, case: Any, protocol: Protocol) -> tuple[str, dict[str, float]]:
    """A case's letter in the breakdown, for ok, copy of its source, missing or unreadable, and its scores."""
    pictures = tuple((role, sha256) for role, sha256 in case.pictures)
    details = CaseDetails(_category_keys(case), tuple(case.turns), pictures)
    lowest_scores = protocol.floor(protocol.keys_for(case.extras, details))
    outputs = list(entry.submission.outputs.filter(case=case))
    jobs = entry.run.jobs.filter(case=case).select_related("verdict")
    verdicts = {(job.question, job.part): job.verdict for job in jobs}

    if not verdicts:
        return "u" if any(output.problem for output in outputs) else "m", lowest_scores
    if not all(verdicts.values()):  # A case that is still with the judge had no output when the standing was stored.
        return "m", lowest_scores

    answered = []
    for part in parts_of(protocol, case.extras, details):
        if verdict := verdicts.get((part.question.key, part.number)):
            answered.append((part, verdict.scores))
    is_copy = outputs and all(output.unchanged for output in outputs)
    return "c" if is_copy else "o", combine(protocol.scale, answered)


def _slices(board: Any, marks: str, scores: Array) -> Iterator[dict[str, Any]]:
    """The fields of a standing's slice for each subset and category. A case also counts in its category's parent."""
    protocol = _protocol_of(board)
    cases = _cases_of(board)
    case_values = case_metrics(protocol, scores)
    case_categories = np.array([case.category.key for case in cases])

    indices_by_scope = defaultdict(list)
    for index, case in enumerate(cases):
        subsets = [subset.slug for subset in protocol.subsets if case.extras.get(subset.key)]
        for subset in ["", *subsets]:
            for category in ["", *reversed(_category_keys(case))]:
                indices_by_scope[subset, category].append(index)

    for (subset, category), indices in indices_by_scope.items():
        seed = seed_for(board.version.digest, board.language, subset, category)
        estimates, deviations = estimate(protocol, case_values[indices], case_categories[indices], seed)
        by_metric = zip(metrics(protocol), estimates, strict=True)

        counts = Counter(marks[index] for index in indices)
        figures = {
            "cases": len(indices),
            "judged": counts["o"] + counts["c"],
            "unchanged": counts["c"],
            "metrics": {key: [total.value, total.margin, total.freedom] for key, total in by_metric if total},
        }
        packed = deviations.astype("<f2").tobytes()
        yield {"subset": subset, "category": category, "figures": figures, "deviations": packed}


def _expire_pages(board: Any) -> None:
    board.changed_at = timezone.now()
    board.save(update_fields=["changed_at"])


class Migration(migrations.Migration):
    atomic = False

    dependencies = [
        ("benchmarks", "0011_public_columns"),
        ("judging", "0008_job_parts"),
        ("leaderboard", "0024_split_shared_baselines"),
    ]

    operations = [
        migrations.RunPython(add_missing_estimates, migrations.RunPython.noop),
        migrations.RunPython(renew_due_estimates, migrations.RunPython.noop),
    ]
