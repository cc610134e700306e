"""A version as a zip that is made while it is sent. It holds only what visitors may get."""

import json
from typing import Any

from zipstream import ZipStream

from benchmarks.importers.about import ABOUT, ABOUT_FILE
from benchmarks.models import Case, Version
from benchmarks.services.assets import look_up_suffixes, original_chunks
from benchmarks.services.disclosure import public_extras

README = """{name}, version {number}

cases.jsonl has a line for each case. {sources}
Run your model on every case, save the results at the paths in expected-paths.txt, and upload them as one zip.
If a source is marked as rotated, apply the rotation first: the judge sees it upright.

Licence: {licence}
Credit: {credit}

{citation}
"""


def expected_paths(version: Version, language: str) -> str:
    suffix = version.protocol.medium.suffix
    # Ids repeat between languages, so all but the first need a folder of their own.
    level = "" if language == version.languages()[0] else f"{language}/"
    return "".join(
        f"outputs/<MODEL>/images/{case.category.folder}/{level}{case.key}{slot}.{suffix}\n"
        for case in version.cases_in(language)
        for slot in case.slots
    )


def download(version: Version) -> ZipStream:
    """The sources are in it only where the benchmark allows that."""
    benchmark, cases = version.benchmark, list(version.all_cases().select_related("source"))
    with_sources = benchmark.shows_sources
    look_up_suffixes([case.source for case in cases] if with_sources else [])
    archive, root = ZipStream(sized=True), f"{benchmark.slug}-v{version.number}"
    paths: dict[str, str] = {}
    for case in cases:
        if with_sources and case.source_id not in paths:
            stem = f"source/{case.category.folder}/{case.key}{'' if case.language == 'en' else f'.{case.language}'}"
            paths[case.source_id] = path = f"{stem}.{case.source.suffix}"
            archive.add(original_chunks(case.source_id), f"{root}/{path}", size=case.source.size)
    about = {key: getattr(benchmark, key) for key in ABOUT} | {"protocol": version.protocol_key}
    texts = {
        "README.txt": _readme(version, with_sources),
        ABOUT_FILE: json.dumps(about, indent=1, ensure_ascii=False) + "\n",
        "cases.jsonl": "".join(json.dumps(_row(case, version, paths), ensure_ascii=False) + "\n" for case in cases),
        "expected-paths.txt": "".join(expected_paths(version, language) for language in version.languages()),
    }
    for name, text in texts.items():
        archive.add(text.encode(), f"{root}/{name}")
    return archive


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


def _row(case: Case, version: Version, paths: dict[str, str]) -> dict[str, Any]:
    category = case.category
    row = {"id": case.key, "category": category.folder, "language": case.language, "instruction": case.instruction}
    if category.parent:
        row |= {"group": category.parent.key} if category.own_folder else {"subcategory": category.key}
    source = {"source": paths[case.source_id]} if paths else {"source_sha256": case.source_id}
    return {**public_extras(case, version.benchmark, version.protocol), **row, **source}
