"""Whether a stored judge is the one that a benchmark's paper used."""

from editrank.evaluation.judge import name_in_paper
from judging.models import Judge


def published_as(judge: Judge) -> str:
    """The judge's name in the paper's tables. Empty unless its model, prompt and settings are all the paper's."""
    return name_in_paper(judge.description)


def stand_in_model(judge: Judge) -> str:
    """The model of a judge that is asked as the authors' script asks, but is not the paper's. Otherwise empty."""
    # Only a judge with the authors' prompts has this key. Its value is empty if the judge differs from the paper's.
    if judge.description.get("published_as") == "":
        return str(judge.description["model"])
    return ""
