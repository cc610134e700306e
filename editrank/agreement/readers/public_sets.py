"""Downloading and reading the public rated sets: GenAI-Bench, EditReward-Bench and ImagenHub."""

import hashlib
import logging
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from editrank.agreement.readers import tables
from editrank.agreement.readers.tables import add_item, preferred
from editrank.agreement.report import UNNAMED
from editrank.agreement.sets import Item, Key, Ranking, RatedSet, file_medium, with_overall
from editrank.cases.tables.columnar import columns_of, data_files, read_columnar
from editrank.cases.tables.decoding import log_notice
from editrank.cases.tables.limits import ON_A_SITE
from editrank.cases.tables.reader import TableReader, raising_faults
from editrank.cases.tables.text_files import header_as_written
from editrank.errors import RefusalError
from editrank.hub import download_dataset, download_file
from editrank.media.facts import Kind
from editrank.media.inputs import Medium
from editrank.protocols.base import Protocol
from editrank.protocols.fields import column_name

logger = logging.getLogger(__name__)

_GENAI_COLUMNS = {"instruct_prompt", "source_image", "left_output_image", "right_output_image", "vote_type"}
_GENAI_VOTES = {"leftvote": 1, "rightvote": -1, "tievote": 0, "bothbad_vote": 0}
_EDITREWARD_COLUMNS = {
    "id",
    "dataset",
    "instruction",
    "source_image",
    "candidate_1",
    "candidate_2",
    "ranking",
    "comparison_type",
}
RATINGS_URL = (
    "https://raw.githubusercontent.com/TIGER-AI-Lab/VIEScore/2cbea4e8ce5721425a8772590ecdbe7d2edd1721/"
    "paper_implementation/"
    "_human_annotations/ImagenHub_human_eval_results/ImagenHub_Text-Guided_IE"
)
MUSEUM_URL = "https://chromaica.github.io/Museum/ImagenHub_Text-Guided_IE"
#: This model was rated, but it is in none of the published figures.
_UNUSED_MODEL = "Imagic"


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
    if files := [file for file, columns in columns_by_file.items() if columns >= _GENAI_COLUMNS]:
        return _read_genai(_evaluation_split(files, "test_v1"), scratch)
    if files := [file for file, columns in columns_by_file.items() if columns >= _EDITREWARD_COLUMNS]:
        return _read_editreward(_evaluation_split(files, "train"), scratch)
    return None


def _evaluation_split(files: Sequence[Path], split: str) -> list[Path]:
    """The files of the split that the published figures are for.

    Without it, a set of only one split is read as it is, with a warning. Several other splits are never mixed.
    """
    wanted = [file for file in files if split in (file.name.split("-")[0], file.parent.name)]
    if wanted:
        return wanted

    others = sorted({_split_of(file) for file in files} - {""})
    if len(others) > 1:
        raise RefusalError(
            f"The split {split} was expected, and {' and '.join(others)} were found. "
            "To measure on one of those, name its file or folder."
        )
    if others:
        logger.warning(
            "The split %s was expected, and only %s was found. Published figures do not apply.", split, *others
        )
    return list(files)


def _split_of(file: Path) -> str:
    """The split that a file's path names, or an empty string.

    The hub names a split's files like `test-00000-of-00002`, and `datasets` saves `test/data-00000-of-00002`.
    """
    shard = re.match(r"(\w+)-\d+-of-\d+", file.name)
    if shard is None:
        return ""
    return file.parent.name if shard[1] == "data" else shard[1]


def _embedded_picture(where: str, row: dict[str, Any], column: str, scratch: Path) -> Medium:
    """The picture in a row's cell. It is written to `scratch`, so that a set's pictures are never all in memory."""
    cell = row.get(column)
    data = cell.get("bytes") if isinstance(cell, dict) else cell
    if not isinstance(data, bytes):
        raise RefusalError(f"{where}: '{column}' holds no picture.")

    path = scratch / f"{column}-{hashlib.sha256(data).hexdigest()}"
    path.write_bytes(data)
    return file_medium(path)


def _read_genai(files: Sequence[Path], scratch: Path) -> RatedSet:
    """Each row is a pair of edited images, with one person's vote."""
    rated = RatedSet("GenAI-Bench")
    for number, (where, row) in enumerate(read_columnar(files)):
        vote = row["vote_type"]
        if vote not in _GENAI_VOTES:
            raise RefusalError(f"{where}: the vote '{vote}' is none of {', '.join(_GENAI_VOTES)}.")

        source = _embedded_picture(where, row, "source_image", scratch)
        captions = {name: row[name] for name in ("source_prompt", "target_prompt") if row.get(name)}

        keys = {}
        for side in ("left", "right"):
            output = _embedded_picture(where, row, f"{side}_output_image", scratch)
            item = Item(tables.text(where, row, "instruct_prompt"), source, output, captions)
            keys[side] = add_item(rated, where, (str(number), _model_name(row, side)), item)

        rated.rankings.append(preferred(keys["left"], keys["right"], _GENAI_VOTES[vote]))
    return rated


def _model_name(row: dict[str, Any], side: str) -> str:
    """Where both sides are of one model, neither is named, since the two outputs need different keys."""
    model = row.get(f"{side}_model")
    if not model or row.get("left_model") == row.get("right_model"):
        return UNNAMED + side
    return str(model)


def _read_editreward(files: Sequence[Path], scratch: Path) -> RatedSet:
    """The set ranks groups of two to four outputs, and stores a row for each pair."""
    rated = RatedSet("EditReward-Bench")
    pairs_by_case: dict[str, list[Ranking]] = defaultdict(list)
    # Within a group, the data names each output by a letter.
    key_by_letter: dict[tuple[str, str], Key] = {}

    for where, row in read_columnar(files):
        case_id = _case_id(where, row)
        letters = re.findall(r"[A-D]", str(row["comparison_type"])) or ["A", "B"]
        preference = _preference(where, str(row["ranking"]), letters)
        source = _embedded_picture(where, row, "source_image", scratch)
        rated.pictures[case_id] = source.sha256

        for number, letter in enumerate(letters, 1):
            if (case_id, letter) in key_by_letter:
                continue
            model = row.get(f"model_{number}")
            if not model or (case_id, model) in rated.items:
                model = UNNAMED + letter

            output = _embedded_picture(where, row, f"candidate_{number}", scratch)
            rated.items[case_id, model] = Item(tables.text(where, row, "instruction"), source, output)
            key_by_letter[case_id, letter] = (case_id, model)

        first = key_by_letter[case_id, letters[0]]
        second = key_by_letter[case_id, letters[1]]
        pairs_by_case[case_id].append(preferred(first, second, preference))

    for pairs in pairs_by_case.values():
        rated.rankings += _joined(pairs)
    return rated


def _case_id(where: str, row: dict[str, Any]) -> str:
    """The authors group the rows of a three or a four by the start of their id. A pair stands alone."""
    row_id = tables.text(where, row, "id")
    if row["dataset"] == "2pair":
        group = row_id
    elif "_" in row_id:
        group = row_id.split("_")[0]
    else:
        group = row_id[:10]
    return f"{row['dataset']}/{group}"


def _preference(where: str, ranking: str, letters: Sequence[str]) -> int:
    """Read a ranking such as "B>A" as 1 if the first of `letters` is better, -1 if it is worse, and 0 for a tie."""
    match = re.fullmatch(r"(?P<left>[A-D])(?P<sign>[<=>])(?P<right>[A-D])(=\w+)?", ranking.replace(" ", ""))
    if not match or sorted([match["left"], match["right"]]) != sorted(letters):
        raise RefusalError(f"{where}: '{ranking}' is no ranking of {' and '.join(letters)}.")

    for_left = {">": 1, "<": -1, "=": 0}[match["sign"]]
    return for_left if match["left"] == letters[0] else -for_left


def _joined(pairs: list[Ranking]) -> list[Ranking]:
    """Join a group's pairs into one ranking. Pairs that make none, through a tie, a gap or a cycle, stay pairs."""
    members = {key for pair in pairs for key in pair.best_first}
    wins = Counter(pair.best_first[0] for pair in pairs if not pair.tied)

    # In a whole order, the worst output wins no pair, the next one wins one, and so on.
    is_whole_order = sorted(wins[key] for key in members) == list(range(len(members)))
    if not is_whole_order:
        return pairs

    best_first = sorted(members, key=lambda key: -wins[key])
    return [Ranking(tuple(best_first))]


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


def read_imagenhub(folder: Path, scratch: Path, encoding: str | None) -> RatedSet:
    rated = _read_ratings(folder, encoding)
    output_files = {(path.parent.name, path.name): path for path in folder.rglob("sample_*.jpg")}
    models = sorted({model for _, model in rated.ratings})

    case_files = _evaluation_split(data_files(folder), "filtered")
    for where, row in read_columnar(case_files):
        case_id = f"{tables.text(where, row, 'img_id')}_{tables.text(where, row, 'turn_index')}"
        source = _embedded_picture(where, row, "source_img", scratch)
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
    reader = TableReader(folder, encoding, log_notice, ON_A_SITE)
    for table in rater_files(folder):
        header = header_as_written(table, ["uid"], encoding)
        models = [name for name in header if column_name(name) != "uid" and name != _UNUSED_MODEL]

        for where, row in raising_faults(reader.rows(table, ["uid"])):
            case_id = tables.text(where, row, "uid").removeprefix("sample_").removesuffix(".jpg")
            rated.pictures[case_id] = case_id.partition("_")[0]  # the rest of the id is the turn

            for model in models:
                cell = tables.numbers(where, row.get(column_name(model), ""))
                if len(cell) != 2:
                    raise RefusalError(f"{where}: {model} needs two numbers, [SC, PQ].")
                by_rater = rated.ratings.setdefault((case_id, model), {})
                by_rater[table.stem] = with_overall({"sc": cell[0], "pq": cell[1]})
    return rated


#: The public sets that can be named, each with the function that downloads it. All of them hold pictures.
KNOWN_SETS: dict[str, Callable[[Path], Path]] = {
    "imagenhub": _download_imagenhub,
    "genai-bench": lambda folder: download_dataset("TIGER-Lab/GenAI-Bench", folder, ["image_edition/*"]),
    "editreward-bench": lambda folder: download_dataset("TIGER-Lab/EditReward-Bench", folder, ["*.parquet"]),
}
