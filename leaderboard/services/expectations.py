"""A benchmark's stored cases, as intake is told of them."""

from dataclasses import fields, replace

from django.conf import settings

from benchmarks.errors import RefusalError
from benchmarks.media.facts import Facts
from benchmarks.models import Version
from leaderboard.intake.expected import Expected, Target
from leaderboard.intake.limits import Limits
from leaderboard.models import Upload


def site_limits() -> Limits:
    return Limits(archive_bytes=settings.EDITRANK_MAX_UPLOAD_MB * 10**6)


def expected_of(version: Version, language: str, *, all_languages: bool = False) -> Expected:
    cases = list((version.all_cases() if all_languages else version.cases_in(language)).select_related("source"))
    folders = {case.category.folder for case in cases}
    return Expected(
        targets=[
            Target(case.pk, case.key, case.category.folder, slot, case.language)
            for case in sorted(cases, key=lambda case: case.language != language)
            for slot in case.slots
        ],
        language=language,
        kind=version.protocol.medium,
        levels=[one.key.rpartition("/")[2] for one in version.categories.all() if one.key not in folders],
        sources={case.pk: Facts(*(getattr(case.source, one.name) for one in fields(Facts))) for case in cases},
    )


def expected_of_upload(upload: Upload) -> Expected:
    """One upload may answer every language. One that adds to a submission answers only what that lacks."""
    expected = expected_of(upload.version, upload.language, all_languages=upload.adds_to is None)
    if upload.adds_to is None:
        return expected
    present = set(upload.adds_to.outputs.exclude(asset=None).values_list("case", "slot"))
    settled = frozenset(target for target in expected.targets if (target.case, target.slot) in present)
    if len(settled) == len(expected.targets):
        raise RefusalError(f"{upload.adds_to.editor} has an output for every case already.")
    return replace(expected, settled=settled)
