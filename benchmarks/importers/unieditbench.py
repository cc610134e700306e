"""UniEditBench: one download that becomes two benchmarks, one of pictures and one of videos."""

from benchmarks.importers import records
from benchmarks.importers.records import CaseRecord, Dataset
from benchmarks.importers.snapshot import FILE_NAME, Entry, Importer, Snapshot, distinct

ABOUT = {
    "licence": "Not stated. The sources come from other benchmarks and from the web.",
    "credit": "Lifan Jiang, Tianrun Wu, Yuhang Pei, Chenyang Wang, Boxi Wu and Deng Cai, at Zhejiang University",
    "citation": """@misc{jiang2026unieditbench,
  title = {UniEditBench: A Unified and Cost-Effective Benchmark for Image and Video Editing via Distilled MLLMs},
  author = {Lifan Jiang and Tianrun Wu and Yuhang Pei and Chenyang Wang and Boxi Wu and Deng Cai},
  year = {2026}, eprint = {2604.15871}, archivePrefix = {arXiv}
}""",
    "url": "https://huggingface.co/datasets/wesar1/UniEditBench",
    "download": "none",
}
_DESCRIPTION = "Edits of {} in {} operations. Each case has an instruction, and captions from before and after."


def _read(snapshot: Snapshot) -> list[Dataset]:
    pictures: list[CaseRecord] = []
    videos: list[CaseRecord] = []
    for entry in snapshot.entries():
        column = "path" if entry.row.get("path") else FILE_NAME
        path = records.text(entry.where, entry.row, column, required=False).lower()
        moves = path.endswith((".mp4", ".webm", ".mov", ".gif")) if path else "video" in entry.embedded
        (videos if moves else pictures).append(_case(snapshot, entry, "video" if moves else "image"))
    still = {"name": "UniEditBench", "description": _DESCRIPTION.format("pictures", "nine")}
    moving = {"name": "UniEditBench video", "description": _DESCRIPTION.format("short videos", "eight")}
    datasets = [
        Dataset("unieditbench", distinct(pictures), "unieditbench-image", ABOUT | still, {"en": {"": 633}}),
        Dataset("unieditbench-video", distinct(videos), "unieditbench-video", ABOUT | moving, {"en": {"": 77}}),
    ]
    return [dataset for dataset in datasets if dataset.records]


def _case(snapshot: Snapshot, entry: Entry, column: str) -> CaseRecord:
    where, row = entry.where, entry.row
    open_source, origin = snapshot.source(entry, *([column] if column in entry.embedded else []), "path")
    return CaseRecord(
        id=records.name(where, row, "id"),
        category=records.name(where, row, "edit_type"),
        instruction=records.text(where, row, "edited_prompt"),  # the instruction, despite its name
        open_source=open_source,
        origin=origin,
        extras={key: row.get(key) for key in ("source_prompt", "target_prompt")},
    )


IMPORTER = Importer("wesar1/UniEditBench", ("id", "edited_prompt", "edit_type"), _read)
