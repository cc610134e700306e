"""The columns of a board's table: their headings, what they mean, and the links that sort by them."""

from dataclasses import dataclass
from urllib.parse import urlencode

from editrank.results.metrics import ACCURACY, OVERALL, STRICT
from leaderboard.views.board_state import BoardState

MODEL = "model"

_HEADINGS = {OVERALL: "Overall score", STRICT: "Strict score"}


@dataclass(frozen=True)
class Column:
    """A column that the table can be sorted by."""

    key: str
    label: str
    #: The address that sorts by this column, or reverses the order if the table is sorted by it.
    link: str
    #: "ascending" or "descending" if the table is sorted by this column, and otherwise empty.
    sorted: str
    #: What the column means, in a few words and in full.
    summary: str = ""
    explanation: str = ""


def default_order(key: str) -> str:
    return "asc" if key == MODEL else "desc"


def columns(state: BoardState, metrics: dict[str, str], sort: str, order: str) -> list[Column]:
    """Describe the column of names, and then one for each metric."""
    kept_query = _link_prefix(state, "sort", "order")
    meanings = _meanings(state)

    described = []
    for key, label in ({MODEL: "Model"} | metrics).items():
        if key != sort:
            present_order, next_order = "", default_order(key)
        elif order == "asc":
            present_order, next_order = "ascending", "desc"
        else:
            present_order, next_order = "descending", "asc"

        link = kept_query + urlencode({"sort": key, "order": next_order})
        summary, explanation = meanings.get(key, ("", ""))
        described.append(Column(key, _HEADINGS.get(key, label), link, present_order, summary, explanation))
    return described


def _link_prefix(state: BoardState, *replaced: str) -> str:
    """Begin a link to the table's first page that keeps the address's parameters, except those in `replaced`."""
    kept = [(name, values) for name, values in state.request.GET.lists() if name not in (*replaced, "page")]
    return f"?{urlencode(kept, doseq=True)}&" if kept else "?"


def _meanings(state: BoardState) -> dict[str, tuple[str, str]]:
    """The summary and the explanation of each metric."""
    protocol = state.protocol

    meanings = {
        OVERALL: (
            "Combines all the other measures",
            f"The benchmark's own total. {protocol.arithmetic.words} {protocol.caveat}",
        ),
        STRICT: (
            "Counts an edit only as far as it followed the instruction",
            "The overall score, but an edit counts only as far as it followed the instruction. "
            f"A good-looking {protocol.medium.noun} that ignores the instruction earns almost nothing.",
        ),
        ACCURACY: (
            "The share of flawless edits",
            "The share of edits that got the top score on every measure, among the cases that ask for one output.",
        ),
    }
    for dimension in protocol.with_prompts(state.board.judge.prompts).as_worded:
        meanings[dimension.key] = (_shortened(dimension.asks), f"What the AI judge scores: {dimension.asks}")
    return meanings


def _shortened(question: str, limit: int = 110) -> str:
    """An admin's own prompt can be pages long, and a heading has room for a sentence."""
    return question if len(question) <= limit else f"{question[:limit]}\u2026"
