"""What a benchmark expects in an upload, and the report of which outputs are matched, missing or unusable."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from editrank.cases.benchmark import Benchmark
from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.cases.layout import ANY_MODEL, output_path
from editrank.media.facts import Facts, Kind
from editrank.outputs.run_facts import Cause
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class Target:
    """One output file that the benchmark expects."""

    #: The caller's own key for the case.
    case: int
    id: str
    #: This is also the file's folder.
    category: str
    #: The ending that tells the files apart, in a case that takes several.
    slot: str = ""
    language: str = DEFAULT_LANGUAGE

    @property
    def stem(self) -> str:
        """The file's name without its extension."""
        return self.id + self.slot


@dataclass(frozen=True)
class Expected:
    """Everything that the check of an upload needs to know about the benchmark."""

    #: They may be in several languages. Files in any other language are counted and left alone.
    targets: Sequence[Target]
    #: The language of a file whose path names none.
    language: str = DEFAULT_LANGUAGE
    kind: Kind = Kind.IMAGE
    #: The names of groups and subcategories. Our layout has no folders for them, but a path may hold them anyway.
    levels: Sequence[str] = ()
    #: The benchmark's own scripts write all outputs into one folder, whatever their category.
    is_flat: bool = False
    #: The facts of each case's source, by `Target.case`.
    sources: Mapping[int, Facts] = field(default_factory=dict)
    #: Targets that have their output already, so that a file for one is left alone.
    settled: frozenset[Target] = frozenset()
    #: Returns the targets of other benchmarks and languages, by name. It is called only when few files match.
    neighbours: Callable[[], Mapping[str, Sequence[Target]]] = dict
    #: Returns the sketch (a small thumbnail) of a case's source. Without it, copies of the source are not flagged.
    source_sketch: Callable[[int], bytes] | None = None
    #: For an upload that adds to an entry: that model's name, and then the names of the folders that it came in.
    model_names: Sequence[str] = ()
    #: The names that the uploader has given for the models' folders, by which to recognise one that cannot be read.
    model_folders: Sequence[str] = ()

    @property
    def example(self) -> str:
        """The path of one expected file, for messages."""
        first = next(target for target in self.targets if target not in self.settled)
        return output_path(ANY_MODEL, first.category, f"{first.stem}.{self.kind.suffix}")


def expected_of(benchmark: Benchmark) -> Expected:
    """The files that answer a benchmark's cases. A target's `case` is the case's index in `all_cases`.

    Files for the cases outside a part are recognised, and left alone.
    """
    in_part = set(benchmark.cases)
    targets = []
    outside_part = []
    for index, case in enumerate(benchmark.all_cases):
        case_targets = [Target(index, case.id, case.category, slot, benchmark.language) for slot in case.slots]
        targets += case_targets
        if case not in in_part:
            outside_part += case_targets

    folders = {case.category for case in benchmark.all_cases}
    keys = {case.leaf for case in benchmark.all_cases} | {case.parent for case in benchmark.all_cases if case.parent}
    levels = [key.rpartition("/")[2] for key in sorted(keys - folders)]
    return Expected(
        targets,
        benchmark.language,
        benchmark.protocol.medium,
        levels,
        is_flat=has_flat_layout(benchmark.protocol),
        settled=frozenset(outside_part),
    )


def has_flat_layout(protocol: Protocol) -> bool:
    return bool(protocol.authors_layout) and "{folder}" not in protocol.authors_layout


def join_flags(*flags: str) -> str:
    """Join the flags that are not empty, so that they continue one sentence."""
    return ", and ".join(flag for flag in flags if flag)


@dataclass(frozen=True)
class Match:
    """A file that answers a target. The fields after `path` are filled in once the file is decoded."""

    target: Target
    #: The file's index among the bundle's members, since a zip may hold one path twice.
    member: int
    path: str
    sha256: str = ""
    #: What is odd about a file that is judged all the same. It continues a sentence that starts with the path.
    warning: str = ""
    size: int = 0
    #: A hash of the decoded pixels.
    pixels: str = ""
    #: Whether the output is its source, but for size and compression. None where that was not looked at.
    unchanged: bool | None = None
    #: Names another entry that has the same picture, as `warning` would.
    copied: str = ""
    #: In pixels. Both are 0 in a report that was stored without them.
    width: int = 0
    height: int = 0

    @property
    def flag(self) -> str:
        return join_flags(self.warning, self.copied)


@dataclass(frozen=True)
class Problem:
    """A file that cannot be used."""

    path: str
    #: Continues a sentence that starts with the path.
    reason: str
    #: The case that goes without an output because of it.
    target: Target | None = None


@dataclass
class ModelReport:
    """One model's outputs in one language. Every target is in exactly one of `matched`, `missing` and `unreadable`."""

    name: str
    matched: list[Match] = field(default_factory=list)
    missing: list[Target] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    #: A model has a report for each language that it answers. Empty means the upload's.
    language: str = ""
    #: The model's folder, if its name cannot be read. `name` is then a placeholder, such as "Unnamed model 1".
    unreadable_folder: str = ""
    #: The files are added to a baseline that is on the board.
    completes: bool = False
    #: For a further run of a model, the model's name. `name` is then that of the run.
    run_of: str = ""
    seed: int | None = None
    #: False if the model takes no seed, so that its runs are plain repeats.
    seeded: bool = True
    #: Why outputs are missing, by `Target.case`, where a run has recorded that.
    causes: dict[int, Cause] = field(default_factory=dict)
    #: For a run without any output, the path of the record by which it was found.
    record_path: str = ""

    @property
    def model_name(self) -> str:
        """The name that all of a model's runs share."""
        return self.run_of or self.name

    def missing_for(self, cause: Cause) -> list[Target]:
        """The missing outputs that have this cause. An empty one gives those of which nothing is recorded."""
        return [target for target in self.missing if self.causes.get(target.case, "") == cause]

    @property
    def needs_name(self) -> bool:
        return bool(self.unreadable_folder)

    @property
    def folder(self) -> str:
        """The name of the model's folder. It is empty if that cannot be read."""
        return "" if self.needs_name else self.name

    @property
    def flagged(self) -> list[Match]:
        return [match for match in self.matched if match.flag]

    @property
    def unreadable(self) -> set[Target]:
        return {problem.target for problem in self.problems if problem.target}

    @property
    def lacking(self) -> int:
        """The number of targets without a usable output."""
        return len(self.missing) + len(self.unreadable)

    @property
    def expected(self) -> int:
        return len(self.matched) + self.lacking


@dataclass
class Report:
    """The result of checking one upload. A site stores it as JSON, so a new field needs a default."""

    models: list[ModelReport] = field(default_factory=list)
    #: Pictures that belong to none of the models.
    problems: list[Problem] = field(default_factory=list)
    #: How many files are no pictures at all, such as logs and the clutter of file managers.
    ignored: int = 0
    #: How many files are for each language that was not asked for.
    other_languages: dict[str, int] = field(default_factory=dict)
    #: How many files are for cases that have their output already.
    settled: int = 0
    #: Whole sentences about a likely mistake.
    hints: list[str] = field(default_factory=list)
    #: Whole sentences about what had to be assumed. Unlike hints, they leave `ok` true.
    notices: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        """Whether every model is complete, with no problem and no hint."""
        flawless = all(not model.missing and not model.problems for model in self.models)
        return bool(self.models) and flawless and not self.problems and not self.hints

    def runs_by_model(self) -> list[list[ModelReport]]:
        """The runs of each model in each language, its first run first. Most models have only one."""
        groups: dict[tuple[str, str], list[ModelReport]] = {}
        for model in self.models:
            groups.setdefault((model.model_name, model.language), []).append(model)
        return [sorted(runs, key=lambda run: (bool(run.run_of), run.seed or 0)) for runs in groups.values()]

    def all_problems(self) -> list[Problem]:
        """List the problems of every model, and then those that belong to none."""
        problems: list[Problem] = []
        for model in self.models:
            problems += model.problems
        return problems + self.problems


def in_archive_order(models: Sequence[ModelReport]) -> list[Match]:
    """The matched files of these models, in the order in which an archive is the quickest to read."""
    matches = chain.from_iterable(model.matched for model in models)
    return sorted(matches, key=lambda match: match.member)


def summary(report: Report) -> dict[str, Any]:
    """Turn a report into the JSON that `validate --json` and the API return."""
    return {
        "ok": report.ok,
        "models": [_model_summary(model) for model in report.models],
        "problems": _problems(report.problems),
        "hints": report.hints,
        "notices": report.notices,
        "ignored": report.ignored,
        "other_languages": report.other_languages,
    }


def _model_summary(model: ModelReport) -> dict[str, Any]:
    return {
        "name": model.name,
        "needs_name": model.needs_name,
        "language": model.language,
        "matched": len(model.matched),
        "expected": model.expected,
        "missing": _ids(model, model.missing),
        "problems": _problems(model.problems),
        "warnings": [{"path": match.path, "reason": match.flag} for match in model.flagged],
        "refused": _ids(model, model.missing_for("refused")),
        "errors": _ids(model, model.missing_for("error")),
        "run_of": model.run_of or None,
        "seed": model.seed,
    }


def _ids(model: ModelReport, chosen: Sequence[Target]) -> list[str]:
    """List the ids of some of a model's outputs. An id that several categories use comes with its category."""
    targets = [*model.missing, *model.unreadable, *(match.target for match in model.matched)]
    uses = Counter(target.stem for target in targets)
    return [target.stem if uses[target.stem] == 1 else f"{target.category}/{target.stem}" for target in chosen]


def _problems(problems: list[Problem]) -> list[dict[str, str]]:
    return [{"path": problem.path, "reason": problem.reason} for problem in problems]
