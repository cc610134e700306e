"""An entry's outputs as a zip that anyone can download and score again."""

from zipstream import ZipStream

from benchmarks.services.assets import look_up_suffixes, original_chunks
from editrank.cases.layout import output_path
from leaderboard.models import Entry


def outputs_zip(entry: Entry) -> ZipStream:
    """The very files that were judged, in the upload layout, so that `editrank score` repeats the entry's score.

    Outputs for a hidden split are left out. Where visitors may not get the sources, so are copies of those.
    """
    board = entry.board
    visible_outputs = entry.submission.outputs.filter(case__version=board.version, case__hidden=False)
    if not board.version.benchmark.shows_sources:
        visible_outputs = visible_outputs.exclude(unchanged=True)

    outputs = list(visible_outputs.select_related("asset", "case__category__parent").order_by("case", "slot"))
    look_up_suffixes(output.asset for output in outputs if output.asset)

    model = entry.submission.editor.name
    language_folder = "" if board.language == "en" else board.language

    archive = ZipStream(sized=True)
    for output in outputs:
        if asset := output.asset:
            file_name = f"{output.case.key}{output.slot}.{asset.suffix}"
            path = output_path(model, output.case.category.folder, file_name, language_folder)
            archive.add(original_chunks(asset.pk), path, size=asset.size)
    return archive
