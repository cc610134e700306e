"""Which cases and models of some outputs a figure shows, and their pictures."""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import partial

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.media.decode import UnreadableError
from editrank.media.inputs import Medium
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import ModelReport, Report
from editrank.protocols.base import REFERENCE
from editrank.results.figures.content import (
    NO_OUTPUT,
    REFUSED,
    UNREADABLE,
    Cell,
    Example,
    Figure,
    Loaded,
    Row,
    instructions_of,
    pictures_of,
)
from editrank.text import fold_case, name_key

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Model:
    """A model's outputs, and the title of their column."""

    report: ModelReport
    title: str


def choose_models(report: Report, wanted: Sequence[str]) -> list[Model]:
    """The wanted models in that order, or else all. Each is given as `NAME` or as `NAME=TITLE`."""
    if not wanted:
        return [Model(model, model.name) for model in report.models]
    return [_model_named(report, text) for text in wanted]


def _model_named(report: Report, text: str) -> Model:
    # A checkpoint's name can hold an equals sign too, so the longest name that a model has is taken.
    parts = text.split("=")
    for count in range(len(parts), 0, -1):
        name = "=".join(parts[:count])
        title = "=".join(parts[count:]).strip()
        exact = [model for model in report.models if model.name == name]
        alike = [model for model in report.models if name_key(model.name) == name_key(name)]
        if found := exact or alike:
            return Model(found[0], title or found[0].name)

    names = ", ".join(model.name for model in report.models)
    raise RefusalError(f"The outputs have no model '{text}'. They have: {names}.")


def case_named(benchmark: Benchmark, name: str) -> Case:
    """Find a case by `CATEGORY/ID`, or by an id that no other case has."""
    exact = [case for case in benchmark if name in (case.name, case.id)]
    found = exact or [case for case in benchmark if fold_case(name) in (fold_case(case.name), fold_case(case.id))]

    if not found:
        raise RefusalError(f"{benchmark.name} has no case '{name}'. Name one like {benchmark[0].name}.")
    if len(found) > 1:
        raise RefusalError(f"Several cases have the id '{name}'. Name one of: {', '.join(one.name for one in found)}.")
    if found[0].hidden:
        raise RefusalError(f"{found[0].name} is in the hidden split of {benchmark.name}, so no figure shows it.")
    return found[0]


def pick_cases(benchmark: Benchmark, models: Sequence[Model], seed: int) -> tuple[list[Case], str]:
    """The cases that have an output, in the order in which a figure takes them, and that rule in words."""
    file_counts = Counter(benchmark.all_cases[match.target.case] for model in models for match in model.report.matched)
    answered = [case for case in benchmark if file_counts[case] and not case.hidden]
    if not answered:
        raise RefusalError(f"These models have no output for a case of {benchmark.name} that a figure can show.")

    complete = {case for case in answered if file_counts[case] == len(models) * len(case.slots)}
    others = [case for case in answered if case not in complete]

    rule = f"The cases were drawn at random with seed {seed}, from each category in turn"
    if complete and others:
        rule += f". The {len(complete):,} of {len(answered):,} for which every model has its output came first."
    else:
        rule += f", among the {len(answered):,} with outputs."
    return _shuffled(complete, seed) + _shuffled(others, seed), f"{rule} No score or picture played a part."


def _shuffled(cases: Collection[Case], seed: int) -> list[Case]:
    """Shuffle the cases so that the top categories take turns. Only the seed and the names decide the order."""
    taken: Counter[str] = Counter()
    turns = {}
    for case in sorted(cases, key=lambda case: digest([seed, case.name])):
        category = case.parent or case.leaf
        turns[case] = (taken[category], digest([seed, category]))
        taken[category] += 1
    return sorted(cases, key=turns.__getitem__)


def figure_of(bundle: Bundle, benchmark: Benchmark, models: Sequence[Model], cases: Sequence[Case]) -> Figure:
    """The figure of these cases. It can be drawn while the bundle is open."""
    protocol = benchmark.protocol

    examples = []
    for case in cases:
        inputs = [partial(pictures_of, medium) for medium in (case.source, *case.media.pictures_of(REFERENCE))]
        instructions = instructions_of(protocol, case.instruction, case.turns, case.fields)

        rows = []
        for slot, instruction in zip(case.slots, instructions, strict=True):
            rows.append(Row(instruction, [_output(bundle, benchmark, model.report, case, slot) for model in models]))
        examples.append(Example(inputs, rows))
    return Figure(protocol, [model.title for model in models], examples)


def _output(bundle: Bundle, benchmark: Benchmark, model: ModelReport, case: Case, slot: str) -> Cell:
    place = (benchmark.all_cases.index(case), slot)
    if any((target.case, target.slot) == place for target in model.unreadable):
        return UNREADABLE

    for match in model.matched:
        if (match.target.case, match.target.slot) == place:
            medium = Medium.of_file("", benchmark.protocol.medium, bundle.members[match.member].open)
            return partial(_decoded, medium, match.path)
    return REFUSED if model.causes.get(place[0]) == "refused" else NO_OUTPUT


def _decoded(medium: Medium, path: str) -> Loaded:
    try:
        return pictures_of(medium)
    except UnreadableError as error:
        logger.warning("%s %s. Its place is left blank.", path, error)
        return UNREADABLE
