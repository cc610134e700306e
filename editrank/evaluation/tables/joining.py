"""Putting a table together: its rows, its caption, and the notes on what was left out."""

import logging
import math
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from string import ascii_lowercase
from typing import Any

from editrank.cases.languages import language_name
from editrank.errors import InputError
from editrank.evaluation.bundle_results import BASELINE_NAME
from editrank.evaluation.tables.columns import Block, choose_columns, gather_blocks
from editrank.evaluation.tables.facts import explanations, facts_of, facts_to_show
from editrank.evaluation.tables.published import known_rows, users_rows
from editrank.evaluation.tables.scores import Given, ModelScores, Scores, model_scores_of, read_scores, scoring_of
from editrank.known.published import NOT_STATED, Column, Row
from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT
from editrank.results.result import Result
from editrank.results.score_table import Fact, Footnote, ScoreTable, TableRow
from editrank.text import name_key

logger = logging.getLogger(__name__)

FilePath = str | os.PathLike[str]
_MOST_DECIMALS = 6


@dataclass(frozen=True)
class Choices:
    """What a user can choose about a table. `table` says what each means."""

    columns: str | None = None
    subset: str = ""
    models: Sequence[str] = ()
    baseline: bool = True
    published: Sequence[Path] = ()
    encoding: str | None = None
    known_published: bool = True
    keep: Sequence[str] = ()
    decimals: int = 2
    intervals: bool = False
    facts: bool = True


def table(
    *results: Result | FilePath | Iterable[Result | FilePath],
    columns: str | None = None,
    subset: str = "",
    models: Sequence[str] = (),
    baseline: bool = True,
    published: FilePath | Sequence[FilePath] = (),
    encoding: str | None = None,
    known_published: bool = True,
    keep: Sequence[str] = (),
    decimals: int = 2,
    intervals: bool = False,
    facts: bool = True,
) -> ScoreTable:
    """Join results, and files that `score --json` has printed, into one table with `latex()`, `markdown()` and `csv()`.

    `columns` is "categories", "subcategories", "dimensions", "paper" or "headline". By default one benchmark gets its
    categories, and several get their headlines. `subset` counts only its cases. `models` chooses the rows.
    `facts=False` leaves out the columns of times, cost, refusals and seeds.

    Published rows stand beside scores under the same judge, method and cases. `published` names files with more of
    them, in the `encoding`. Of those that come with EditRank, `keep` chooses some, and `known_published=False` none.
    """
    given = []
    for number, item in enumerate([item for argument in results for item in _listed(argument)], 1):
        if isinstance(item, Result):
            given.append(Given(Scores(scoring=scoring_of(item), models=[model_scores_of(item)]), f"result {number}"))
        elif isinstance(item, str | os.PathLike):
            given += read_scores(Path(item).expanduser())
        else:
            raise InputError(f"A table is made of results and files, and not of a {type(item).__name__}.")

    choices = Choices(
        columns=columns,
        subset=subset,
        models=_listed(models),
        baseline=baseline,
        published=[Path(path).expanduser() for path in _listed(published)],
        encoding=encoding,
        known_published=known_published,
        keep=_listed(keep),
        decimals=decimals,
        intervals=intervals,
        facts=facts,
    )
    joined = join(given, choices)
    for note in joined.notes:
        logger.warning("%s", note)
    return joined


def _listed(one_or_many: Any) -> list[Any]:
    is_many = isinstance(one_or_many, Iterable) and not isinstance(one_or_many, str | bytes | dict)
    return list(one_or_many) if is_many else [one_or_many]


def join(given: Sequence[Given], choices: Choices) -> ScoreTable:
    if not given:
        raise InputError("A table needs at least one result.")
    if not isinstance(choices.decimals, int) or not 0 <= choices.decimals <= _MOST_DECIMALS:
        raise InputError(f"A score can have from 0 to {_MOST_DECIMALS} decimals, not {choices.decimals!r}.")

    if choices.encoding and not choices.published:
        raise InputError("An encoding is for a table of published rows, and none is given.")

    notes: list[str] = []
    blocks = _with_only(gather_blocks(given, notes), choices.models)
    choose_columns(blocks, choices.columns, choices.subset.lower())

    gaps = list(_gaps(blocks))
    notes += gaps
    rows = _own_rows(blocks, choices) + _published_rows(blocks, choices, notes)

    sentences = [*map(_about, blocks), *_caveats(blocks), *gaps]
    if any(column.metric == STRICT for _, column in _cells(blocks)):
        sentences.append("The strict score counts an edit only as far as it followed the instruction.")
    if any(row.margins for row in rows):
        sentences.append("Each margin is that of a 95% interval.")
    elif choices.intervals:
        notes.append("No interval is shown. Only a total over all cases has one, and only if they are not too few.")

    facts = [fact for _, fact in _fact_cells(blocks, choices)]
    sentences += explanations(facts)
    sentences.append(f"Scored with EditRank; {'a higher score' if facts else 'higher'} is better.")

    headings = [heading for block in blocks for heading in block.headings(is_alone=len(blocks) == 1)]
    return ScoreTable(headings, rows, " ".join(sentences), choices.decimals, notes, facts)


def _cells(blocks: Sequence[Block]) -> list[tuple[Block, Column]]:
    """The table's columns from left to right, each with its block."""
    return [(block, column) for block in blocks for column in block.columns]


def _fact_cells(blocks: Sequence[Block], choices: Choices) -> list[tuple[Block, Fact]]:
    """The columns of facts, each with its block. They are about all of a block's cases, so a subset has none."""
    cells = []
    for block in blocks:
        if choices.facts and not block.subset:
            facts = facts_to_show(list(block.models.values()), block.scoring.headline)
            cells += [(block, replace(fact, group=block.label if len(blocks) > 1 else "")) for fact in facts]
    return cells


def _names(blocks: Sequence[Block]) -> dict[str, str]:
    """The name of each model as it first came, by its key."""
    names: dict[str, str] = {}
    for block in blocks:
        for key, model in block.models.items():
            names.setdefault(key, model.name)
    return names


def _chosen_keys(wanted: Sequence[str], names: dict[str, str], what: str) -> list[str]:
    for name in wanted:
        if name_key(name) not in names:
            raise InputError(f"There is no {what} '{name}' here. There are: {', '.join(names.values()) or 'none'}.")
    return list(dict.fromkeys(map(name_key, wanted or names.values())))


def _with_only(blocks: Sequence[Block], models: Sequence[str]) -> list[Block]:
    keys = _chosen_keys(models, _names(blocks), "model")
    for block in blocks:
        block.models = {key: block.models[key] for key in keys if key in block.models}
    return [block for block in blocks if block.models]


def _own_rows(blocks: Sequence[Block], choices: Choices) -> list[TableRow]:
    """The models come as they were chosen, or else best first if there is one ranking. The baseline comes last."""
    names = _names(blocks)
    rows = []
    for key in _chosen_keys(choices.models, names, "model"):
        by_block = {block: block.models[key] for block in blocks if key in block.models}
        rows.append(_own_row(names[key], by_block, blocks, choices, is_baseline=False))

    if len(blocks) == 1 and not choices.models:
        rows.sort(key=lambda row: -row.scores.get(len(blocks[0].columns) - 1, -math.inf))

    baselines = {block: block.baseline for block in blocks if block.baseline}
    if baselines and choices.baseline:
        rows.append(_own_row(BASELINE_NAME, baselines, blocks, choices, is_baseline=True))
    return rows


def _own_row(
    name: str, by_block: dict[Block, ModelScores], blocks: Sequence[Block], choices: Choices, *, is_baseline: bool
) -> TableRow:
    scores = {}
    margins = {}
    for position, (block, column) in enumerate(_cells(blocks)):
        model = by_block.get(block)
        score = block.score(model, column) if model else None
        if model is None or score is None:
            continue

        scores[position] = score
        is_of_all_cases = not (block.subset or column.subset or column.category)
        if choices.intervals and is_of_all_cases and column.metric in model.margins:
            margins[position] = model.margins[column.metric]

    facts = {}
    for position, (block, fact) in enumerate(_fact_cells(blocks, choices)):
        if block in by_block and not is_baseline:
            facts[position] = facts_of(by_block[block], block.scoring.headline)[fact.key]

    footnotes = []
    if any(model.missing for model in by_block.values()):
        footnotes.append(_missing_footnote(blocks))
    return TableRow(name, scores, margins, footnotes, is_baseline=is_baseline, facts=facts)


def _missing_footnote(blocks: Sequence[Block]) -> Footnote:
    counts = []
    for block in blocks:
        where = f" on {block.label}" if len(blocks) > 1 else ""
        counts += [f"{model.missing:,} for {model.name}{where}" for model in block.models.values() if model.missing]

    has_refusals = any(model.refused for block in blocks for model in block.models.values())
    kinds = "Refused, missing or unreadable" if has_refusals else "Missing or unreadable"
    return Footnote("*", f"{kinds} outputs count with the lowest score: {'; '.join(counts)}.")


def _gaps(blocks: Sequence[Block]) -> Iterator[str]:
    """A sentence for each reason why a model has no scores in some block."""
    names = _names(blocks)
    for block in blocks:
        if absent := [name for key, name in names.items() if key not in block.models]:
            yield f"Not scored on {block.label}: {', '.join(absent)}."
        for model in block.models.values():
            if model.failed:
                yield f"{model.name} has no total on {block.label}: the judge failed on {model.failed:,} of its cases."


def _published_rows(blocks: Sequence[Block], choices: Choices, notes: list[str]) -> list[TableRow]:
    """A model's figures for several benchmarks share a row. A second source for one benchmark gets another row."""
    found = _kept_known_rows(blocks, choices, notes)
    for path in dict.fromkeys(choices.published):
        for block, rows in users_rows(path, choices.encoding, blocks, notes).items():
            found[block] += rows

    lines: dict[tuple[str, int], dict[Block, Row]] = defaultdict(dict)
    for block, rows in found.items():
        seen: Counter[str] = Counter()
        for row in _fitting_columns(block, rows, notes):
            key = name_key(row.model)
            lines[key, seen[key]][block] = row
            seen[key] += 1

    positions = {name_key(name): position for position, name in enumerate(choices.keep)}
    order = sorted(lines, key=lambda line: (positions.get(line[0], math.inf), _standing(lines[line], blocks)))

    footnotes: dict[tuple[str, str], Footnote] = {}
    return [_published_row(lines[line], blocks, footnotes) for line in order]


def _kept_known_rows(blocks: Sequence[Block], choices: Choices, notes: list[str]) -> dict[Block, list[Row]]:
    reasons: list[str] = []
    found = {block: known_rows(block, reasons) if choices.known_published else [] for block in blocks}
    notes += reasons

    names = {name_key(row.model): row.model for rows in found.values() for row in rows}
    try:
        kept = _chosen_keys(choices.keep, names, "published row")
    except InputError as error:
        raise InputError("\n".join([str(error), *reasons])) from None
    return {block: [row for row in rows if name_key(row.model) in kept] for block, rows in found.items()}


def _fitting_columns(block: Block, rows: Sequence[Row], notes: list[str]) -> list[Row]:
    """Keep the rows that have a figure in some column, and note what their reader should know."""
    shown_keys = {column.key for column in block.columns}
    fitting = [row for row in rows if shown_keys & row.figures.keys()]

    if without := [row.model for row in rows if row not in fitting]:
        notes.append(f"Published rows with no figure in the columns of {block.label}: {', '.join(without)}.")
    if unstated := [row.model for row in fitting if row.judge == NOT_STATED]:
        notes.append(f"Nothing shows that these were judged as your {block.label} was: {', '.join(unstated)}.")

    notes += [f"The published row {row.model} on {block.label}: {row.note}" for row in fitting if row.note]
    paper = block.scoring.paper
    if paper and any(row.source in paper.sources.values() for row in fitting):
        if not shown_keys <= {column.key for column in paper.columns}:
            notes.append(f"The published rows of {block.label} lack some columns. `--columns paper` takes only theirs.")
        if paper.caution:
            notes.append(f"About the published rows of {block.label}: {paper.caution}")
    return fitting


def _standing(line: dict[Block, Row], blocks: Sequence[Block]) -> tuple[int, list[float]]:
    """Rows with figures for more benchmarks come first, and among those the best."""
    headlines = [line[block].figures.get(block.columns[-1].key) if block in line else None for block in blocks]
    return -len(line), [-float(figure) if figure else math.inf for figure in headlines]


def _published_row(
    line: dict[Block, Row], blocks: Sequence[Block], footnotes: dict[tuple[str, str], Footnote]
) -> TableRow:
    """`footnotes` holds those of the rows above, and gains this row's."""
    scores = {}
    for position, (block, column) in enumerate(_cells(blocks)):
        if block in line and column.key in line[block].figures:
            scores[position] = float(line[block].figures[column.key])

    own_footnotes = []
    has_one_source = len({(row.source, row.judge == NOT_STATED) for row in line.values()}) == 1
    for block, row in line.items():
        opening = "From" if has_one_source else f"{block.label} from"
        judge = f", judge {NOT_STATED}" if row.judge == NOT_STATED else ""
        text = f"{opening} {row.source.cited}{judge}."
        footnote = Footnote(_letter(len(footnotes)), text, row.source.url)
        own_footnotes.append(footnotes.setdefault((text, row.source.url), footnote))

    name = next(iter(line.values())).model
    return TableRow(name, scores, footnotes=list(dict.fromkeys(own_footnotes)), is_published=True)


def _letter(index: int) -> str:
    """From a to z, and then aa, ab and so on."""
    rounds, position = divmod(index, len(ascii_lowercase))
    return (_letter(rounds - 1) if rounds else "") + ascii_lowercase[position]


def _about(block: Block) -> str:
    """The caption's sentences on one block: its cases, what its figures are, and who judged them."""
    scoring = block.scoring
    cases = f"{scoring.size} in {language_name(scoring.language)}"
    if block.subset:
        cases = f"the {block.subsets[block.subset]:,} cases of the {block.subset} set among {cases}"

    scale = "from {} to {}".format(*scoring.scale)
    words = {OVERALL: f"overall score {scale}", STRICT: f"strict score {scale}", ACCURACY: "accuracy in percent"}
    kinds = {column.metric for column in block.columns}
    if len(kinds) == 1 and kinds <= words.keys():
        figures = words[kinds.pop()]
    else:
        figures = f"scores {scale}" + (f", and {words[ACCURACY]}" if ACCURACY in kinds else "")

    name = scoring.title if block.label == scoring.short_title else block.label
    means = [f"{model.run_count} for {model.name}" for model in block.models.values() if model.run_count > 1]
    runs = f" Scores are means of several runs: {'; '.join(means)}." if means else ""
    return f"{name}, on {cases}: {figures}.{runs} {scoring.method_sentence}"


def _caveats(blocks: Sequence[Block]) -> Iterator[str]:
    """Each caveat once, with the blocks that it is about unless those are all."""
    labels: dict[str, list[str]] = defaultdict(list)
    for block in blocks:
        for caveat in dict.fromkeys(block.caveats):
            labels[caveat].append(block.label)

    for caveat, about in labels.items():
        yield caveat if len(about) == len(blocks) else f"{caveat.removesuffix('.')} ({'; '.join(about)})."
