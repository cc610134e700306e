"""Reading the table in which an organiser describes the models that they ran."""

import difflib
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from django.core.exceptions import ValidationError

from benchmarks.errors import RefusalError, RowErrors
from benchmarks.importers import records
from benchmarks.importers.tables import Row
from benchmarks.protocols.fields import clean_flag
from leaderboard.models import Submission
from leaderboard.models.submissions import DETAILS
from leaderboard.submissions.model_names import name_key
from leaderboard.submissions.single_line import SINGLE_LINE_DETAILS, clean_single_line

#: The column that names a model's folder.
MODEL = "model"
#: Its name on the board, where that is not its folder's.
NAME = "name"
COLUMNS = (MODEL, NAME, *DETAILS)
_OTHER_SPELLINGS = {"organization": "organisation", "paper": "paper_url", "code": "code_url", "weights": "weights_url"}

#: Each model's details as JSON values, by the `name_key` of its folder.
BaselineDetails = Mapping[str, Mapping[str, Any]]


def read_details(rows: Iterable[Row]) -> dict[str, dict[str, Any]]:
    """Check the rows as the form for an entry's details would. Bad rows are refused together."""
    details_by_model: dict[str, dict[str, Any]] = {}
    with RowErrors() as errors:
        for where, cells in rows:
            with errors.noting():
                row = {_OTHER_SPELLINGS.get(key, key): cell for key, cell in cells.items() if cell not in (None, "")}
                folder = records.text(where, row, MODEL, 255)
                if name_key(folder) in details_by_model:
                    raise RefusalError(f"{where}: {folder} has a row already.")
                details_by_model[name_key(folder)] = {MODEL: folder} | _cleaned(where, row)
    return details_by_model


def _cleaned(where: str, row: Mapping[str, Any]) -> dict[str, Any]:
    details: dict[str, Any] = {}
    for column, cell in row.items():
        if column not in COLUMNS:
            _check_not_misspelt(where, column)
            continue

        text = records.text(where, {column: str(cell)}, column)
        try:
            details[column] = _cleaned_value(column, text)
        except ValidationError as error:
            raise RefusalError(f"{where}: '{column}' cannot be used. {error.messages[0]}") from error
        except RefusalError as error:
            raise RefusalError(f"{where}: {error}") from error
    return details


def _check_not_misspelt(where: str, column: str) -> None:
    """A table may have other columns, such as a paper's scores. One that is nearly ours would be lost unnoticed."""
    if nearest := difflib.get_close_matches(column, COLUMNS, n=1, cutoff=0.8):
        raise RefusalError(f"{where}: the column '{column[:60]}' is not known. Did you mean '{nearest[0]}'?")


def _cleaned_value(column: str, text: str) -> Any:
    if column in (MODEL, NAME):
        return text
    if column in ("rewritten", "trained_on"):
        return clean_flag(column, text)

    if column in SINGLE_LINE_DETAILS:
        text = clean_single_line(text, column)
    elif column == "size":
        text = text.upper().removesuffix("B").strip()
    elif column == "paradigm":
        text = text.lower()

    field: Any = Submission._meta.get_field(column)
    return str(field.clean(text, None))


def check_all_used(details: BaselineDetails, folders: Collection[str]) -> None:
    """Refuse a row for a model that the outputs lack, since it is most likely a typo."""
    folder_keys = set(map(name_key, folders))
    for key, row in details.items():
        if key not in folder_keys:
            listed = ", ".join(dict.fromkeys(folders))
            raise RefusalError(f"The table has a row for {row[MODEL]}, and the outputs have only: {listed}.")


def board_name(details: BaselineDetails, folder: str) -> str:
    return str(details.get(name_key(folder), {}).get(NAME, folder))


def details_of(details: BaselineDetails, folder: str) -> dict[str, Any]:
    return {key: value for key, value in details.get(name_key(folder), {}).items() if key in DETAILS}
