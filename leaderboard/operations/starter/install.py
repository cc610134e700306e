"""Adds the starter benchmark by the same services that real benchmarks and uploads go through."""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence

from django.core.files.base import ContentFile
from PIL import Image

from benchmarks.layout import output_path
from benchmarks.models import Benchmark, Version
from benchmarks.services.imports import import_cases
from judging.agreement.sets import Item, RatedSet, bytes_medium
from leaderboard.intake.check import check_bundle
from leaderboard.intake.limits import Limits
from leaderboard.intake.zips import open_zip
from leaderboard.operations.starter import edits
from leaderboard.submissions.storing_outputs import store_outputs
from leaderboard.submissions.submitting import submit
from leaderboard.uploads.expected_files import expected_files_of

SLUG = "starter"
DESCRIPTION = (
    "Simple edits that a program can do exactly. This benchmark is for trying the site, "
    f"and says nothing about real models.\n\n{edits.CREDIT}"
)


def install_starter() -> None:
    """Add the starter benchmark, its example entries and its sample zip.

    Steps that are done already are skipped, so an interrupted first start is completed by the next.
    """
    benchmark, _ = Benchmark.objects.get_or_create(slug=SLUG, defaults={"name": "Starter", "description": DESCRIPTION})
    is_installed = bool(benchmark.sample_outputs)
    is_an_admins_own = benchmark.description != DESCRIPTION
    if is_installed or is_an_admins_own:
        return

    cases = list(edits.starter_cases())
    version = import_cases(
        edits.records(cases), slug=SLUG, name=benchmark.name, about={"licence": edits.LICENCE}
    ).version
    _add_examples(version, cases)
    sample = _zip(cases, {edits.SAMPLE_MODEL: edits.sample_output})
    benchmark.sample_outputs.save("starter-sample.zip", ContentFile(sample.getvalue()))


def exact_edits() -> RatedSet:
    """The starter's cases as good edits for the probes."""
    rated = RatedSet("the starter's exact edits")
    for case in edits.starter_cases():
        source = bytes_medium(edits.as_png(case.source).read())
        exact = bytes_medium(edits.as_png(case.exact).read())
        rated.items[case.id, "exact"] = Item(case.instruction, source, exact)
    return rated


def _add_examples(version: Version, cases: Sequence[edits.StarterCase]) -> None:
    bundle = open_zip(_zip(cases, edits.EXAMPLES), "examples.zip", Limits())
    report = check_bundle(bundle, expected_files_of(version, "en"), Limits())
    store_outputs(bundle, report.models, version.protocol.medium)
    for model in report.models:
        if not version.submissions.filter(editor__name=model.name).exists():
            submit(model, model.name, version, "en", upload=None)


def _zip(
    cases: Sequence[edits.StarterCase], models: Mapping[str, Callable[[edits.StarterCase], Image.Image]]
) -> io.BytesIO:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, edit in models.items():
            for case in cases:
                path = output_path(name, case.category, f"{case.id}.png")
                archive.writestr(path, edits.as_png(edit(case)).read())
    return file
