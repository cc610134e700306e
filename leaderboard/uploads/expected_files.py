"""A benchmark's stored cases, as intake is told of them."""

from collections.abc import Iterable
from dataclasses import fields, replace
from functools import cache, partial

from django.conf import settings

from benchmarks.errors import RefusalError
from benchmarks.languages import language_name
from benchmarks.media.facts import Facts
from benchmarks.models import Case, Version
from benchmarks.services.assets import stored_sketch
from benchmarks.services.versions import latest_versions
from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.limits import Limits
from leaderboard.models import Board, Submission, Upload


def site_limits() -> Limits:
    return Limits(archive_bytes=settings.EDITRANK_MAX_UPLOAD_MB * 10**6)


def expected_files_of(version: Version, language: str, *, all_languages: bool = False) -> Expected:
    cases = list((version.all_cases() if all_languages else version.cases_in(language)).select_related("source"))
    folders, sources = {case.category.folder for case in cases}, {case.pk: case.source_id for case in cases}
    return Expected(
        targets=_targets(sorted(cases, key=lambda case: case.language != language)),
        language=language,
        kind=version.protocol.medium,
        levels=[one.key.rpartition("/")[2] for one in version.categories.all() if one.key not in folders],
        sources={case.pk: Facts(*(getattr(case.source, one.name) for one in fields(Facts))) for case in cases},
        neighbours=partial(_neighbours, version, {case.language for case in cases}),
        source_sketch=cache(lambda case: stored_sketch(sources[case], version.protocol.medium)),
    )


def _neighbours(version: Version, languages: set[str]) -> dict[str, list[Target]]:
    return {
        f"{other.benchmark.slug} in {language_name(language)}": _targets(other.cases_in(language))
        for other in latest_versions()
        if other == version or not other.benchmark.private
        for language in other.languages()
        if other.benchmark_id != version.benchmark_id or language not in languages
    }


def _targets(cases: Iterable[Case]) -> list[Target]:
    return [
        Target(case.pk, case.key, case.category.folder, slot, case.language) for case in cases for slot in case.slots
    ]


def expected_of_upload(upload: Upload) -> Expected:
    """One upload may answer every language. One that adds to a submission answers only what that lacks."""
    expected = expected_files_of(upload.version, upload.language, all_languages=upload.adds_to is None)
    if upload.adds_to is None:
        return expected
    present = set(upload.adds_to.outputs.exclude(asset=None).values_list("case", "slot"))
    settled = frozenset(target for target in expected.targets if (target.case, target.slot) in present)
    if len(settled) == len(expected.targets):
        raise RefusalError(f"{upload.adds_to.editor} has an output for every case already.")
    return replace(expected, settled=settled, model_names=_model_names(upload.adds_to))


def _model_names(submission: Submission) -> list[str]:
    """Its name, and that of its folder in the upload that made it."""
    folders = [submission.folder] if submission.folder else []
    return [submission.editor.name, *folders]


def missing_paths(board: Board, submission: Submission) -> list[str]:
    """The files of that board's cases for which the submission has no usable output."""
    version = board.version
    present = set(submission.outputs.exclude(asset=None).values_list("case", "slot"))
    return [
        f"{target.category}/{target.stem}.{version.protocol.medium.suffix}"
        for target in _targets(version.cases_in(board.language))
        if (target.case, target.slot) not in present
    ]
