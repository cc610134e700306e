"""ImagenHub's text-guided editing: cases from the hub, ratings from VIEScore's repository, outputs from its museum."""

import csv
import io
from pathlib import Path

from tqdm import tqdm

from benchmarks.errors import RefusalError
from benchmarks.hub import download_dataset, download_file
from benchmarks.importers.columnar import data_files, read_columnar
from benchmarks.importers.tables import read_text
from judging.agreement.readers import hub, values
from judging.agreement.sets import Item, RatedSet, file_medium, with_overall

RATINGS_URL = (
    "https://raw.githubusercontent.com/TIGER-AI-Lab/VIEScore/2cbea4e8ce5721425a8772590ecdbe7d2edd1721/"
    "paper_implementation/"
    "_human_annotations/ImagenHub_human_eval_results/ImagenHub_Text-Guided_IE"
)
MUSEUM_URL = "https://chromaica.github.io/Museum/ImagenHub_Text-Guided_IE"
#: Rated, but in none of the published figures.
UNUSED_MODEL = "Imagic"


def rater_files(folder: Path) -> list[Path]:
    return sorted(folder.rglob("Text-Guided_IE_rater*.tsv"))


def download(folder: Path) -> Path:
    download_dataset("ImagenHub/Text_Guided_Image_Editing", folder, ["*filtered*"])
    for name in (f"Text-Guided_IE_rater{number}.tsv" for number in (1, 2, 3)):
        download_file(f"{RATINGS_URL}/{name}", folder / name)
    for case, model in tqdm(_ratings(folder).ratings, "Downloading outputs", disable=None, leave=False):
        download_file(f"{MUSEUM_URL}/{model}/sample_{case}.jpg", folder / model / f"sample_{case}.jpg")
    return folder


def read(folder: Path, scratch: Path) -> RatedSet:
    rated = _ratings(folder)
    files = {(path.parent.name, path.name): path for path in folder.rglob("sample_*.jpg")}
    models = sorted({model for _, model in rated.ratings})
    for where, row in read_columnar(hub.evaluation_split(data_files(folder), "filtered")):
        case = f"{values.text(where, row, 'img_id')}_{values.text(where, row, 'turn_index')}"
        source = hub.embedded_picture(where, row, "source_img", scratch)
        context = {f"{side}_prompt": row.get(f"{side}_global_caption") for side in ("source", "target")}
        for model in models:
            if (case, model) in rated.ratings and (path := files.get((model, f"sample_{case}.jpg"))):
                rated.items[case, model] = Item(
                    values.text(where, row, "instruction"), source, file_medium(path), context
                )
    return rated


def _ratings(folder: Path) -> RatedSet:
    rated = RatedSet("ImagenHub")
    for table in rater_files(folder):
        for line, row in enumerate(csv.DictReader(io.StringIO(read_text(table)), delimiter="\t"), 2):
            where = f"{table.name}, line {line}"
            case = values.text(where, row, "uid").removeprefix("sample_").removesuffix(".jpg")
            rated.pictures[case] = case.partition("_")[0]
            for model in row.keys() - {"uid", UNUSED_MODEL, "", None}:
                if len(cell := values.numbers(where, row[model])) != 2:
                    raise RefusalError(f"{where}: {model} needs two numbers, [SC, PQ].")
                rated.ratings.setdefault((case, model), {})[table.stem] = with_overall({"sc": cell[0], "pq": cell[1]})
    return rated
