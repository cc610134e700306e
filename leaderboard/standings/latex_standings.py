"""A board's standings as a LaTeX table that keeps every caveat of the page."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from editrank.cases.languages import language_name
from editrank.protocols.arithmetic import STRICT, metrics
from editrank.results import latex
from editrank.text import format_score
from judging.services.papers import published_as
from leaderboard.models import Board
from leaderboard.standings.caveats import board_caveats
from leaderboard.standings.contenders import Change
from leaderboard.standings.figures import Score
from leaderboard.standings.papers import PaperRows
from leaderboard.standings.tables import Gap, Row, Table, View, ahead_of_gaps, with_gaps

#: The letters that can follow a model's name, and what the caption says of each.
_MARKS = {
    "t": "trained or tuned on this benchmark",
    "r": "the instructions were rewritten",
    "m": "some outputs are missing, and got the lowest score",
    "u": "not published on the leaderboard, and ranked here as if it were",
    "w": "withdrawn since this date",
    "d": "its declarations have changed since this date",
    "b": "a baseline that returns the input unedited, and has no rank",
}


def standings_table(
    board: Board,
    view: View,
    table: Table,
    rows: Sequence[Row],
    at: datetime,
    filters: Sequence[str] = (),
    from_paper: PaperRows | None = None,
) -> str:
    """Write the rows as a table. Only the score that ranks them gets its interval, so that the table fits a page."""
    labels = metrics(board.version.protocol)
    keys = _metrics_with_scores(labels, view, rows, from_paper)
    best_values = {key: _best_value(board, replace(view, metric=key), table, rows) for key in keys}
    names = _distinct_names(rows)

    lines = []
    for line in with_gaps(rows, table.gaps):
        if isinstance(line, Gap):
            lines.append([str(line.place), f"\\emph{{{line.name}}}", *["--"] * len(keys)])
            continue

        cells = [_rank_cell(line), names[line.standing] + _marks_cell(line)]
        for key in keys:
            # Above the paper's rows, a bold score would claim to be the best of those too.
            best_value = best_values[key] if line.place and not from_paper else None
            cells.append(_score_cell(line.figures.scores.get(key), best_value, with_margin=key == view.metric))
        lines.append(cells)

    sentences = _about_the_scores(board, view, at, filters, from_paper)
    sentences += table.changes
    sentences += _about_the_judge(board)
    sentences += board_caveats(board)
    caption = latex.escape(" ".join(sentences)) + _legend(rows)

    head = ["Rank", "Model", *(latex.escape(labels[key]) for key in keys)]
    sections = _paper_section(from_paper, keys) if from_paper else {}
    return latex.table(caption, head, lines, text_columns=2, sections=sections)


def _metrics_with_scores(
    labels: dict[str, str], view: View, rows: Sequence[Row], from_paper: PaperRows | None
) -> list[str]:
    """The metric that ranks the rows, and then every other that any row has."""
    scored: set[str] = set()
    for row in rows:
        scored.update(row.figures.scores)
    if from_paper:
        for paper_row in from_paper.rows:
            scored.update(paper_row.scores)
    return [view.metric, *(key for key in labels if key in scored and key != view.metric)]


def _best_value(board: Board, view: View, table: Table, rows: Sequence[Row]) -> float | None:
    """The highest value of the view's metric among the ranked rows. It is None if a removed entry had a higher one."""
    if table.gaps:
        unbeaten = ahead_of_gaps(board, view)
        rows = [row for row in rows if row.standing in unbeaten]

    values = [row.figures.scores[view.metric].value for row in rows if row.place and view.metric in row.figures.scores]
    return max(values, default=None)


def _distinct_names(rows: Sequence[Row]) -> dict[int, str]:
    """Each row's escaped name, by its standing. Names that come out alike, as Chinese ones may, get a number."""
    names = [latex.escape(row.name) for row in rows]
    counts = Counter(names)
    return {
        row.standing: name if counts[name] == 1 else f"{name} (entry {row.entry.pk})"
        for row, name in zip(rows, names, strict=True)
    }


def _rank_cell(row: Row) -> str:
    if not row.place:
        return ""
    if row.best == row.worst:
        return str(row.place)
    return f"{row.place} {{\\scriptsize({row.best}--{row.worst})}}"


def _marks_of(row: Row) -> list[str]:
    submission = row.entry.submission
    applies = {
        "t": submission.trained_on,
        "r": submission.rewritten,
        "m": row.figures.judged < row.figures.cases,
        "u": submission.visibility != "published",
        "w": row.withdrawn,
        "d": row.changed_since == Change.AMENDED,
        "b": not row.place,
    }
    return [mark for mark in _MARKS if applies[mark]]


def _marks_cell(row: Row) -> str:
    marks = _marks_of(row)
    text = f"$^{{{','.join(marks)}}}$" if marks else ""
    if "m" in marks:
        text += f" ({row.figures.judged}/{row.figures.cases})"
    return text


def _legend(rows: Sequence[Row]) -> str:
    used: set[str] = set()
    for row in rows:
        used.update(_marks_of(row))
    return "".join(f" $^{{{mark}}}${meaning.capitalize()}." for mark, meaning in _MARKS.items() if mark in used)


def _score_cell(score: Score | None, best_value: float | None, *, with_margin: bool) -> str:
    """The best score of a column is bold."""
    if score is None:
        return "--"

    text = format_score(score.value)
    if score.value == best_value:
        text = f"\\textbf{{{text}}}"
    if with_margin and score.margin is not None:
        text += f" {{\\scriptsize$\\pm${format_score(score.margin)}}}"
    return text


def _about_the_scores(
    board: Board, view: View, at: datetime, filters: Sequence[str], from_paper: PaperRows | None
) -> list[str]:
    protocol = board.version.protocol
    scope_parts = (language_name(board.language), view.subset, view.category)
    scope = ", ".join(part for part in scope_parts if part)

    sentences = [
        f"{board.version} ({scope}) on EditRank, {at:%Y-%m-%d}; scale {protocol.total_scale}.",
        f"Ranked by {metrics(protocol)[view.metric]}, with 95% intervals and the range of plausible ranks.",
        f"{metrics(protocol)[STRICT]} counts an edit only as far as it followed the instruction.",
    ]
    if filters:
        sentences.append(
            f"Only some models are shown ({', '.join(filters)}); ranks are those of the whole leaderboard."
        )
    if from_paper:
        sentences.append("In the ranked rows, unlike the paper's, a missing output gets the lowest score.")
    return sentences


def _about_the_judge(board: Board) -> list[str]:
    sentences = [f"Scored by the AI judge {board.judge.full_name}."]
    if not published_as(board.judge):
        sentences.append("Its scores cannot be compared with those of another judge.")
    return sentences


def _paper_section(from_paper: PaperRows, keys: Sequence[str]) -> dict[str, list[list[str]]]:
    lines = []
    for row in from_paper.rows:
        cells = [text or "--" for text in row.printed(keys)]
        lines.append(["", latex.escape(row.model), *cells])

    heading = latex.escape(f"Copied from arXiv {from_paper.paper.arxiv}; not ranked")
    return {heading: lines}
