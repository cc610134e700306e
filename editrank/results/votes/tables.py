"""Reading anyone's table of votes, under the names that arenas and crowd tools give its columns."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from editrank.cases import records
from editrank.cases.options import Wording, as_flags, clean_mapping, columns_used, renamed
from editrank.cases.tables.decoding import Notify
from editrank.cases.tables.limits import RowOrFault
from editrank.cases.tables.reader import stream_rows
from editrank.cases.tables.text_files import NoHeaderError
from editrank.errors import RefusalError, RowErrors
from editrank.protocols.fields import clean_flag
from editrank.results.votes.outcomes import Outcomes
from editrank.text import name_key

_REQUIRED = ("left", "right", "winner")
#: The columns by which votes are alike, with the noun for each.
_CLUSTERS = {"voter": "voter", "case_id": "case"}
#: LMArena also publishes its winners as three columns of 0 and 1. They are for the left, the right and a tie.
_WINNER_FLAGS = ("winner_model_a", "winner_model_b", "winner_tie")

#: What other tables call our columns, the likeliest first.
_USUAL_NAMES = {
    "left": ("left", "model_a", "left_model", "model_left", "model_1", "model1", "system_a"),
    "right": ("right", "model_b", "right_model", "model_right", "model_2", "model2", "system_b"),
    "winner": ("winner", "vote_type", "vote", "preference", "choice", "result", "label", "answer", "pw", "pairwise"),
    "voter": (
        *("voter", "voter_id", "worker", "worker_id", "workerid", "performer", "annotator", "annotator_id"),
        *("rater", "rater_id", "participant", "participant_id", "judge", "judge_hash", "user", "user_id"),
    ),
    "case_id": (
        *("case_id", "case", "prompt_id", "sample_id", "item_id", "prompt", "instruction", "instruct_prompt"),
        *("question_id", "question", "task_id", "task", "hitid", "image_id", "img_id", "source_image", "image"),
    ),
    "case_weight": ("case_weight",),
    "status": ("assignmentstatus", "status"),
    "vote_id": ("vote_id",),
}
#: What Toloka and Mechanical Turk put around a column's own name, as in `INPUT:left` and `Answer.winner.label`.
_DECORATION = re.compile(r"^(input|output|assignment|answer)[:.]|\.label$")


#: The fit holds a number for every pair of models.
MAX_MODELS = 2000
#: The word in the column `winner` for each result.
WINNERS = {1.0: "left", 0.0: "right", 0.5: "tie"}
#: The columns are chosen from this many rows at the top of a table.
_SAMPLE_ROWS = 1000

_OTHER_WORDS = {
    1.0: (*_USUAL_NAMES["left"], "a", "leftvote", "left is better", "a is better"),
    0.0: (*_USUAL_NAMES["right"], "b", "rightvote", "right is better", "b is better"),
    0.5: (
        "tie",
        "tievote",
        "tie (bothbad)",
        "bothbad_vote",
        "both bad",
        "both good",
        "draw",
        "equal",
        "same",
        "neither",
    ),
}
#: What stands in the place of a winner where the voter gave none.
_NO_ANSWERS = ("", "skip", "skipped", "none", "unsure", "n/a")
#: The statuses that leave a vote out, and those that are known to keep it.
_BAD_STATUSES = {"reject": "rejected", "rejected": "rejected", "returned": "returned", "skipped": "skipped"}
_GOOD_STATUSES = ("", "approve", "approved", "accepted", "submitted", "complete", "completed", "done", "ok")
#: How Label Studio exports the answer of its Pairwise tag. What was read from JSON looks alike as text.
_PAIRWISE_ANSWER = re.compile(r"""\[?\{["']selected["']: ?["'](\w+)["']\}\]?""")


_RESULTS = {name_key(word): result for result, words in _OTHER_WORDS.items() for word in words}


@dataclass(frozen=True)
class VoteTable:
    """The votes in a table."""

    #: The models' names, in the order of their indices in `outcomes`.
    names: list[str]
    outcomes: Outcomes
    #: The table's column for each of ours that it has.
    columns: dict[str, str]
    #: Whole sentences about what was left out, joined or not found.
    notices: list[str]


def read_votes(
    path: Path, columns: Mapping[str, str] | None = None, encoding: str | None = None, wording: Wording = as_flags
) -> VoteTable:
    """Read a table of any format. `columns` maps our columns to the table's, where the usual names do not."""
    notices: list[str] = []
    top_rows, other_rows = _open_rows(path, columns or {}, encoding, notices.append)
    present = _columns_of(path.name, top_rows)
    mapping = _find_columns(path.name, present, columns or {}, wording)

    tally = _Tally()
    with RowErrors() as errors:
        for row in chain(top_rows, other_rows):
            with errors.noting():
                if isinstance(row, RefusalError):
                    raise row
                where, cells = row
                present.update({column: False for column in cells if column not in present})
                tally.add(where, _our_cells(where, cells, mapping))

    notices += tally.notices()
    if not tally.votes:
        raise RefusalError(" ".join([f"{path.name} holds no votes.", *notices]))
    if len(tally.models) > MAX_MODELS:
        raise RefusalError(f"{path.name} has {len(tally.models):,} models, and the limit is {MAX_MODELS:,}.")

    for column in _CLUSTERS:
        if tally.has_single(column):
            notices.append(f"'{mapping.pop(column)}' holds a single value, so it tells no {_CLUSTERS[column]}s apart.")

    notices += _column_notices(present, mapping, tally, wording)
    return VoteTable(tally.names(), tally.outcomes(), mapping, list(dict.fromkeys(notices)))


def _open_rows(
    path: Path, columns: Mapping[str, str], encoding: str | None, notify: Notify
) -> tuple[list[RowOrFault], Iterator[RowOrFault]]:
    """Return the top rows, and the rest. The header is the line that names our columns, or else the widest."""
    header = [name for ours in _REQUIRED for name in columns_used(columns.get(ours, ours))]

    errors = []
    for required in (header, None):
        try:
            rows = stream_rows(path, required, encoding, notify)
            return list(islice(rows, _SAMPLE_ROWS)), rows
        except NoHeaderError as error:
            errors.append(error)
    raise errors[0]


def _columns_of(name: str, rows: list[RowOrFault]) -> dict[str, bool]:
    """Collect the columns in which these rows have values, in their order, and whether each has several."""
    values: dict[str, set[str]] = defaultdict(set)
    faults = []
    for row in rows:
        if isinstance(row, RefusalError):
            faults.append(row)
        else:
            _, cells = row
            for column, cell in cells.items():
                values[column].add(_label(cell))

    if not values:
        raise faults[0] if faults else RefusalError(f"{name} holds no votes.")
    return {column: len(labels - {""}) > 1 for column, labels in values.items()}


def _find_columns(name: str, present: Mapping[str, bool], given: Mapping[str, str], wording: Wording) -> dict[str, str]:
    """Map our columns to those of the table `name`. What the user has `given` goes before the usual names.

    `present` says of each of the table's columns whether its values vary.
    """
    mapping = clean_mapping(given.items())
    _check_given(name, present, mapping)

    taken = {column for theirs in mapping.values() for column in columns_used(theirs)}
    free = [column for column in present if column not in taken]
    for ours, usual_names in _USUAL_NAMES.items():
        candidates = _with_usual_names(free, usual_names)
        if ours == "case_id" and {"id", "annotation_id"} <= set(free):
            candidates.append("id")  # In Label Studio's exports, it is that of the task.
        if ours in _CLUSTERS:
            candidates = [column for column in candidates if present[column]] or candidates

        if ours in mapping or not candidates:
            continue
        if ours in _REQUIRED and len(candidates) > 1 and candidates[0] != ours:
            choices = " or ".join(wording({"columns": {ours: candidate}}) for candidate in candidates)
            raise RefusalError(f"Several columns of {name} could be '{ours}'. Choose one: {choices}")
        mapping[ours] = candidates[0]

    mapping = {ours: theirs for ours, theirs in mapping.items() if theirs}
    _check_complete(name, present, mapping, wording)
    return mapping


def _with_usual_names(columns: Collection[str], usual_names: Collection[str]) -> list[str]:
    found = []
    for usual in usual_names:
        found += [column for column in columns if usual in (column, _DECORATION.sub("", column))]
    return found


def _check_given(name: str, present: Collection[str], mapping: Mapping[str, str]) -> None:
    for ours, theirs in mapping.items():
        if ours not in _USUAL_NAMES:
            raise RefusalError(f"Votes have no column '{ours[:60]}'. They have: {', '.join(_USUAL_NAMES)}.")
        for column in columns_used(theirs):
            if column not in present:
                raise RefusalError(f"{name} has no values in a column '{column[:60]}'. It has: {_listed(present)}.")


def _check_complete(name: str, present: Collection[str], mapping: Mapping[str, str], wording: Wording) -> None:
    missing = [ours for ours in _REQUIRED if ours not in mapping]
    if "winner" in missing and set(_WINNER_FLAGS) <= set(present):
        missing.remove("winner")
    if missing:
        example = wording({"columns": dict.fromkeys(missing, "COLUMN")})
        raise RefusalError(
            f"{name} has no column for {' and '.join(missing)}. It has: {_listed(present)}. Say which, as in {example}"
        )


def _listed(columns: Collection[str]) -> str:
    return ", ".join(column[:60] for column in list(columns)[:100])


def _our_cells(where: str, cells: Mapping[str, Any], mapping: Mapping[str, str]) -> dict[str, Any]:
    row = renamed(where, cells, mapping)
    ours = {column: row[column] for column in mapping}
    if "winner" not in mapping:
        ours["winner"] = _flagged_winner(where, cells)
    return ours


def _flagged_winner(where: str, cells: Mapping[str, Any]) -> str:
    with records.at_row(where):
        flags = [clean_flag(column, cells.get(column) or "") for column in _WINNER_FLAGS]

    if sum(flags) != 1:
        raise RefusalError(f"{where}: exactly one of {', '.join(_WINNER_FLAGS)} must be 1.")
    return ("left", "right", "tie")[flags.index(True)]


class _Numbers(dict[object, int]):
    """Gives each new key the next number."""

    def __missing__(self, key: object) -> int:
        self[key] = len(self)
        return self[key]


class _Vote(NamedTuple):
    """One element of each array in `Outcomes`."""

    first: int
    second: int
    result: float
    voter: int
    case: int
    weight: float


class _Tally:
    """Numbers the models, voters and cases of a table's rows, and counts the rows that are no votes."""

    def __init__(self) -> None:
        self.votes: list[_Vote] = []
        self.models = _Numbers()
        #: How many votes have no value, for `voter` and for `case_id`.
        self.lacking: Counter[str] = Counter()
        self._clusters = {column: _Numbers() for column in _CLUSTERS}
        self._unknown_statuses: Counter[str] = Counter()
        self._identities: set[tuple[str, ...]] = set()
        self._spellings: dict[int, Counter[str]] = defaultdict(Counter)
        #: The places of the rows that are left out, by the reason.
        self._left_out: dict[str, list[str]] = defaultdict(list)

    def add(self, where: str, row: Mapping[str, Any]) -> None:
        left = records.text(where, row, "left", 200)
        right = records.text(where, row, "right", 200)
        winner = _label(row["winner"])
        status = _label(row.get("status")).lower()

        if status in _BAD_STATUSES:
            self._left_out[f"that were {_BAD_STATUSES[status]}"].append(where)
        elif winner.lower() in _NO_ANSWERS and name_key(winner) not in (name_key(left), name_key(right)):
            self._left_out["without a winner"].append(where)
        elif name_key(left) == name_key(right):
            self._left_out["with one model on both sides"].append(where)
        elif self._is_repeated(row):
            self._left_out["that repeat a vote with its id"].append(where)
        else:
            vote = _Vote(
                result=_result(where, left, right, winner),
                weight=_weight(where, row),
                first=self._model(left),
                second=self._model(right),
                voter=self._cluster(row, "voter"),
                case=self._cluster(row, "case_id"),
            )
            self.votes.append(vote)
            if status not in _GOOD_STATUSES:
                self._unknown_statuses[status] += 1

    def _is_repeated(self, row: Mapping[str, Any]) -> bool:
        """Some tools number each voter's votes anew, or give one id to a page of them, so an id alone is not enough."""
        if not _label(row.get("vote_id")):
            return False

        identity = tuple(_label(row.get(column)) for column in ("vote_id", "left", "right", *_CLUSTERS))
        is_repeated = identity in self._identities
        self._identities.add(identity)
        return is_repeated

    def _model(self, name: str) -> int:
        number = self.models[name_key(name)]
        self._spellings[number][name] += 1
        return number

    def _cluster(self, row: Mapping[str, Any], column: str) -> int:
        """Number a vote's voter or case. A vote without one is taken to share it with no other."""
        label = _label(row.get(column))
        if not label:
            self.lacking[column] += 1
        return self._clusters[column][label or len(self.votes)]

    def has_single(self, column: str) -> bool:
        """Whether the votes that name a voter, or a case, all name the same."""
        return len(self._clusters[column]) - self.lacking[column] == 1

    def names(self) -> list[str]:
        """Each model's most frequent spelling."""
        return [max(counts, key=counts.__getitem__) for counts in self._spellings.values()]

    def outcomes(self) -> Outcomes:
        outcomes = Outcomes(*(np.array(values) for values in zip(*self.votes, strict=True)))
        for column, labels in (("voter", outcomes.voter), ("case_id", outcomes.case)):
            if self.has_single(column):  # It counts as absent.
                labels[:] = np.arange(len(labels))
        return outcomes

    def notices(self) -> Iterator[str]:
        for reason, places in self._left_out.items():
            yield f"Rows {reason} are left out: {len(places):,}, such as {places[0]}."
        if unknown := self._unknown_statuses:
            yield (
                f"Votes whose status is not known are counted: {unknown.total():,}, with {_listed(unknown)}. "
                "To leave one out, give it the status 'rejected'."
            )
        for spellings in self._spellings.values():
            if len(spellings) > 1:
                yield f"{' and '.join(map(repr, spellings))} are counted as one model."


def _result(where: str, left: str, right: str, winner: str) -> float:
    """Read a winner, which is a word for a side or for a tie, or the name of one of the two models."""
    if selected := _PAIRWISE_ANSWER.fullmatch(winner):
        winner = selected[1]

    key = name_key(winner)
    by_word = _RESULTS.get(key)
    by_name = {name_key(left): 1.0, name_key(right): 0.0}.get(key)
    if by_word is None and by_name is not None:
        return by_name
    if by_word is None:
        raise RefusalError(f"{where}: the winner must be left, right, tie or one of the models, not '{winner[:40]}'.")

    if by_name not in (None, by_word) and key not in WINNERS.values():
        raise RefusalError(f"{where}: the winner '{winner}' could be a side or a model. Write left, right or tie.")
    return by_word


def _weight(where: str, row: Mapping[str, Any]) -> float:
    cell = row.get("case_weight", 1)
    try:
        weight = float(str(cell))
    except ValueError:
        weight = math.nan

    if not 0 < weight < math.inf:
        raise RefusalError(f"{where}: 'case_weight' must be a number above 0, such as 1.25.")
    return weight


def _label(cell: object) -> str:
    return "" if cell is None else str(cell).strip()


def _column_notices(
    present: Mapping[str, bool], mapping: Mapping[str, str], tally: _Tally, wording: Wording
) -> Iterator[str]:
    """Say which columns were read under another name, which were not read, and what the intervals lack."""
    renamings = [f"{theirs} as {ours}" for ours, theirs in mapping.items() if theirs != ours]
    if renamings:
        yield f"These columns are read: {', '.join(renamings)}."

    used = {column for theirs in mapping.values() for column in columns_used(theirs)}
    if "winner" not in mapping:
        used.update(_WINNER_FLAGS)
    if unused := [column for column in present if column not in used]:
        yield f"These columns are not used: {_listed(unused)}."

    for column, noun in _CLUSTERS.items():
        risk = f"If votes share a {noun}, the intervals and ranges are too narrow."
        if column not in mapping:
            example = wording({"columns": {column: "COLUMN"}})
            yield f"No {noun} was found. {risk} Name its column with {example}."
        elif tally.lacking[column]:
            yield f"{tally.lacking[column]:,} of the votes have no {noun}. {risk}"
