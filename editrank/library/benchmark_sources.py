"""Getting a benchmark from a folder, by a known name, or from a site. Nothing is imported into a database."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

from benchmarks.categories import CategoryFinder
from benchmarks.errors import RowErrors
from benchmarks.importers import count_warning, read_source
from benchmarks.importers.records import CaseRecord, Dataset
from benchmarks.languages import DEFAULT_LANGUAGE, find_language
from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from benchmarks.protocols.base import Protocol
from benchmarks.protocols.definitions import version_digest
from benchmarks.protocols.fields import clean_task
from benchmarks.published import usual_headline
from editrank.library.benchmark import Benchmark, Case
from editrank.library.errors import InputError, RefusalError
from editrank.library.folders import working_folder
from editrank.library.media import file_media
from editrank.library.progress import stage_bars
from editrank.library.site_download import download_benchmark
from leaderboard.operations.starter import edits as starter

logger = logging.getLogger(__name__)

STARTER = "starter"


def load_benchmark(
    source: str | os.PathLike[str],
    *,
    site: str | None = None,
    language: str | None = None,
    protocol: str | None = None,
    encoding: str | None = None,
) -> Benchmark:
    """Load a benchmark's cases in one language, by default English.

    `source` is a folder with a table of cases, or a known name such as "gedit" or "starter". With `site`, it is the
    slug of a benchmark that the site offers for download. `protocol` overrides the benchmark's own, or chooses
    between UniEditBench's two. `encoding` is that of a folder's table, which is otherwise detected.
    """
    name = os.fspath(source)
    downloads = working_folder() / "downloads"

    with stage_bars() as progress:
        if site:
            download = download_benchmark(site, name, downloads, progress)
            [dataset] = read_source(str(download.folder), downloads, progress)
            benchmark = _from_dataset(replace(dataset, slug=name), protocol, language)
            return replace(benchmark, find_digest=lambda: download.digest)

        if name == STARTER and not os.path.isdir(name):  # noqa: PTH112
            datasets = [Dataset(STARTER, starter.records(starter.starter_cases()))]
        else:
            datasets = read_source(name, downloads, progress, encoding)

    dataset = next((dataset for dataset in datasets if dataset.protocol == protocol), datasets[0])
    for notice in filter(None, [*dataset.notices, count_warning(dataset)]):
        logger.warning("%s", notice)
    return _from_dataset(dataset, protocol, language)


def _from_dataset(dataset: Dataset, protocol_key: str | None, wanted_language: str | None) -> Benchmark:
    protocol = get_protocol(protocol_key or dataset.protocol or DEFAULT_PROTOCOL)
    cases_by_language = _cases_by_language(dataset.records, protocol)

    languages = sorted(cases_by_language, key=lambda code: (code != DEFAULT_LANGUAGE, code))
    language = find_language(wanted_language, languages) if wanted_language else languages[0]
    if not language:
        raise InputError(f"{dataset.slug} has no cases in '{wanted_language}'. It has: {', '.join(languages)}.")

    return Benchmark(
        name=re.sub(r"[-\s]+", "-", dataset.slug.strip().lower()),
        protocol=protocol,
        language=language,
        cases=cases_by_language[language],
        all_cases=cases_by_language[language],
        find_digest=cache(lambda: _digest(protocol, cases_by_language)),
        headline=usual_headline(protocol.key, str(dataset.about.get("url", ""))),
        has_language_folder=language != languages[0],
    )


@dataclass(frozen=True)
class _Category:
    key: str
    name: str
    parent: "_Category | None"
    own_folder: bool
    position: int

    @property
    def folder(self) -> str:
        return self.parent.key if self.parent and not self.own_folder else self.key


class _Categories(CategoryFinder[_Category]):
    def _create(self, **fields: Any) -> _Category:
        return _Category(**fields)


def _cases_by_language(records: Sequence[CaseRecord], protocol: Protocol) -> dict[str, list[Case]]:
    """Check and clean the records as an import does. The faults of all rows are reported together."""
    categories = _Categories([], {})
    cases: dict[str, dict[str, Case]] = {}

    with RowErrors() as faults:
        for record in records:
            with faults.noting():
                case = _make_case(record, categories.place(record), protocol)
                same_language = cases.setdefault(record.language, {})
                if case.name in same_language:
                    raise RefusalError(f"{record.where}: the id '{record.id}' is used twice.")
                same_language[case.name] = case

    return {language: list(by_name.values()) for language, by_name in cases.items()}


def _make_case(record: CaseRecord, category: _Category, protocol: Protocol) -> Case:
    try:
        instruction, fields = clean_task(protocol, record.instruction, record.extras)
    except RefusalError as error:
        raise RefusalError(f"{record.where}: {error}") from error

    return Case(
        id=record.id,
        category=category.folder,
        instruction=instruction,
        fields=fields,
        leaf=category.key,
        parent=category.parent.key if category.parent else "",
        slots=tuple(protocol.slots(fields)),
        find_source=partial(file_media, record.open_source, record.origin, protocol.medium),
    )


def _digest(protocol: Protocol, cases_by_language: dict[str, list[Case]]) -> str:
    rows = []
    with RowErrors() as faults:
        for language, cases in cases_by_language.items():
            for case in cases:
                with faults.noting():
                    task = (case.instruction, case.source.sha256, case.slots, case.fields)
                    rows.append((language, case.leaf, case.id, *task, case.parent))
    return version_digest(protocol, rows)
