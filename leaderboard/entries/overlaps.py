"""Marking the entries whose outputs mostly match those of earlier entries, even if saved again or resized.

An output is held only against entries that are public now, and were first published before it arrived. So the earlier
of two entries is never marked, and a private entry can neither be revealed by a mark nor cause one.

A worker compares a whole benchmark again when any of its submissions has changed. It reads stored outlines, so each
picture is opened only once. Pages read only the result.
"""

import hashlib
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.db.models import Max, QuerySet

from benchmarks.models import Asset, Benchmark, Case, Outline, Version
from benchmarks.services.assets import store_outline
from editrank.errors import RefusalError
from editrank.media.outlines import compare_outlines
from judging.queue.processes import wake_workers
from leaderboard.entries.submitting import sample_hashes
from leaderboard.models import Event, Output, Overlap, Submission
from leaderboard.models.submissions import BASELINE_KEY, OverlapMark

#: An entry is marked if at least this share of its edited outputs match, and at least this many.
MARKED_SHARE = 0.5
LEAST_MATCHES = 5
#: If one earlier entry has this share of an entry's edited outputs, the two are called the same.
SAME_SHARE = 0.8
#: A worker makes outlines for this long at a time, so that an upgraded site's backlog does not hold up its other work.
TURN_SECONDS = 20
_ASSETS_PER_QUERY = 5000


class Origin(NamedTuple):
    """An earlier entry, and the ids of a later one's outputs that match its own."""

    submission: Submission
    output_ids: list[int]


@dataclass
class _Finding:
    """What is to be stored in a submission's `Overlap`."""

    edited: int = 0
    matches: dict[str, list[int]] = field(default_factory=lambda: defaultdict(list))


class _Picture(NamedTuple):
    output_id: int
    submission: Submission
    arrived_at: datetime
    outline: bytes


def request_comparison() -> None:
    """Wake a worker if any benchmark's entries are to be compared."""
    if _due_benchmarks():
        wake_workers("leaderboard.tasks.compare_entries")


def compare_due() -> None:
    """Compare the entries of each benchmark that is due. One whose outlines take too long waits for the next turn."""
    for benchmark_id, inputs in _due_benchmarks().items():
        benchmark = Benchmark.objects.filter(pk=benchmark_id).first()
        if benchmark and _make_outlines(benchmark):
            _compare(benchmark, inputs)


def _comparable() -> QuerySet[Submission]:
    """Final results are left out. They are copies of entries that have been compared, and carry their marks."""
    submissions = Submission.objects.filter(version__benchmark__sealed=False, editor__is_example=False)
    return submissions.exclude(editor__key=BASELINE_KEY)


def _due_benchmarks() -> dict[int, str]:
    """By a benchmark's id, a hash of what decides its marks, where that has changed since they were set."""
    # Every change of a submission's outputs ends in a new standing.
    submissions = _comparable().annotate(standing=Max("entries__standing")).order_by("pk")
    facts = ("pk", "editor", "published_at", "hidden", "standing")

    current = defaultdict(hashlib.sha256)  # type: ignore[var-annotated]
    stored = defaultdict(set)
    for benchmark_id, inputs, *values in submissions.values_list("version__benchmark", "overlap__inputs", *facts):
        current[benchmark_id].update(repr(values).encode())
        stored[benchmark_id].add(inputs)
    return {pk: hasher.hexdigest() for pk, hasher in current.items() if stored[pk] != {hasher.hexdigest()}}


def _open_cases(benchmark: Benchmark) -> QuerySet[Case]:
    """Nobody sees the outputs for a challenge's hidden cases, so nobody can copy them."""
    return Case.objects.filter(version__benchmark=benchmark, version__frozen_at__isnull=False, hidden=False)


def _make_outlines(benchmark: Benchmark) -> bool:
    """Store the outlines that a comparison needs. Return False if some are left for another turn."""
    cases = _open_cases(benchmark)
    outputs = Output.objects.filter(case__in=cases, submission__in=_comparable()).exclude(unchanged=True)
    further_pictures = Version.pictures.through.objects.filter(version__benchmark=benchmark)

    deadline = time.monotonic() + TURN_SECONDS
    for hashes in (cases.values("source"), further_pictures.values("asset"), outputs.values("asset")):
        while assets := Asset.objects.filter(pk__in=hashes, outline__isnull=True)[:_ASSETS_PER_QUERY]:
            for asset in assets:
                store_outline(asset)
                if time.monotonic() > deadline:
                    return False
    return True


def _compare(benchmark: Benchmark, inputs: str) -> None:
    of_benchmark = _comparable().filter(version__benchmark=benchmark)
    submissions = of_benchmark.defer("settings").prefetch_related("events").in_bulk()
    findings = _findings_without_pictures(submissions)
    known_copies = {pk for finding in findings.values() for ids in finding.matches.values() for pk in ids}
    handed_out = sample_hashes(benchmark)

    for cases in _same_cases(benchmark):
        pictures = _pictures(cases, submissions, handed_out)
        if not pictures:
            continue

        given_hashes = {cases[0].source_id, *(sha256 for case in cases for _, sha256 in case.pictures)}
        given = Outline.objects.filter(pk__in=given_hashes).exclude(levels=b"").values_list("levels", flat=True)
        likeness = compare_outlines([picture.outline for picture in pictures], list(map(bytes, given)))

        for picture, is_edited, same in zip(pictures, likeness.edited, likeness.same, strict=True):
            finding = findings[picture.submission.pk]
            finding.edited += int(is_edited)
            if picture.output_id in known_copies:
                continue

            twins = [pictures[index] for index in np.flatnonzero(same)]
            if origin := _origin(picture, [twin for twin in twins if twin.output_id not in known_copies]):
                finding.matches[str(origin.pk)].append(picture.output_id)

    for submission_id, finding in findings.items():
        _store(submission_id, finding, inputs)


def _findings_without_pictures(submissions: Mapping[int, Submission]) -> dict[int, _Finding]:
    """Start each submission's finding with the earlier matches whose pictures the retention period has taken."""
    findings = {pk: _Finding() for pk in submissions}
    for overlap in Overlap.objects.filter(pk__in=list(submissions)):
        submission = submissions[overlap.pk]
        if submission.pictures_deleted:
            findings[overlap.pk].edited = overlap.edited

        for origin_id, output_ids in overlap.matches.items():
            origin = submissions.get(int(origin_id))
            if origin and origin.visibility == "published" and (origin.pictures_deleted or submission.pictures_deleted):
                remaining = submission.outputs.filter(pk__in=output_ids).values_list("pk", flat=True)
                findings[overlap.pk].matches[origin_id] = list(remaining)
    return findings


def _same_cases(benchmark: Benchmark) -> Iterator[list[Case]]:
    """Each case, as it stands in all of the benchmark's versions and languages."""
    groups = defaultdict(list)
    for case in _open_cases(benchmark).only("source", "key", "pictures"):
        groups[case.source_id, case.key].append(case)
    yield from groups.values()


def _pictures(cases: Sequence[Case], submissions: Mapping[int, Submission], handed_out: set[str]) -> list[_Picture]:
    """The cases' outputs, oldest first. One that was carried over to a later version is listed once."""
    outputs = Output.objects.filter(case__in=cases).exclude(unchanged=True).order_by("pk")
    rows = outputs.values_list("pk", "submission", "slot", "asset", "added_by__created_at", "asset__outline__levels")

    pictures: dict[tuple[int, str, str], _Picture] = {}
    for output_id, submission_id, slot, sha256, added_at, levels in rows:
        submission = submissions.get(submission_id)
        if submission and levels and sha256 not in handed_out:
            picture = _Picture(output_id, submission, added_at or submission.created_at, bytes(levels))
            pictures.setdefault((submission_id, slot, sha256), picture)
    return list(pictures.values())


def _origin(picture: _Picture, twins: Sequence[_Picture]) -> Submission | None:
    """The entry that first made a picture public, unless the picture's own model had it before that."""
    own_twins = [twin for twin in twins if twin.submission.editor_id == picture.submission.editor_id]
    first_own = min([picture, *own_twins], key=lambda twin: (twin.arrived_at, twin.output_id))

    for twin in twins:
        other = twin.submission
        if other.published_at is None or other.hidden or twin.output_id >= first_own.output_id:
            continue
        if max(_first_published(other), twin.arrived_at) < first_own.arrived_at:
            return other
    return None


def _first_published(submission: Submission) -> datetime:
    """Since when a public submission's outputs could be copied. Withdrawing it for a while does not undo that."""
    for event in submission.events.all():
        if event.kind == Event.Kind.PUBLISH:
            return event.created_at
        if event.kind == Event.Kind.WITHDRAW:  # It was public from the start.
            return submission.created_at
    return submission.published_at or submission.created_at


@transaction.atomic
def _store(submission_id: int, finding: _Finding, inputs: str) -> None:
    submission = Submission.objects.select_for_update(no_key=True).filter(pk=submission_id).first()
    if submission is None:  # It has been deleted in the meantime.
        return

    found = {"inputs": inputs, "edited": finding.edited, "matches": finding.matches}
    overlap, _ = Overlap.objects.update_or_create(submission=submission, defaults=found)
    _set_mark(submission, overlap)


def _set_mark(submission: Submission, overlap: Overlap) -> None:
    cleared = set(overlap.cleared)
    counts = [len(set(output_ids) - cleared) for output_ids in overlap.matches.values()]

    if sum(counts) < max(LEAST_MATCHES, MARKED_SHARE * overlap.edited):
        mark = ""
    elif max(counts) >= SAME_SHARE * overlap.edited:
        mark = OverlapMark.SAME
    else:
        mark = OverlapMark.MIXED

    if mark != submission.overlap_mark:
        submission.overlap_mark = mark
        submission.save(update_fields=["overlap_mark"])
        unrevealed = Submission.objects.filter(copy_of=submission, version__benchmark__final_of__revealed_at=None)
        unrevealed.update(overlap_mark=mark)


def clear_mark(submission: Submission) -> None:
    """Accept a locked submission's matches. Only further ones can bring the mark back."""
    if not submission.overlap_mark:
        raise RefusalError("The entry is not marked for matching outputs.")
    if submission.version.benchmark.sealed:
        raise RefusalError("Clear the mark on the entry in the challenge itself. The final results then lose it too.")

    overlap = Overlap.objects.get(submission=submission)
    overlap.cleared = sorted({*overlap.cleared, *(pk for output_ids in overlap.matches.values() for pk in output_ids)})
    overlap.save(update_fields=["cleared"])
    _set_mark(submission, overlap)


def origins(submission: Submission) -> list[Origin]:
    """The entries that a marked submission matches, largest share first. One that is no longer public is left out."""
    if not submission.overlap_mark or submission.version.benchmark.sealed:
        return []

    matches = submission.overlap.matches
    public = Submission.objects.published().filter(pk__in=list(matches)).select_related("editor").order_by("pk")
    found = [Origin(origin, matches[str(origin.pk)]) for origin in public]
    return sorted(found, key=lambda origin: -len(origin.output_ids))


def matching_cases(origin: Origin) -> list[str]:
    """The folder and id of each case in which the outputs match."""
    outputs = Output.objects.filter(pk__in=origin.output_ids).select_related("case__category")
    return [output.case.path + output.slot for output in outputs.order_by("case__position", "slot")]
