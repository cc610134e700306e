"""What the check of an upload found."""

from dataclasses import asdict, dataclass, field
from typing import Any

from leaderboard.intake.expected import Target


@dataclass(frozen=True)
class Match:
    target: Target
    #: The file's place among the bundle's members, since a zip may hold one path twice.
    member: int
    path: str
    sha256: str = ""
    #: What is odd about a file that is judged all the same. It continues a sentence that starts with the path.
    warning: str = ""
    size: int = 0
    pixels: str = ""
    #: It is its source, but for size and compression. None where that was not looked at.
    unchanged: bool | None = None
    #: Names another entry that has the same picture, as `warning` would.
    copied: str = ""
    #: In pixels. Both are 0 in a report that was stored without them.
    width: int = 0
    height: int = 0

    @property
    def flag(self) -> str:
        return ", and ".join(filter(None, (self.warning, self.copied)))


@dataclass(frozen=True)
class Problem:
    path: str
    #: Continues a sentence that starts with the path.
    reason: str
    #: The case that goes without an output because of it.
    target: Target | None = None


@dataclass
class ModelReport:
    """Every target is in exactly one of `matched`, `missing` and `unreadable`."""

    name: str
    matched: list[Match] = field(default_factory=list)
    missing: list[Target] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    #: A model has a report for each language that it answers. Empty means the upload's.
    language: str = ""

    @property
    def flagged(self) -> list[Match]:
        return [match for match in self.matched if match.flag]

    @property
    def unreadable(self) -> set[Target]:
        return {problem.target for problem in self.problems if problem.target}

    @property
    def lacking(self) -> int:
        return len(self.missing) + len(self.unreadable)

    @property
    def expected(self) -> int:
        return len(self.matched) + self.lacking


@dataclass
class Report:
    models: list[ModelReport] = field(default_factory=list)
    #: Pictures that belong to none of the models.
    problems: list[Problem] = field(default_factory=list)
    #: How many files are no pictures at all, such as logs and the clutter of file managers.
    ignored: int = 0
    #: How many files are for each language that was not asked for.
    other_languages: dict[str, int] = field(default_factory=dict)
    #: How many are for cases that have their output already.
    settled: int = 0
    #: Whole sentences about a likely mistake.
    hints: list[str] = field(default_factory=list)
    #: Whole sentences about what had to be assumed. Unlike hints, they leave `ok` true.
    notices: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        flawless = all(not model.missing and not model.problems for model in self.models)
        return bool(self.models) and flawless and not self.problems and not self.hints

    def all_problems(self) -> list[Problem]:
        return [*(problem for model in self.models for problem in model.problems), *self.problems]

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Report":
        def problems(rows: list[dict[str, Any]]) -> list[Problem]:
            return [Problem(row["path"], row["reason"], row["target"] and Target(**row["target"])) for row in rows]

        models = [
            ModelReport(
                name=model["name"],
                matched=[Match(**row | {"target": Target(**row["target"])}) for row in model["matched"]],
                missing=[Target(**row) for row in model["missing"]],
                problems=problems(model["problems"]),
                language=model.get("language", ""),
            )
            for model in data["models"]
        ]
        return cls(**data | {"models": models, "problems": problems(data["problems"])})
