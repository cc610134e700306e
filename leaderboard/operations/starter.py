"""The starter: a small benchmark that gives a new site something to show and to try.

It is added by the same services that real benchmarks and uploads go through.
"""

import io
import zipfile
from collections.abc import Callable, Mapping, Sequence

from django.core.files.base import ContentFile
from PIL import Image

from benchmarks.models import Benchmark, Version
from benchmarks.services.imports import import_cases
from editrank.agreement.sets import Item, RatedSet, bytes_medium
from editrank.cases.layout import output_path
from editrank.known import starter
from editrank.media.inputs import as_png
from editrank.outputs.archives import open_zip
from editrank.outputs.bundles import Limits
from editrank.outputs.check import check_bundle
from leaderboard.entries.submitting import store_outputs, submit
from leaderboard.uploads.expected_files import expected_files_of

SLUG = "starter"
DESCRIPTION = (
    "Simple edits that a program can do exactly. This benchmark is for trying the site, "
    f"and says nothing about real models.\n\n{starter.CREDIT}"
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

    cases = list(starter.starter_cases())
    version = import_cases(
        starter.records(cases), slug=SLUG, name=benchmark.name, about={"licence": starter.LICENCE}
    ).version
    _add_examples(version, cases)
    sample = _zip(cases, {starter.SAMPLE_MODEL: starter.sample_output})
    benchmark.sample_outputs.save("starter-sample.zip", ContentFile(sample.getvalue()))


def exact_edits() -> RatedSet:
    """The starter's cases as good edits for the probes."""
    rated = RatedSet("the starter's exact edits")
    for case in starter.starter_cases():
        source = bytes_medium(as_png(case.source))
        exact = bytes_medium(as_png(case.exact))
        rated.items[case.id, "exact"] = Item(case.instruction, source, exact)
    return rated


def _add_examples(version: Version, cases: Sequence[starter.StarterCase]) -> None:
    bundle = open_zip(_zip(cases, starter.EXAMPLES), "examples.zip", Limits())
    report = check_bundle(bundle, expected_files_of(version, "en"), Limits())
    store_outputs(bundle, report.models, version.protocol.medium)
    for model in report.models:
        if not version.submissions.filter(editor__name=model.name).exists():
            submit(model, model.name, version, "en", upload=None)


def _zip(
    cases: Sequence[starter.StarterCase], models: Mapping[str, Callable[[starter.StarterCase], Image.Image]]
) -> io.BytesIO:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, edit in models.items():
            for case in cases:
                path = output_path(name, case.category, f"{case.id}.png")
                archive.writestr(path, as_png(edit(case)))
    return file
