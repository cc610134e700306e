"""Whether a stored judge is the one that a benchmark's paper used."""

from editrank.judges.vlm import published_evaluator
from judging.models import Judge


def published_as(judge: Judge) -> str:
    """The judge's name in the paper's tables. Empty unless its model, prompt and settings are all the paper's."""
    if judge.description.get("backend") == "vlm":
        return published_evaluator(judge.description)
    return str(judge.description.get("published_as", ""))


def stand_in_model(judge: Judge) -> str:
    """The model of a judge that is asked as the authors' script asks, but is not the paper's. Otherwise empty."""
    # Only a judge with the authors' prompts has this key. Its value is empty if the judge differs from the paper's.
    if judge.description.get("published_as") == "":
        return str(judge.description["model"])
    return ""
