"""What a table needs of a result. `score --json` prints it, so a saved file gives the same table as its results."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import astuple, dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, Field, ValidationError, model_validator

from editrank.cases.tables.text_files import json_values, read_text
from editrank.errors import InputError
from editrank.hashing import digest
from editrank.judges.base import JudgeFacts, local_model
from editrank.judges.prompts.script import QWEN, known_scripts
from editrank.known.published import Paper, count_difference, paper_method_sentence, papers_by_protocol
from editrank.outputs.run_facts import RunFacts
from editrank.protocols.arithmetic import OVERALL, metrics
from editrank.protocols.definitions import scoring_digest
from editrank.results.result import Result
from editrank.results.scorecard import Scorecard
from editrank.text import name_key

logger = logging.getLogger(__name__)

FIRST_JUDGE_ONLY = (
    "The table has only the first judge's scores. "
    "For the second's, run `score` with that judge alone. Stored verdicts are reused."
)
_AUTHORS_PROMPTS = "the authors' prompts"

_Shape = TypeVar("_Shape", bound=BaseModel)
Number = Annotated[float, Field(ge=-1e9, le=1e9)]
#: A folder's name may hold bytes that are no text, and no file could be written with those.
Name = Annotated[Any, AfterValidator(lambda name: str(name).encode(errors="replace").decode())]


class Scoring(BaseModel):
    """One way of scoring: a judge, its method and some cases. Only scores that share it may stand in one column."""

    benchmark: str
    #: The benchmark's name for readers. It says whose wording the instructions have, where several circulate.
    title: str
    protocol: str
    #: Whether its cases come from the data set of the protocol's paper.
    is_known: bool
    language: str
    #: Such as "16 of 58 cases".
    size: str
    #: Whether no case was left out, other than for being hidden.
    is_whole: bool
    #: The key of its wording among the published rows. It is empty for the authors' own.
    wording: str
    #: A hash of the cases that were scored, and of how their scores add up.
    cases_digest: str
    #: The names of the categories that have no parent, and of those that have no children, by their keys.
    categories: dict[str, str]
    subcategories: dict[str, str]
    #: The label of each metric, by its key.
    metrics: dict[str, str]
    headline: str
    #: The lowest and the highest total.
    scale: tuple[int, int]

    fingerprint: str
    #: The judge's model, which for an endpoint is the one that was asked for.
    judge_model: str
    #: The model that a hosted judge answered as.
    served_by: str
    #: Whose prompts the judge got, in words. It is empty if it reads none.
    prompts: str
    #: Whether the judge was asked just as the authors' script asks, whatever its model.
    is_authors_method: bool
    #: The judge's name in the paper, if its model is the paper's too.
    published_as: str
    #: Why these are not the paper's cases, such as "on 55 cases, where the paper has 606". It is empty if they are.
    difference: str
    #: What else a reader must know, in whole sentences.
    caveats: list[str]

    @model_validator(mode="after")
    def _has_its_headline(self) -> "Scoring":
        if not {self.headline, OVERALL} <= self.metrics.keys():
            raise ValueError("the headline is none of the metrics")
        return self

    @property
    def key(self) -> tuple[str, str, str]:
        return self.cases_digest, self.fingerprint, self.served_by

    @property
    def paper(self) -> Paper | None:
        return papers_by_protocol().get(self.protocol) if self.is_known else None

    @property
    def short_title(self) -> str:
        return self.paper.name if self.paper else self.title

    @property
    def method_sentence(self) -> str:
        """Say which model judged, and how. A host often answers under a fuller name than it was asked for."""
        model = self.served_by if self.served_by.startswith(self.judge_model) else self.judge_model
        if self.published_as:
            sentence = paper_method_sentence(self.protocol, model, self.difference)
        else:
            sentence = f"Judged by {model} with {self.prompts}." if self.prompts else f"Judged by {model}."
        return sentence if self.served_by in ("", model) else f"{sentence} Its host answered as {self.served_by}."


class Total(BaseModel):
    """A model's totals over the cases of a subset and a category. An empty text means all."""

    subset: str
    category: str
    cases: int
    values: dict[str, Number]


class ModelScores(BaseModel):
    """One model's scores under one scoring."""

    name: Name
    #: How many cases have no usable output, over all of its runs, and how many the judge failed on.
    missing: int
    failed: int
    #: It is empty if the judge failed on any case.
    totals: list[Total]
    #: Half the width of the 95% interval of each total over all cases.
    margins: dict[str, Number]
    #: How many of the `missing` outputs its host refused to make.
    refused: int = 0
    run_facts: RunFacts = RunFacts()
    run_count: int = Field(default=1, ge=1, le=10**9)
    #: With several runs, the standard deviation of each of their totals.
    spreads: dict[str, Number] = {}

    @model_validator(mode="after")
    def _has_possible_facts(self) -> "ModelScores":
        if not all(0 <= value <= 1e18 for value in astuple(self.run_facts) if value is not None):
            raise ValueError("a time, a cost or a share is out of range")
        return self

    @model_validator(mode="after")
    def _has_a_name(self) -> "ModelScores":
        if not name_key(self.name):
            raise ValueError("a model has no name")
        return self

    def total(self, subset: str = "", category: str = "") -> Total | None:
        return next((total for total in self.totals if (total.subset, total.category) == (subset, category)), None)


class Scores(BaseModel):
    """Some models' scores under one scoring. The fields are keys of the JSON that `score` prints."""

    scoring: Scoring
    models: list[ModelScores]
    baseline: ModelScores | None = None


@dataclass(frozen=True)
class Given:
    """Scores that were given for a table."""

    scores: Scores
    #: Names them in a message, such as by their file.
    origin: str


def scoring_of(result: Result, difference: str = "", notes: Sequence[str] = ()) -> Scoring:
    """`difference` and `notes` are for what only a site or a command knows of the cases."""
    benchmark = result.benchmark
    judge = result.judge
    protocol = result.protocol

    paper = papers_by_protocol().get(protocol.key)
    if paper and paper.url != benchmark.url:
        paper = None

    # A paper's own judge needs no remark that nobody has measured it here.
    about_judge = f"{'' if judge.published_as else judge.trust} {result.training_warning}".strip()
    caveats = [f"About the judge: {about_judge}"] if about_judge else []
    leaves = {case.leaf for case in benchmark}

    return Scoring(
        benchmark=benchmark.name,
        title=benchmark.title,
        protocol=protocol.key,
        is_known=paper is not None,
        language=benchmark.language,
        size=benchmark.size_in_words,
        is_whole=benchmark.is_whole,
        wording=paper.wording_of(benchmark.published_as) if paper else "",
        cases_digest=digest([benchmark.find_digest(), benchmark.language, sorted(case.name for case in benchmark)]),
        categories={key: benchmark.category_name(key) for key in benchmark.top_categories},
        subcategories={key: benchmark.category_name(key) for key in benchmark.categories if key in leaves},
        metrics=metrics(protocol),
        headline=result.headline,
        scale=(protocol.total_scale.low, protocol.total_scale.high),
        fingerprint=judge.fingerprint,
        judge_model=judge.model or judge.published_as or local_model(judge.name, judge.description),
        served_by=result.served_by,
        prompts=_prompts_of(judge),
        is_authors_method=_is_authors_method(judge),
        published_as=judge.published_as,
        difference=difference or _difference_from(paper, result),
        caveats=[*caveats, *filter(None, [result.categories_warning, result.drift_warning, *notes])],
    )


def _difference_from(paper: Paper | None, result: Result) -> str:
    if paper is None:
        return "on other cases"
    if scoring_digest(result.protocol) != scoring_digest(paper.protocol):
        return "with other arithmetic"
    if other_count := count_difference(paper.protocol_key, len(result.benchmark)):
        return other_count
    return "" if result.benchmark.is_as_published else "on cases that differ from the published ones"


def _prompts_of(judge: JudgeFacts) -> str:
    description = judge.description
    prompt = description.get("prompt")
    if not isinstance(prompt, dict):
        return ""

    if "published_as" in description or "slots" in prompt:
        if _is_authors_method(judge):
            return _AUTHORS_PROMPTS
        return f"{_AUTHORS_PROMPTS}, but {'on stills of each clip' if _sees_stills(judge) else 'not their settings'}"
    if "sha256" in prompt or description.get("backend") == "reward":
        return "the prompts that it was trained with"
    if any(dimension.prompt for dimension in judge.protocol.asked):
        return "EditRank's prompts, as a site has reworded them"
    return "EditRank's prompts"


def _sees_stills(judge: JudgeFacts) -> bool:
    return bool(judge.model) and judge.description.get("video", "whole") != "whole"


def _is_authors_method(judge: JudgeFacts) -> bool:
    script = known_scripts().get(judge.protocol.key)
    if judge.published_as or script is None or "reasoning_effort" in judge.description or _sees_stills(judge):
        return bool(judge.published_as)

    # A script has a way of its own to ask Qwen, which is not how it asks any other model.
    ways = [way for variant, way in script.judges.items() if variant != QWEN or "qwen" in judge.model.lower()]
    return digest(judge.description.get("request")) in [digest(way.format.describe()) for way in ways]


def model_scores_of(result: Scorecard) -> ModelScores:
    totals = []
    if not result.failures:
        for subset, of_subset in {"": result.totals, **result.subsets}.items():
            for category, summary in {"": of_subset.overall, **of_subset.categories}.items():
                if summary:
                    totals.append(Total(subset=subset, category=category, cases=summary.count, values=summary.values))

    lacking = [case for run in result.runs for case in run.lacking]
    spreads = {key: result.spread(key) for key in result.values}
    return ModelScores(
        name=result.name,
        missing=len(lacking),
        failed=len(result.failures),
        totals=totals,
        margins={key: figure.margin for key, figure in result.figures.items() if figure.margin is not None},
        refused=sum(case.status_in_words == "refused" for case in lacking),
        run_facts=result.run_facts,
        run_count=len(result.runs),
        spreads={key: spread for key, spread in spreads.items() if spread is not None},
    )


def read_scores(path: Path) -> list[Given]:
    return [Given(scores, str(path)) for scores in read_printed(path, Scores)]


def read_printed(path: Path, shape: type[_Shape]) -> list[_Shape]:
    """Read the keys of `shape` from what `score --json` has printed. A file may hold several, one after the other."""
    printed = list(_printed_in(path, shape))
    if not printed:
        raise InputError(f"{path} is empty. Save what `editrank score --json` prints in it.")
    return printed


def _printed_in(path: Path, shape: type[_Shape]) -> Iterator[_Shape]:
    text = read_text(path)
    if text.strip() and not text.lstrip().startswith("{"):
        raise InputError(f"{path} is not what `editrank score --json` prints. Save its standard output, and no more.")

    for _, printed in json_values(str(path), text):
        if reason := _why_unusable(printed):
            raise InputError(f"{path} {reason}")
        if "second_opinion" in printed:
            logger.warning("%s holds a second opinion. %s", path, FIRST_JUDGE_ONLY)

        try:
            yield shape.model_validate(printed)
        except ValidationError as error:
            fault = error.errors()[0]
            place = ".".join(map(str, fault["loc"]))
            raise InputError(f"{path} is damaged at {place}: {fault['msg']}. Run `score --json` again.") from error


def _why_unusable(printed: object) -> str:
    if isinstance(printed, dict) and "differing" in printed:
        return "holds the repeat of an entry, and no scores for a table. Give `score --json` the entry's outputs."
    if not isinstance(printed, dict) or not ({"fingerprint", "error"} & printed.keys()):
        return "is not what `editrank score --json` prints."
    if "error" in printed:
        return f"holds no scores, since that run was refused: {printed['error']}"
    if "estimate" in printed:
        return "holds an estimate, and no scores. Run `score --json` without --estimate."
    if "best" in printed:
        return (
            "is from `score --best`, whose scores are partial. "
            "Run `score` without --best: the stored verdicts are used again."
        )
    if not printed.get("models"):
        return "is not what `editrank score --json` prints."
    if "scoring" not in printed:
        return (
            "is from an earlier release, which did not record the judge's model or which cases these are. "
            "Run `score --json` again. Stored verdicts are reused."
        )
    return ""
