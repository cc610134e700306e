"""A long table of ratings, and the benchmark folder around it if there is one."""

from collections.abc import Iterator
from pathlib import Path

from benchmarks.errors import RefusalError
from benchmarks.importers.folder import TABLES, read_folder
from benchmarks.importers.tables import read_rows
from judging.agreement.readers import values
from judging.agreement.sets import Item, Key, RatedSet, file_medium, with_overall

#: Looked for in this order.
RATINGS = ("ratings.csv", "model-labelled.csv")
COLUMNS = ("case_id", "model", "dimension", "value")
_PICTURES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")


def find_ratings(folder: Path) -> Path | None:
    return next((folder / name for name in RATINGS if (folder / name).is_file()), None)


def read(folder: Path, table: Path | None) -> RatedSet:
    if not folder.is_dir():
        raise RefusalError(f"{folder} is not a folder.")
    rated = RatedSet(folder.resolve().name, ratings=read_ratings(table) if table else {})
    if table is None or any(path.name.lower() in TABLES for path in folder.iterdir()):
        _add_pictures(folder, rated)
    return rated


def read_ratings(table: Path) -> dict[Key, dict[str, dict[str, float]]]:
    ratings: dict[Key, dict[str, dict[str, float]]] = {}
    for where, row in read_rows(table, COLUMNS):
        key = (values.text(where, row, "case_id"), values.text(where, row, "model"))
        scores = ratings.setdefault(key, {}).setdefault(str(row.get("rater", "")), {})
        name = values.dimension(values.text(where, row, "dimension"))
        if name in scores:
            raise RefusalError(f"{where}: this rater has already rated {name} for {key[1]} on case {key[0]}.")
        scores[name] = values.number(where, row.get("value", ""))
    if not ratings:
        raise RefusalError(f"{table.name} holds no ratings.")
    return {key: {rater: with_overall(scores) for rater, scores in given.items()} for key, given in ratings.items()}


def _add_pictures(folder: Path, rated: RatedSet) -> None:
    outputs: dict[tuple[str, str], dict[str, Path]] = {}
    for model, path in _output_files(folder):
        if outputs.setdefault((path.parent.name, path.stem), {}).setdefault(model, path) != path:
            raise RefusalError(f"{path.parent} holds two files for the case {path.stem}. Keep only one.")
    photos: dict[str, str] = {}
    for case in read_folder(folder):
        if case.id in rated.pictures:
            raise RefusalError(f"{case.origin}: ratings name a case by its id alone, and '{case.id}' is used twice.")
        with case.open_source() as file:
            source = file_medium(Path(file.name))
        # A `photo` joins the turns of one picture. Cases whose sources are the same file are joined anyway.
        rated.pictures[case.id] = photos.setdefault(source.sha256, str(case.extras.get("photo", source.sha256)))
        for model, path in outputs.get((case.category, case.id), {}).items():
            if not rated.ratings or (case.id, model) in rated.ratings:
                rated.items[case.id, model] = Item(case.instruction, source, file_medium(path), case.extras)


def _output_files(folder: Path) -> Iterator[tuple[str, Path]]:
    for path in sorted(folder.glob("outputs/*/images/*/*")):
        if path.suffix.lower() in _PICTURES and not path.name.startswith("."):
            yield path.parents[2].name, path
