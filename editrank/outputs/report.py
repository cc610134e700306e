"""The report of an upload's check: for each model, which outputs are matched, missing or unusable."""

from dataclasses import asdict, dataclass, field
from typing import Any

from editrank.outputs.expected import Target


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
    """The result of checking one upload."""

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

    def all_problems(self) -> list[Problem]:
        """List the problems of every model, and then those that belong to none."""
        problems: list[Problem] = []
        for model in self.models:
            problems += model.problems
        return problems + self.problems

    def to_json(self) -> dict[str, Any]:
        """Return the form in which the report is stored. `summary` makes the shorter form that users get."""
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Report":
        """Load a stored report. Keys that an older one lacks get their defaults."""
        fields = dict(data)
        fields["models"] = [_model_from_json(model) for model in data["models"]]
        fields["problems"] = [_problem_from_json(problem) for problem in data["problems"]]
        return cls(**fields)


def _model_from_json(data: dict[str, Any]) -> ModelReport:
    return ModelReport(
        name=data["name"],
        matched=[_match_from_json(match) for match in data["matched"]],
        missing=[Target(**target) for target in data["missing"]],
        problems=[_problem_from_json(problem) for problem in data["problems"]],
        language=data.get("language", ""),
        unreadable_folder=data.get("unreadable_folder", ""),
        completes=data.get("completes", False),
    )


def _match_from_json(data: dict[str, Any]) -> Match:
    fields = dict(data)
    fields["target"] = Target(**data["target"])
    return Match(**fields)


def _problem_from_json(data: dict[str, Any]) -> Problem:
    target = Target(**data["target"]) if data["target"] else None
    return Problem(data["path"], data["reason"], target)
