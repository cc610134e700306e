"""Reading ImagenHub's text-guided editing set."""

import csv
import io
from pathlib import Path

from tqdm import tqdm

from editrank.agreement.readers import editreward, genai, hub, tables
from editrank.agreement.sets import Item, RatedSet, file_medium, with_overall
from editrank.cases.tables.columnar import columns_of, data_files, read_columnar
from editrank.cases.tables.limits import ON_A_SITE, Tally
from editrank.cases.tables.text_files import read_text
from editrank.errors import RefusalError
from editrank.hub import download_dataset, download_file
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol

RATINGS_URL = (
    "https://raw.githubusercontent.com/TIGER-AI-Lab/VIEScore/2cbea4e8ce5721425a8772590ecdbe7d2edd1721/"
    "paper_implementation/"
    "_human_annotations/ImagenHub_human_eval_results/ImagenHub_Text-Guided_IE"
)
MUSEUM_URL = "https://chromaica.github.io/Museum/ImagenHub_Text-Guided_IE"
#: This model was rated, but it is in none of the published figures.
_UNUSED_MODEL = "Imagic"


def rater_files(folder: Path) -> list[Path]:
    return sorted(folder.rglob("Text-Guided_IE_rater*.tsv"))


def _download_imagenhub(folder: Path) -> Path:
    """The cases come from the hub, the ratings from VIEScore's repository, and the outputs from the set's museum."""
    download_dataset("ImagenHub/Text_Guided_Image_Editing", folder, ["*filtered*"])

    for rater in (1, 2, 3):
        name = f"Text-Guided_IE_rater{rater}.tsv"
        download_file(f"{RATINGS_URL}/{name}", folder / name)

    rated_outputs = _read_ratings(folder).ratings
    for case_id, model in tqdm(rated_outputs, "Downloading outputs", disable=None, leave=False):
        name = f"sample_{case_id}.jpg"
        download_file(f"{MUSEUM_URL}/{model}/{name}", folder / model / name)
    return folder


def read_imagenhub(folder: Path, scratch: Path, encoding: str | None = None) -> RatedSet:
    rated = _read_ratings(folder, encoding)
    output_files = {(path.parent.name, path.name): path for path in folder.rglob("sample_*.jpg")}
    models = sorted({model for _, model in rated.ratings})

    case_files = hub._evaluation_split(data_files(folder), "filtered")
    for where, row in read_columnar(case_files):
        case_id = f"{tables.text(where, row, 'img_id')}_{tables.text(where, row, 'turn_index')}"
        source = hub._embedded_picture(where, row, "source_img", scratch)
        captions = {
            "source_prompt": row.get("source_global_caption"),
            "target_prompt": row.get("target_global_caption"),
        }

        for model in models:
            path = output_files.get((model, f"sample_{case_id}.jpg"))
            if path and (case_id, model) in rated.ratings:
                instruction = tables.text(where, row, "instruction")
                rated.items[case_id, model] = Item(instruction, source, file_medium(path), captions)
    return rated


def _read_ratings(folder: Path, encoding: str | None = None) -> RatedSet:
    """Each rater has a table, with a row for each case and a column for each model. A cell holds [SC, PQ]."""
    rated = RatedSet("ImagenHub")
    tally = Tally(ON_A_SITE)
    for table in rater_files(folder):
        rows = csv.DictReader(io.StringIO(read_text(table, encoding)), delimiter="\t")
        for line, row in enumerate(rows, 2):
            where = f"{table.name}, line {line}"
            tally.add(table.name, (where, {str(column): cell for column, cell in row.items()}))
            case_id = tables.text(where, row, "uid").removeprefix("sample_").removesuffix(".jpg")
            rated.pictures[case_id] = case_id.partition("_")[0]  # the rest of the id is the turn

            for model in row.keys() - {"uid", _UNUSED_MODEL, "", None}:
                cell = tables.numbers(where, row[model])
                if len(cell) != 2:
                    raise RefusalError(f"{where}: {model} needs two numbers, [SC, PQ].")
                by_rater = rated.ratings.setdefault((case_id, model), {})
                by_rater[table.stem] = with_overall({"sc": cell[0], "pq": cell[1]})
    return rated


#: The public sets that can be named, each with the function that downloads it. All of them hold pictures.
KNOWN_SETS = {
    "imagenhub": _download_imagenhub,
    "genai-bench": genai._download_genai,
    "editreward-bench": editreward._download_editreward,
}


def download_set(name: str, downloads: Path, protocol: Protocol | None) -> Path:
    key = name.lower()
    if key not in KNOWN_SETS:
        raise RefusalError(f"{name} is no file or folder, and none of the known sets: {', '.join(KNOWN_SETS)}.")
    if protocol and protocol.medium != Kind.IMAGE:
        raise RefusalError(f"{name} holds pictures, and the protocol {protocol.key} judges videos.")
    return KNOWN_SETS[key](downloads / key)


def read_shards(path: Path, scratch: Path) -> RatedSet | None:
    """Read GenAI-Bench or EditReward-Bench, whichever the Parquet or Arrow files at `path` hold."""
    columns_by_file = {file: columns_of(file).keys() for file in data_files(path)}
    if files := [file for file, columns in columns_by_file.items() if columns >= genai._GENAI_COLUMNS]:
        return genai._read_genai(hub._evaluation_split(files, "test_v1"), scratch)
    if files := [file for file, columns in columns_by_file.items() if columns >= editreward._EDITREWARD_COLUMNS]:
        return editreward._read_editreward(hub._evaluation_split(files, "train"), scratch)
    return None
