"""Getting a benchmark from a folder, by a known name, or from a site. Nothing is imported into a database."""

import logging
import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from editrank.cases.about import find_protocol
from editrank.cases.benchmark import Benchmark, Case
from editrank.cases.folder import tables_in
from editrank.cases.languages import DEFAULT_LANGUAGE, find_language
from editrank.cases.masks import with_masks_read
from editrank.cases.options import TableOptions, as_arguments
from editrank.cases.photographs import Contents, clean_instructions, list_contents, read_photographs
from editrank.cases.records import CaseRecord, CategoryFinder, Dataset, Opener, at_row
from editrank.cases.snapshot import wording_digest
from editrank.cases.sources import all_importers, count_warning, is_known_name, read_source
from editrank.cases.tables.reader import is_table
from editrank.cases.unpacking import is_archive
from editrank.client.download import download_benchmark
from editrank.errors import InputError, RefusalError, RowErrors, require_full_install
from editrank.folders import working_folder
from editrank.known import starter
from editrank.known.published import papers_by_protocol, usual_headline
from editrank.media.inputs import Media, file_media
from editrank.progress import stage_bars
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.protocols.base import CaseDetails, Protocol
from editrank.protocols.definitions import HashedCase, version_digest
from editrank.protocols.fields import check_scorable, clean_task, unused_parts

logger = logging.getLogger(__name__)

STARTER = "starter"


def load_benchmark(
    source: str | os.PathLike[str],
    *,
    site: str | None = None,
    language: str | None = None,
    protocol: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    split: str = "",
    instructions: str | Sequence[str] = (),
) -> Benchmark:
    """Load a benchmark's cases in one language, by default English.

    `source` is a table of cases or its folder, a data set on the hub, or a known name such as "gedit" or "starter".
    With `site`, it is the slug of a benchmark that the site offers for download. `protocol` is a key or a file's path.
    It overrides the benchmark's own, or chooses between UniEditBench's two.

    `encoding` is that of the table, if it is not UTF-8. `columns` maps our columns to the table's, as in
    {"instruction": "prompt"}, and `split` chooses among a data set's splits or a workbook's sheets.

    `source` may also be a plain folder of photographs. Every one gets each of `instructions`, or else the instruction
    in the text file of its own name.
    """
    table = TableOptions(columns or {}, split or "", encoding, as_arguments)
    return read_benchmark(os.fspath(source), site, language, protocol, table, instructions)


def read_benchmark(
    name: str,
    site: str | None,
    language: str | None,
    protocol: str | None,
    table: TableOptions,
    instructions: str | Sequence[str] = (),
) -> Benchmark:
    """`load_benchmark` for any caller. Advice on reading a table is given in the wording of `table`."""
    folder = Path(name).expanduser()
    is_plain = not site and not table.given and is_folder_without_cases(name)
    if instructions:
        if not is_plain:
            raise InputError(
                f"Instructions can be given only for a folder of photographs, and {name} is not read as one. "
                "A table of cases, a known benchmark and a site's have their own."
            )
        return _from_photographs(list_contents(folder), clean_instructions(instructions), protocol, language)

    is_starter = name == STARTER and not Path(name).is_dir()
    if (site or is_starter) and table.given:
        raise InputError(f"{table.advice(**table.given)} is for a table of cases, and {name} is read without one.")
    if site:
        return _from_site(site, name, protocol, language)

    if is_starter:
        require_full_install("The starter benchmark", "skimage", advice="Or take it from a site, with --site URL.")
        datasets = [Dataset(STARTER, starter.records(starter.starter_cases()))]
    else:
        try:
            with stage_bars() as progress:
                datasets = read_source(name, _downloads(), progress, table)
        except RefusalError as error:
            if not is_plain or is_known_name(name):
                raise
            return _from_photographs(_with_text_files(folder, error, table), (), protocol, language)

    dataset = next((dataset for dataset in datasets if dataset.protocol == protocol), datasets[0])
    dataset = with_masks_read(dataset)
    for notice in filter(None, [*dataset.notices, count_warning(dataset)]):
        logger.warning("%s", notice)
    if len(datasets) > 1 and dataset.protocol != protocol:
        choices = ", ".join(str(dataset.protocol) for dataset in datasets)
        logger.warning("%s has cases for the protocols %s. Those of the first are taken.", name, choices)
    return _from_dataset(dataset, protocol, language)


def is_folder_without_cases(name: str) -> bool:
    """Whether this is a folder with no table called `cases`, so that it may be one of photographs."""
    folder = Path(name).expanduser()
    return folder.is_dir() and not tables_in(folder)


def _with_text_files(folder: Path, error: RefusalError, table: TableOptions) -> Contents:
    """A folder that gave `error` may yet be one of photographs with their instructions. If not, say what it lacks."""
    contents = list_contents(folder)
    if not contents.photographs:
        raise error

    # Beside a table or an archive, the text files may just as well be a data set's captions.
    may_be_data_set = any(is_table(path) or is_archive(folder / path) for path in contents.others)
    if contents.instruction_files() and not may_be_data_set:
        return contents

    example = "--instruction 'Make it night'"
    if table.wording is as_arguments:
        example = table.advice(instructions=["Make it night"])

    if may_be_data_set:
        error.args = (f"{error}\nIf these are plain photographs, say how to edit them, as in {example}",)
        raise error
    raise InputError(
        f"{folder} holds photographs, but no instructions and no table of cases. Say how to edit them, as in "
        f"{example}. Or write the instruction of each in a text file beside it, such as "
        f"{contents.photographs[0].with_suffix('.txt')}."
    ) from None


def _from_photographs(
    contents: Contents, instructions: tuple[str, ...], protocol: str | None, language: str | None
) -> Benchmark:
    with stage_bars() as progress:
        dataset = read_photographs(contents, instructions, working_folder() / "photographs", progress)
    for notice in dataset.notices:
        logger.warning("%s", notice)
    return replace(_from_dataset(dataset, protocol, language), is_photographs=True, instructions=instructions)


def _downloads() -> Path:
    return working_folder() / "downloads"


def _from_site(site: str, slug: str, protocol: str | None, language: str | None) -> Benchmark:
    with stage_bars() as progress:
        folder = download_benchmark(site, slug, _downloads(), progress)
        [dataset] = read_source(str(folder), _downloads(), progress)

    benchmark = _from_dataset(replace(dataset, slug=slug), protocol, language)
    if not protocol and benchmark.find_digest() != folder.name:
        logger.warning("The site keeps back columns or targets of %s, so scores here can differ from its own.", slug)
    return replace(benchmark, find_digest=lambda: folder.name)


def _from_dataset(dataset: Dataset, protocol_key: str | None, wanted_language: str | None) -> Benchmark:
    if protocol_key and protocol_key != dataset.protocol:
        protocol = find_protocol(protocol_key)
    else:
        protocol = dataset.definition or get_protocol(dataset.protocol or DEFAULT_PROTOCOL)
    cases_by_language = _cases_by_language(dataset.records, protocol)

    tasks = [(case.fields, case.details) for cases in cases_by_language.values() for case in cases]
    for finding in unused_parts(protocol, tasks):
        logger.warning("%s", finding)

    languages = sorted(cases_by_language, key=lambda code: (code != DEFAULT_LANGUAGE, code))
    language = find_language(wanted_language, languages) if wanted_language else languages[0]
    if not language:
        raise InputError(f"{dataset.slug} has no cases in '{wanted_language}'. It has: {', '.join(languages)}.")

    url = str(dataset.about.get("url", ""))
    instructions = [(case.id, case.instruction) for case in cases_by_language[language]]
    return Benchmark(
        name=re.sub(r"[-\s]+", "-", dataset.slug.strip().lower()),
        protocol=protocol,
        language=language,
        cases=cases_by_language[language],
        all_cases=cases_by_language[language],
        find_digest=cache(lambda: _digest(protocol, cases_by_language)),
        headline=usual_headline(protocol, url),
        has_language_folder=language != languages[0],
        title=str(dataset.about.get("name", "")),
        category_names=dataset.names,
        published_as=published_as(protocol.key, url, instructions),
        url=url,
    )


def published_as(protocol_key: str, url: str, cases: Collection[tuple[str, str]]) -> str:
    """Name the known benchmark whose published cases these are. Each is an id and an instruction, in one language.

    They are known by the data set's address and their number, and by their hash where several wordings circulate.
    """
    paper = papers_by_protocol().get(protocol_key)
    if paper is None or paper.url != url or paper.case_count != len(cases):
        return ""

    importers = all_importers().items()
    names = {importer.wording: name for name, importer in importers if importer.wording and importer.url == url}
    return names.get(wording_digest(cases), "") if names else paper.slug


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


def _cases_by_language(records: Sequence[CaseRecord], protocol: Protocol) -> dict[str, list[Case]]:
    """Check and clean the records as an import does. The faults of all rows are reported together."""
    categories = CategoryFinder([], {}, _Category)
    cases: dict[str, dict[str, Case]] = {}

    with RowErrors() as faults:
        for record in records:
            with faults.noting():
                category = categories.place(record.where, record.group, record.category, record.subcategory)
                case = _make_case(record, category, protocol)
                same_language = cases.setdefault(record.language, {})
                if case.name in same_language:
                    raise RefusalError(f"{record.where}: the id '{record.id}' is used twice.")
                same_language[case.name] = case

    return {language: list(by_name.values()) for language, by_name in cases.items()}


def _make_case(record: CaseRecord, category: _Category, protocol: Protocol) -> Case:
    categories = (category.key, category.parent.key) if category.parent else (category.key,)
    files = CaseDetails(categories, record.turns, record.pictures)
    details = files.converted(lambda file: _reader(file.open, file.origin, protocol))
    with at_row(record.where):
        instruction, fields = clean_task(protocol, record.instruction, record.extras, record.turns)
        check_scorable(protocol, fields, details)

    return Case(
        id=record.id,
        category=category.folder,
        instruction=instruction,
        fields=fields,
        leaf=category.key,
        parent=category.parent.key if category.parent else "",
        slots=tuple(protocol.slots(fields, details)),
        find_source=_reader(record.open_source, record.origin, protocol, record.source_sha256),
        details=details,
        hidden=record.hidden,
    )


def _reader(open_file: Opener, origin: str, protocol: Protocol, sha256: str = "") -> Callable[[], Media]:
    return partial(file_media, open_file, origin, protocol.medium, sha256)


def _digest(protocol: Protocol, cases_by_language: dict[str, list[Case]]) -> str:
    hashed_cases = []
    with RowErrors() as faults:
        for language, cases in cases_by_language.items():
            for case in cases:
                with faults.noting():
                    hashed_cases.append(_hashed(case, language))
    return version_digest(protocol, hashed_cases)


def _hashed(case: Case, language: str) -> HashedCase:
    return HashedCase(
        language=language,
        category=case.leaf,
        id=case.id,
        instruction=case.instruction,
        source_sha256=case.source.sha256,
        slots=case.slots,
        extras=case.fields,
        parent_category=case.parent,
        turns=case.turns,
        pictures=[(role, media.sha256) for role, media in case.media.pictures],
        hidden=case.hidden,
    )
