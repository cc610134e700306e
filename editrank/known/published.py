"""The result tables of the benchmarks' papers. They are the authors' own runs, and are never ranked with ours."""

import csv
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from editrank.cases.languages import language_name
from editrank.known.gedit import importer as gedit
from editrank.known.ineditbench import importer as ineditbench
from editrank.known.unicbench import importer as unicbench
from editrank.known.unieditbench import importer as unieditbench
from editrank.protocols import get_protocol
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class Table:
    """A paper's results under one judge, in one language, on one subset of the cases."""

    judge: str
    language: str
    subset: str
    #: Each model's name with its scores as printed: the overall one, and then each dimension's. Best first.
    rows: list[tuple[str, list[str]]]

    @property
    def key(self) -> str:
        """The table's name in addresses and file names. No two tables of a paper share it."""
        words = re.findall(r"[a-z0-9]+", f"{self.language} {self.subset} {self.judge}".lower())
        return "-".join(words)

    @property
    def title(self) -> str:
        cases = language_name(self.language)
        if self.subset:
            cases += f", {self.subset} set"
        return f"{cases}, judged by {self.judge}"


@dataclass(frozen=True)
class Paper:
    """A benchmark's paper, and where its figures were copied from."""

    slug: str
    name: str
    protocol_key: str
    #: The data set's address, by which an imported benchmark is known to be this one.
    url: str
    arxiv: str
    source: str
    caution: str
    #: The CSV file beside this module, by language.
    files: dict[str, str]

    @property
    def protocol(self) -> Protocol:
        return get_protocol(self.protocol_key)

    @property
    def score_columns(self) -> dict[str, str]:
        """The label of each column of scores, by its key, in the order of a row's scores."""
        dimensions = {dimension.key: dimension.label for dimension in self.protocol.dimensions}
        return {"overall": "Overall", **dimensions}

    def tables(self) -> list[Table]:
        score_columns = list(self.score_columns)

        rows_by_table = defaultdict(list)
        for language, file_name in self.files.items():
            lines = (Path(__file__).parent / file_name.rpartition("_")[0] / file_name).read_text("utf-8").splitlines()
            for row in csv.DictReader(lines):
                scores = [row[column] for column in score_columns]
                rows_by_table[row["judge"], language, row.get("subset", "")].append((row["model"], scores))

        return [
            Table(judge, language, subset, sorted(rows, key=_overall_score, reverse=True))
            for (judge, language, subset), rows in rows_by_table.items()
        ]


def _overall_score(row: tuple[str, list[str]]) -> float:
    _, scores = row
    return float(scores[0])


_UNIEDIT_CAUTION = "The paper's caption gives the scale as 1 to 5, and its prompt as 0 to 5."
PAPERS = (
    Paper(
        slug="unieditbench",
        name="UniEditBench",
        protocol_key="unieditbench-image",
        url=unieditbench.ABOUT["url"],
        arxiv="2604.15871",
        source="Table 1, as pictured in wesar1/UniEditBench at b6da97e",
        caution=_UNIEDIT_CAUTION,
        files={"en": "unieditbench_image.csv"},
    ),
    Paper(
        slug="unieditbench-video",
        name="UniEditBench video",
        protocol_key="unieditbench-video",
        url=unieditbench.ABOUT["url"],
        arxiv="2604.15871",
        source="the video table, as pictured in wesar1/UniEditBench at b6da97e",
        caution=_UNIEDIT_CAUTION,
        files={"en": "unieditbench_video.csv"},
    ),
    Paper(
        slug="unicbench",
        name="UnicBench",
        protocol_key="unicbench",
        url=unicbench.ABOUT["url"],
        arxiv="2512.02790",
        source="Table 4, as pictured in WeChatCV/UnicBench at 24c13be",
        caution="The judge is the default of the authors' code; the table does not name it. Some rows fit only "
        "fewer than 1,100 cases, so missing outputs seem to be left out.",
        files={"en": "unicbench_en.csv", "cn": "unicbench_cn.csv"},
    ),
    Paper(
        slug="gedit",
        name="GEdit-Bench",
        protocol_key="gedit",
        url=gedit.ABOUT["url"],
        arxiv="2504.17761v5",
        source="Tables 2 and 3, read from a third party's copy of the text",
        caution="The full set leaves out each model's refusals. GPT-4.1's figures for the intersection, and most of "
        "those for Chinese, could be checked against no second copy.",
        files={"en": "gedit_en.csv", "cn": "gedit_cn.csv"},
    ),
)


def paper_of(url: str, protocol: str) -> Paper | None:
    """The paper of the benchmark that has this address and protocol key, if we have its figures."""
    for paper in PAPERS:
        if paper.url == url and paper.protocol_key == protocol:
            return paper
    return None


@dataclass(frozen=True)
class PublishedSet:
    """The cases that a paper's figures are of."""

    url: str
    #: In each of its languages.
    count: int


#: By the key of their protocol.
PUBLISHED_SETS = {
    "unieditbench-image": PublishedSet(unieditbench.ABOUT["url"], unieditbench.PICTURE_COUNT),
    "unieditbench-video": PublishedSet(unieditbench.ABOUT["url"], unieditbench.VIDEO_COUNT),
    "unicbench": PublishedSet(unicbench.ABOUT["url"], sum(unicbench.COUNTS.values())),
    "gedit": PublishedSet(gedit.ABOUT["url"], sum(gedit.COUNTS.values())),
    "ineditbench": PublishedSet(ineditbench.ABOUT["url"], sum(ineditbench.COUNTS.values())),
}


def count_difference(protocol_key: str, count: int) -> str:
    """Such as "on 55 cases, where the paper has 606". It is empty if the paper has as many."""
    published_set = PUBLISHED_SETS.get(protocol_key)
    if published_set is None:
        return "on other cases"
    if count == published_set.count:
        return ""
    return f"on {count:,} case{'' if count == 1 else 's'}, where the paper has {published_set.count:,}"


def paper_method_sentence(name_in_paper: str, difference: str) -> str:
    """Describe scores from a paper's own judge. They are "as in the paper" only if nothing else differs either."""
    if not difference:
        return f"Judged as in the benchmark's paper, by {name_in_paper} with the authors' prompts."
    return (
        f"Judged by {name_in_paper} with the authors' prompts, but {difference}. "
        "These scores cannot be compared with the paper's."
    )


def usual_headline(protocol_key: str, url: str) -> str:
    """The score that a benchmark is ranked by unless someone chooses: "overall" or "strict".

    UniEditBench's overall score is a mean in which following the instruction counts little, so not editing scores
    well. Its protocols therefore lead with the strict score, unless a paper has made the overall score the known one.
    """
    is_lenient = protocol_key in ("unieditbench-image", "unieditbench-video")
    has_paper = paper_of(url, protocol_key) is not None
    return "strict" if is_lenient and not has_paper else "overall"
