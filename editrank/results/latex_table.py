"""A ranking as a LaTeX table, laid out like a board's export."""

from editrank.cases.languages import language_name
from editrank.protocols.arithmetic import metrics
from editrank.results import latex
from editrank.results.ranking import Ranking, Row
from editrank.text import format_score


def latex_table(ranking: Ranking) -> str:
    """Only the score that ranks the models gets its interval, so that the table fits a page."""
    first = ranking.first
    labels = metrics(first.protocol)
    keys = [ranking.metric, *(key for key in labels if key in first.values and key != ranking.metric)]

    rows = []
    for row in ranking.rows:
        if not row.result.failures:
            rows.append([_rank_cell(row), _name_cell(row), *(_score_cell(ranking, row, key) for key in keys)])

    head = ["Rank", "Model", *(latex.escape(labels[key]) for key in keys)]
    return latex.table(latex.escape(_caption(ranking)), head, rows, text_columns=2)


def _caption(ranking: Ranking) -> str:
    benchmark = ranking.first.benchmark
    judge = ranking.first.judge
    model = f", which asks {judge.model}" if judge.model else ""
    sentences = [
        f"{benchmark.name} ({language_name(benchmark.language)}), {benchmark.size_in_words};",
        f"scale {judge.protocol.total_scale}.",
        f"Ranked by the {ranking.metric} score, with 95% intervals and the range of plausible ranks.",
        "The strict score counts an edit only as far as it followed the instruction.",
        f"Scored with EditRank by the judge {judge.name} {judge.fingerprint[:12]}{model}.",
        judge.trust,
        ranking.training_warning,
        *ranking.caveats,
    ]
    if any(result.lacking for result in ranking.ranked):
        sentences.append("A count after a name gives the usable outputs. The other cases got the lowest score.")
    return " ".join(filter(None, sentences))


def _rank_cell(row: Row) -> str:
    if not row.place:
        return ""
    return f"{row.place} {{\\scriptsize({row.best}--{row.worst})}}" if row.range else str(row.place)


def _name_cell(row: Row) -> str:
    result = row.result
    usable = len(result.cases) - len(result.lacking)
    count = f" ({usable}/{len(result.cases)})" if result.lacking else ""
    return latex.escape(result.name) + count


def _score_cell(ranking: Ranking, row: Row, key: str) -> str:
    value = row.result.values[key]
    text = format_score(value)
    if row.place and value == max(result.values[key] for result in ranking.ranked):
        text = f"\\textbf{{{text}}}"

    margin = row.result.uncertainty.estimates[key].margin
    if key == ranking.metric and margin is not None and row.result.intervals[key]:
        text += f" {{\\scriptsize$\\pm${format_score(margin)}}}"
    return text
