"""The result tables of the benchmarks' papers. They are the authors' own runs, and are never ranked with ours."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.importers import gedit, unicbench, unieditbench
from benchmarks.protocols import get_protocol
from benchmarks.protocols.base import Protocol


@dataclass(frozen=True)
class Table:
    judge: str
    language: str
    subset: str
    #: Each model with its overall score and its dimensions', as printed. Best first.
    rows: list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Paper:
    slug: str
    name: str
    protocol_key: str
    #: The data set's address, by which an imported benchmark is known to be this one.
    url: str
    arxiv: str
    source: str
    caution: str
    #: By language.
    files: dict[str, str]

    @property
    def protocol(self) -> Protocol:
        return get_protocol(self.protocol_key)

    def tables(self) -> list[Table]:
        groups = defaultdict(list)
        for language, name in self.files.items():
            for row in csv.DictReader(Path(__file__).with_name(name).read_text("utf-8").splitlines()):
                scores = [row[key] for key in ("overall", *self.protocol.keys)]
                groups[row["judge"], language, row.get("subset", "")].append((row["model"], scores))
        return [Table(*key, sorted(rows, key=lambda row: -float(row[1][0]))) for key, rows in groups.items()]


_UNIEDIT_CAUTION = "The paper's caption gives the scale as 1 to 5, and its prompt as 0 to 5."
PAPERS = (
    Paper(
        "unieditbench",
        "UniEditBench",
        "unieditbench-image",
        unieditbench.ABOUT["url"],
        "2604.15871",
        "Table 1, as pictured in wesar1/UniEditBench at b6da97e",
        _UNIEDIT_CAUTION,
        {"en": "unieditbench_image.csv"},
    ),
    Paper(
        "unieditbench-video",
        "UniEditBench video",
        "unieditbench-video",
        unieditbench.ABOUT["url"],
        "2604.15871",
        "the video table, as pictured in wesar1/UniEditBench at b6da97e",
        _UNIEDIT_CAUTION,
        {"en": "unieditbench_video.csv"},
    ),
    Paper(
        "unicbench",
        "UnicBench",
        "unicbench",
        unicbench.ABOUT["url"],
        "2512.02790",
        "Table 4, as pictured in WeChatCV/UnicBench at 24c13be",
        "The judge is the default of the authors' code; the table does not name it. Some rows fit only fewer than "
        "1,100 cases, so missing outputs seem to be left out.",
        {"en": "unicbench_en.csv", "cn": "unicbench_cn.csv"},
    ),
    Paper(
        "gedit",
        "GEdit-Bench",
        "gedit",
        gedit.ABOUT["url"],
        "2504.17761v5",
        "Tables 2 and 3, read from a third party's copy of the text",
        "The full set leaves out each model's refusals. GPT-4.1's figures for the intersection, and most of those for "
        "Chinese, could be checked against no second copy.",
        {"en": "gedit_en.csv", "cn": "gedit_cn.csv"},
    ),
)


def paper_of(url: str, protocol: str) -> Paper | None:
    return next((paper for paper in PAPERS if (paper.url, paper.protocol_key) == (url, protocol)), None)
