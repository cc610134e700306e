"""Finding which columns of a table hold its votes, under the names that arenas and crowd tools give them."""

import re
from collections.abc import Collection, Mapping

from editrank.cases.options import Wording, clean_mapping, columns_used
from editrank.errors import RefusalError

REQUIRED = ("left", "right", "winner")
#: The columns by which votes are alike, with the noun for each.
CLUSTERS = {"voter": "voter", "case_id": "case"}
#: LMArena also publishes its winners as three columns of 0 and 1. They are for the left, the right and a tie.
WINNER_FLAGS = ("winner_model_a", "winner_model_b", "winner_tie")

#: What other tables call our columns, the likeliest first.
USUAL_NAMES = {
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


def find_columns(name: str, present: Mapping[str, bool], given: Mapping[str, str], wording: Wording) -> dict[str, str]:
    """Map our columns to those of the table `name`. What the user has `given` goes before the usual names.

    `present` says of each of the table's columns whether its values vary.
    """
    mapping = clean_mapping(given.items())
    _check_given(name, present, mapping)

    taken = {column for theirs in mapping.values() for column in columns_used(theirs)}
    free = [column for column in present if column not in taken]
    for ours, usual_names in USUAL_NAMES.items():
        candidates = _with_usual_names(free, usual_names)
        if ours == "case_id" and {"id", "annotation_id"} <= set(free):
            candidates.append("id")  # In Label Studio's exports, it is that of the task.
        if ours in CLUSTERS:
            candidates = [column for column in candidates if present[column]] or candidates

        if ours in mapping or not candidates:
            continue
        if ours in REQUIRED and len(candidates) > 1 and candidates[0] != ours:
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
        if ours not in USUAL_NAMES:
            raise RefusalError(f"Votes have no column '{ours[:60]}'. They have: {', '.join(USUAL_NAMES)}.")
        for column in columns_used(theirs):
            if column not in present:
                raise RefusalError(f"{name} has no values in a column '{column[:60]}'. It has: {listed(present)}.")


def _check_complete(name: str, present: Collection[str], mapping: Mapping[str, str], wording: Wording) -> None:
    missing = [ours for ours in REQUIRED if ours not in mapping]
    if "winner" in missing and set(WINNER_FLAGS) <= set(present):
        missing.remove("winner")
    if missing:
        example = wording({"columns": dict.fromkeys(missing, "COLUMN")})
        raise RefusalError(
            f"{name} has no column for {' and '.join(missing)}. It has: {listed(present)}. Say which, as in {example}"
        )


def listed(columns: Collection[str]) -> str:
    return ", ".join(column[:60] for column in list(columns)[:100])
