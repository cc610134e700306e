"""Publishing models that a benchmark's organiser ran. They take no quota, and have no owner until they are claimed.

The organiser may describe them in a table, with a row for each model's folder.

Files under the name of a baseline that is on the board complete it, unless one of them differs from an output that
it has. They are then a new run of the model, and replace it.
"""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import BooleanField
from django.utils import timezone

from benchmarks.models import Benchmark, Version
from editrank.cases import records
from editrank.cases.tables.limits import ON_A_SITE
from editrank.cases.tables.reader import noting_faults, read_table
from editrank.client.details import (
    DETAILS,
    PER_EDIT_DETAILS,
    SINGLE_LINE_DETAILS,
    billions,
    check_tries,
    clean_single_line,
)
from editrank.errors import RefusalError, RowErrors
from editrank.outputs.report import ModelReport, Report
from editrank.protocols.fields import clean_flag
from editrank.text import name_key
from leaderboard.entries.model_names import baseline_editor
from leaderboard.entries.submitting import add_outputs, output_rows, queue_on_latest
from leaderboard.models import Editor, Entry, Event, Output, Submission, Upload
from leaderboard.models.submissions import SubmissionQuerySet

#: The column that names a model's folder.
MODEL = "model"
#: Its name on the board, where that is not its folder's.
NAME = "name"
COLUMNS = (MODEL, NAME, *DETAILS)
_OTHER_SPELLINGS = {"organization": "organisation", "paper": "paper_url", "code": "code_url", "weights": "weights_url"}
#: What people write where they have no value.
_NO_VALUE = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "n/a", "n.a.", "na", "unknown", "not stated")
_ADDRESS_WITHOUT_SCHEME = re.compile(r"www\.|[\w-]+(\.[\w-]+)+/")

#: Each model's details as JSON values, by the `name_key` of its folder.
BaselineDetails = Mapping[str, Mapping[str, Any]]
#: A case's primary key, and one of its slots.
_Slot = tuple[int, str]


def read_details(table: Path, encoding: str | None = None) -> tuple[BaselineDetails, list[str]]:
    """Return the details, and sentences about what was left unused. Bad rows are refused together."""
    notices: list[str] = []
    details_by_model: dict[str, dict[str, Any]] = {}
    unused_columns: dict[str, None] = {}

    with RowErrors() as errors:
        for where, cells in noting_faults(read_table(table, [MODEL], encoding, notices.append, ON_A_SITE), errors):
            with errors.noting():
                row = _in_our_spelling(where, cells)
                folder = records.text(where, row, MODEL, 255)
                if name_key(folder) in details_by_model:
                    raise RefusalError(f"{where}: {folder} has a row already.")

                details_by_model[name_key(folder)] = _cleaned(where, row) | {MODEL: folder}
                unused_columns.update({column: None for column in row if column not in COLUMNS})

    if not details_by_model:
        notices.append(f"{table.name} has no rows, so no model gets details.")
    if unused_columns:
        unused = ", ".join(unused_columns)[:300]
        notices.append(f"These columns of {table.name} are not used: {unused}. Ours are: {', '.join(COLUMNS)}.")
    return details_by_model, notices


def _in_our_spelling(where: str, cells: Mapping[str, Any]) -> dict[str, Any]:
    """Return the cells that are not empty, under our names for their columns."""
    row = {}
    for column, cell in cells.items():
        if cell in (None, ""):
            continue
        ours = _OTHER_SPELLINGS.get(column, column)
        if ours in row:
            raise RefusalError(f"{where}: '{ours}' is given twice, in two spellings.")
        row[ours] = cell
    return row


def _cleaned(where: str, row: Mapping[str, Any]) -> dict[str, Any]:
    """Check a row as the form for an entry's details would."""
    details: dict[str, Any] = {}
    for column, cell in row.items():
        if column not in COLUMNS:
            _check_not_misspelt(where, column, row)
            continue

        text = records.text(where, {column: str(cell)}, column, required=False)
        if text.lower() in _NO_VALUE:
            continue
        try:
            details[column] = _cleaned_value(column, text)
        except ValidationError as error:
            raise RefusalError(f"{where}: '{column}' cannot be used. {error.messages[0]}") from error
        except RefusalError as error:
            raise RefusalError(f"{where}: {error}") from error

    try:
        check_tries(details)
    except RefusalError as error:
        raise RefusalError(f"{where}: {error}") from error
    return details


def _check_not_misspelt(where: str, column: str, row: Mapping[str, Any]) -> None:
    """A table may have other columns, such as a paper's scores. A typo is refused, since the models go public at once.

    A typo keeps its first letter. `model_url` is as near to `code_url` as `lable` is to `label`.
    """
    candidates = [ours for ours in COLUMNS if ours not in row and ours[0] == column[:1]]
    if nearest := difflib.get_close_matches(column, candidates, n=1, cutoff=0.8):
        raise RefusalError(f"{where}: the column '{column[:60]}' is not known. Did you mean '{nearest[0]}'?")


def _cleaned_value(column: str, text: str) -> Any:
    if column in (MODEL, NAME):
        return text
    if column in PER_EDIT_DETAILS:
        return PER_EDIT_DETAILS[column](text)

    field: Any = Submission._meta.get_field(column)
    if isinstance(field, BooleanField):
        return clean_flag(column, text)
    if column == "tries":
        return field.clean(text.removesuffix(".0"), None)  # pandas writes 4.0 in a column that has empty cells.

    if column in SINGLE_LINE_DETAILS:
        text = clean_single_line(text, column)
    elif column == "size":
        try:
            text = str(billions(text))
        except RefusalError as error:  # It is reported as the field's own errors are.
            raise ValidationError(str(error)) from error
    elif column == "paradigm":
        text = text.lower()
    elif column.endswith("_url") and _ADDRESS_WITHOUT_SCHEME.match(text):
        text = f"https://{text}"

    return str(field.clean(text, None))


def check_all_used(details: BaselineDetails, folders: Collection[str]) -> None:
    """Refuse the rows for models that the outputs lack, since they are most likely typos."""
    folder_keys = set(map(name_key, folders))
    unused = [row[MODEL] for key, row in details.items() if key not in folder_keys]
    if unused:
        rows = ", ".join(unused[: RowErrors.LISTED])
        listed = ", ".join(dict.fromkeys(folders))
        raise RefusalError(f"The table has a row for {rows}, and the outputs have only: {listed}.")


def baseline_name(details: BaselineDetails, folder: str, benchmark: Benchmark) -> str:
    """The name that the table gives a folder, or else the one under which it was last published, or else its own."""
    earlier = _baselines_of(benchmark).filter(folder=folder).last()
    given_name: str = details.get(name_key(folder), {}).get(NAME, "")
    return given_name or (earlier.editor.name if earlier else folder)


def note_completions(report: Report, details: BaselineDetails, version: Version) -> None:
    """Correct a report where files complete a baseline. The outputs that it has already are not missing."""
    for model in report.models:
        name = baseline_name(details, model.name, version.benchmark)
        baseline = _current_baseline(name, version.benchmark, model.language)
        held = _held_pictures(baseline, version) if baseline else {}

        still_missing = [target for target in model.missing if (target.case, target.slot) not in held]
        if len(still_missing) < len(model.missing) and not _differing_paths(model, held):
            model.missing = still_missing
            model.completes = True
            report.notices.append(f"{name} is on the board already. It keeps its outputs, and gains those it lacks.")


@transaction.atomic
def publish_baselines(
    models: Sequence[ModelReport],
    names: Mapping[str, str],
    details: BaselineDetails,
    version: Version,
    language: str,
    upload: Upload | None = None,
) -> list[Entry]:
    """Publish models whose files are stored, under the `names` for their folders. If one cannot be, none is."""
    for model in models:
        _check_no_other_name(model, names[model.name], version, model.language or language)

    entries = []
    for model in models:
        row = details.get(name_key(model.name), {})
        entries.append(_publish_baseline(model, names[model.name], row, version, model.language or language, upload))
    return entries


def _check_no_other_name(model: ModelReport, name: str, version: Version, language: str) -> None:
    """Refuse files that are published as a baseline of another name, since the board would show them twice."""
    sent = {slot: {sha256} for slot, sha256 in _sent_pictures(model).items()}
    candidates = _baselines_of(version.benchmark).filter(language=language, outputs__asset=model.matched[0].sha256)
    twins = [baseline.editor for baseline in candidates.distinct() if _held_pictures(baseline, version) == sent]

    if twins and name_key(name) not in [twin.key for twin in twins]:
        raise RefusalError(
            f"Nothing was published. The files of {name} are on the board already, as {twins[0]}. "
            f"To rename it, delete its entry from {twins[0].get_absolute_url()} and send the files again."
        )


def _publish_baseline(
    model: ModelReport, name: str, row: Mapping[str, Any], version: Version, language: str, upload: Upload | None
) -> Entry:
    """Publish, complete or replace a baseline with files that are stored, and give it the details in its `row`."""
    version.benchmark.check_not_sealed()
    editor = baseline_editor(name, version.benchmark)
    submission = _current_baseline(name, version.benchmark, language)
    held = _held_pictures(submission, version) if submission else {}

    if submission is None or _differing_paths(model, held):
        _check_may_replace(editor, model, held)
        _check_reported_as_new(model, name, version, language)
        submission = editor.submissions.create(
            version=version, language=language, published_at=timezone.now(), by_organiser=True
        )
        Output.objects.bulk_create(output_rows(submission, model))
        submission.events.create(kind=Event.Kind.PUBLISH, actor=upload.owner if upload else None)
    elif _sent_pictures(model).keys() - held.keys():
        add_outputs(submission, model, upload)

    for key in row.keys() & DETAILS:
        setattr(submission, key, row[key])
    try:
        check_tries(vars(submission))  # The row may contradict what an earlier table said.
    except RefusalError as error:
        raise RefusalError(f"Nothing was published. {name}: {error}") from error

    submission.upload = upload or submission.upload
    submission.folder = model.folder
    submission.save()
    return queue_on_latest(submission)


def _check_may_replace(editor: Editor, model: ModelReport, held: dict[_Slot, set[str]]) -> None:
    """A new run takes the model's place on the board, where each output that it lacks would get the lowest score."""
    if not editor.unclaimed:
        raise RefusalError(
            f"Nothing was published. {editor} belongs to its authors now, so you can only add the outputs that it "
            f"lacks. For a new run, use a name such as {editor} (our run)."
        )

    lost = held.keys() - _sent_pictures(model).keys()
    if lost:
        raise RefusalError(
            f"Nothing was published. {_differing_paths(model, held)[0]} differs from the output that {editor} has, "
            f"so these files would replace it, and they lack {len(lost):,} of its outputs. Send all of them, or only "
            "those that it lacks."
        )


def _check_reported_as_new(model: ModelReport, name: str, version: Version, language: str) -> None:
    """The report of files that complete a baseline has not warned of what they would lack under another name."""
    all_outputs = sum(len(case.slots) for case in version.cases_to_answer(language))
    if model.expected < all_outputs:
        raise RefusalError(
            f"Nothing was published. The files of {model.name} complete a baseline, and as {name} they would lack "
            f"{all_outputs - len(model.matched):,} outputs. Keep the baseline's name."
        )


def _baselines_of(benchmark: Benchmark) -> SubmissionQuerySet:
    baselines = Submission.objects.filter(version__benchmark=benchmark, by_organiser=True)
    return baselines.filter(cancelled=False, pictures_deleted=False).order_by("pk")


def _current_baseline(name: str, benchmark: Benchmark, language: str) -> Submission | None:
    return _baselines_of(benchmark).filter(editor__key=name_key(name), language=language).last()


def _held_pictures(baseline: Submission, version: Version) -> dict[_Slot, set[str]]:
    """The hashes of a baseline's outputs for a version's cases. Those of another version answer the same task."""
    held = {}
    by_task = defaultdict(set)
    for output in baseline.outputs.exclude(asset=None).select_related("case"):
        if output.case.version_id == version.pk:
            held[output.case_id, output.slot] = {str(output.asset_id)}
        else:
            by_task[output.case.task, output.slot].add(str(output.asset_id))

    for case in version.cases_to_answer(baseline.language):
        for slot in case.slots:
            if (case.task, slot) in by_task:
                held.setdefault((case.pk, slot), by_task[case.task, slot])
    return held


def _sent_pictures(model: ModelReport) -> dict[_Slot, str]:
    return {(match.target.case, match.target.slot): match.sha256 for match in model.matched}


def _differing_paths(model: ModelReport, held: dict[_Slot, set[str]]) -> list[str]:
    paths = []
    for match in model.matched:
        hashes = held.get((match.target.case, match.target.slot))
        if hashes and match.sha256 not in hashes:
            paths.append(match.path)
    return paths
