"""How a model did on one case, in the library and on the site."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal

from typing_extensions import TypeVar

from editrank.cases.benchmark import Case
from editrank.media.inputs import Media
from editrank.outputs.run_facts import Cause
from editrank.protocols.arithmetic import OVERALL, STRICT, mean_by_key, metric_values
from editrank.protocols.base import Protocol

#: - "ok": the judge has answered every question.
#: - "missing", "unreadable": there is no output, or none that can be used. Either way the case gets the lowest score.
#: - "pending", "failed": the judge has yet to answer, or has given up. Either way the case has no score.
#: - "owed": the case is newer than the outputs. This happens only on a site.
Status = Literal["ok", "missing", "unreadable", "pending", "failed", "owed"]

#: A site's pages put their rows in place of the library's cases and pictures.
CaseT = TypeVar("CaseT", default=Case)
OutputT = TypeVar("OutputT", default=Media)


@dataclass(frozen=True)
class CaseResult(Generic[CaseT, OutputT]):
    """How a model did on one case."""

    protocol: Protocol = field(repr=False)
    case: CaseT
    status: Status
    #: By dimension. They are the lowest for a missing or unreadable output, and empty until the judge has answered.
    scores: dict[str, float]
    outputs: Sequence[OutputT] = field(default=(), repr=False)
    #: Why the case has no usable output, or why the judge failed.
    note: str = ""
    #: The output's file. Of two, it is the first.
    path: str = ""
    #: The judge's reasons by the key of a dimension, or by "" for a text about no single one. It may give none.
    reasons: dict[str, str] = field(default_factory=dict, repr=False)
    #: Why a "missing" case has no output, where that was recorded.
    cause: Cause = ""
    #: How long the model took, what that cost in US dollars, and what its host counted, over all of the case's turns.
    seconds: float | None = None
    cost: float | None = None
    usage: dict[str, Any] = field(default_factory=dict, repr=False)
    #: For a model with several runs, the case in each. `scores` and `values` are then their means.
    joined: Sequence["CaseResult[CaseT, OutputT]"] = field(default=(), repr=False)

    @staticmethod
    def of(
        protocol: Protocol, case: Case, status: Status, scores: dict[str, float] | None = None, **details: Any
    ) -> "CaseResult":
        """Make the result of a case. `scores` are the judge's, and are needed only for the status "ok"."""
        if status in ("missing", "unreadable"):
            scores = protocol.floor(protocol.keys_for(case.fields, case.details))
        return CaseResult(protocol, case, status, scores or {}, **details)

    @property
    def runs(self) -> Sequence["CaseResult[CaseT, OutputT]"]:
        """This case in each of the model's runs."""
        return self.joined or [self]

    @property
    def status_in_words(self) -> str:
        """The status for people, to whom a refusal or an error is not a missing file."""
        return self.cause if self.status == "missing" and self.cause else self.status

    @property
    def lacks_output(self) -> bool:
        return self.status in ("missing", "unreadable")

    @property
    def overall(self) -> float | None:
        return self.values.get(OVERALL)

    @property
    def strict(self) -> float | None:
        return self.values.get(STRICT)

    @cached_property
    def values(self) -> dict[str, float]:
        """Every metric by its key, with NaN for one that does not apply. It is empty until the judge has answered."""
        return mean_by_key(metric_values(self.protocol, [run.scores for run in self.runs]))
