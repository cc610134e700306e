"""Offering a version as a zip, which is made while it is sent. It holds only what visitors may get."""

import json
from typing import Any

from zipstream import ZipStream

from benchmarks.models import Asset, Case, Version
from benchmarks.services.assets import look_up_suffixes, original_chunks
from benchmarks.services.disclosure import is_public_picture, public_extras
from editrank.cases.about import ABOUT, ABOUT_FILE
from editrank.cases.layout import ANY_MODEL, output_path
from editrank.protocols import all_protocols
from editrank.protocols.details import MASK, REFERENCE
from editrank.protocols.files import PROTOCOL_FILE
from editrank.protocols.files.writing import write_protocol

README = """{name}, version {number}

cases.jsonl has a line for each case. {sources}
Run your model on every case, save the results at the paths in expected-paths.txt, and upload them as one zip.
If a source is marked as rotated, apply the rotation first: the judge sees it upright.
A case with `turns` takes an output for each, made from the one before. In a `mask`, white marks what may change.

Licence: {licence}
Credit: {credit}

{citation}
"""


def expected_paths(version: Version, language: str) -> str:
    """The path of every output that an upload in this language should hold, one a line."""
    suffix = version.protocol.medium.suffix
    # Ids repeat between languages, so all but the first need a folder of their own.
    language_folder = "" if language == version.languages()[0] else language

    lines = []
    for case in version.cases_to_answer(language):
        for slot in case.slots:
            path = output_path(ANY_MODEL, case.category.folder, f"{case.key}{slot}.{suffix}", language_folder)
            lines.append(f"{path}\n")
    return "".join(lines)


def download(version: Version) -> ZipStream:
    """The zip of a version's cases. It holds the sources only where the benchmark allows that."""
    benchmark = version.benchmark
    cases = list(version.all_cases().select_related("source"))
    archive = ZipStream(sized=True)
    root = f"{benchmark.slug}-v{version.number}"

    source_paths = _add_sources(archive, root, cases) if benchmark.shows_sources else {}

    about = {key: getattr(benchmark, key) for key in ABOUT}
    about["protocol"] = version.protocol_key
    picture_paths = _add_pictures(archive, root, version, cases)
    rows = [_case_row(case, version, source_paths) | _picture_cells(case, picture_paths) for case in cases]
    listed_columns = [column for column in benchmark.public_columns if any(column in row for row in rows)]
    if listed_columns:
        about["public_columns"] = listed_columns
    texts = {
        "README.txt": _readme(version, benchmark.shows_sources),
        ABOUT_FILE: json.dumps(about, indent=1, ensure_ascii=False) + "\n",
        "cases.jsonl": "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows),
        "expected-paths.txt": "".join(expected_paths(version, language) for language in version.languages()),
    }
    if version.protocol_key not in all_protocols():
        texts[PROTOCOL_FILE] = write_protocol(version.protocol)
    for name, text in texts.items():
        archive.add(text.encode(), f"{root}/{name}")

    return archive


def _add_sources(archive: ZipStream, root: str, cases: list[Case]) -> dict[str, str]:
    """Add each distinct source once, named after the first case that has it. Returns their paths by their hashes."""
    look_up_suffixes([case.source for case in cases])

    paths = {}
    for case in cases:
        if case.source_id in paths:
            continue
        language_mark = "" if case.language == "en" else f".{case.language}"
        path = f"source/{case.category.folder}/{case.key}{language_mark}.{case.source.suffix}"
        archive.add(original_chunks(case.source_id), f"{root}/{path}", size=case.source.size)
        paths[case.source_id] = path
    return paths


def _add_pictures(archive: ZipStream, root: str, version: Version, cases: list[Case]) -> dict[tuple[str, str], str]:
    """Add the references and masks that visitors get. Returns their paths by their role and hash."""
    pictures = {(role, sha256) for case in cases for role, sha256 in case.pictures}
    public_pictures = sorted(picture for picture in pictures if is_public_picture(picture[0], version.benchmark))
    assets = Asset.objects.in_bulk([sha256 for _, sha256 in public_pictures])
    look_up_suffixes(assets.values())

    paths = {}
    for role, sha256 in public_pictures:
        paths[role, sha256] = f"{role}/{sha256[:16]}.{assets[sha256].suffix}"
        archive.add(original_chunks(sha256), f"{root}/{paths[role, sha256]}", size=assets[sha256].size)
    return paths


def _picture_cells(case: Case, paths: dict[tuple[str, str], str]) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for role, sha256 in case.pictures:
        path = paths.get((role, sha256))
        if path and role == REFERENCE:
            cells.setdefault("references", []).append(path)
        elif path and role == MASK:
            cells["mask"] = path
    return cells


def _readme(version: Version, with_sources: bool) -> str:
    benchmark = version.benchmark
    elsewhere = f"The sources are not ours to pass on. Get them from {benchmark.url or 'the authors'}."
    return README.format(
        name=benchmark.name,
        number=version.number,
        sources="Its `source` is a file in this folder." if with_sources else elsewhere,
        licence=benchmark.licence or "not stated",
        credit=benchmark.credit or "not stated",
        citation=benchmark.citation,
    )


def _case_row(case: Case, version: Version, source_paths: dict[str, str]) -> dict[str, Any]:
    """A case's line in cases.jsonl, in the form that an import reads."""
    category = case.category
    row = public_extras(case, version.benchmark, version.protocol)
    row.update(id=case.key, category=category.folder, language=case.language, instruction=case.instruction)
    if case.turns:
        del row["instruction"]
        row["turns"] = case.turns
    if case.hidden:
        row["hidden"] = True

    if category.parent and category.own_folder:
        row["group"] = category.parent.key
    elif category.parent:
        row["subcategory"] = category.key

    if source_paths:
        row["source"] = source_paths[case.source_id]
    else:
        row["source_sha256"] = case.source_id
    return row
