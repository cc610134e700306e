"""Reading the table in which an organiser describes the models that they ran."""

import difflib
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError

from editrank.cases import records
from editrank.cases.tables.limits import ON_A_SITE
from editrank.cases.tables.reader import noting_faults, read_table
from editrank.client.details import DETAILS, SINGLE_LINE_DETAILS, billions, clean_single_line
from editrank.errors import RefusalError, RowErrors
from editrank.protocols.fields import clean_flag
from leaderboard.models import Submission
from leaderboard.submissions.model_names import name_key

#: The column that names a model's folder.
MODEL = "model"
#: Its name on the board, where that is not its folder's.
NAME = "name"
COLUMNS = (MODEL, NAME, *DETAILS)
_OTHER_SPELLINGS = {"organization": "organisation", "paper": "paper_url", "code": "code_url", "weights": "weights_url"}
#: What people write where they have no value.
_NO_VALUE = ("", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "n/a", "n.a.", "na", "unknown")
_ADDRESS_WITHOUT_SCHEME = re.compile(r"www\.|[\w-]+(\.[\w-]+)+/")

#: Each model's details as JSON values, by the `name_key` of its folder.
BaselineDetails = Mapping[str, Mapping[str, Any]]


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
    if column in ("rewritten", "trained_on"):
        return clean_flag(column, text)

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

    field: Any = Submission._meta.get_field(column)
    return str(field.clean(text, None))


def folders_of(details: BaselineDetails) -> list[str]:
    return [row[MODEL] for row in details.values()]


def check_all_used(details: BaselineDetails, folders: Collection[str]) -> None:
    """Refuse the rows for models that the outputs lack, since they are most likely typos."""
    folder_keys = set(map(name_key, folders))
    unused = [row[MODEL] for key, row in details.items() if key not in folder_keys]
    if unused:
        rows = ", ".join(unused[: RowErrors.LISTED])
        listed = ", ".join(dict.fromkeys(folders))
        raise RefusalError(f"The table has a row for {rows}, and the outputs have only: {listed}.")


def given_name(details: BaselineDetails, folder: str) -> str:
    """The name that the table gives this folder's model. It is empty if it gives none."""
    return str(details.get(name_key(folder), {}).get(NAME, ""))


def details_of(details: BaselineDetails, folder: str) -> dict[str, Any]:
    return {key: value for key, value in details.get(name_key(folder), {}).items() if key in DETAILS}
