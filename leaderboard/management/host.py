"""Finding the benchmark that `--benchmark` names: an imported one, a folder, a known name, or one on a site."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.db import connection

from benchmarks.models import Benchmark as StoredBenchmark
from benchmarks.models import Case as StoredCase
from benchmarks.models import Version
from benchmarks.services.assets import open_original
from benchmarks.services.versions import choose_language, latest_version
from editrank.cases.benchmark import Benchmark, Case
from editrank.cases.options import TableOptions, as_flags, in_about_file, parse_mapping
from editrank.cases.sources import is_known_name, repo_named
from editrank.errors import RefusalError
from editrank.known.loading import STARTER, read_benchmark
from editrank.media.inputs import Media, file_media
from editrank.outputs.report import Expected
from leaderboard.boards.opening import initial_headline
from leaderboard.management.base import positive
from leaderboard.operations.installation import migrate
from leaderboard.uploads.expected_files import expected_files_of


@dataclass(frozen=True)
class Chosen:
    """The cases that a command works on."""

    benchmark: Benchmark
    #: None for a benchmark that is not in this machine's database.
    version: Version | None = None

    def expected(self) -> Expected:
        """The files that answer the cases. With a stored benchmark, intake can also compare them with the sources."""
        expected = self.benchmark.expected()
        if self.version is None:
            return expected

        stored = expected_files_of(self.version, self.benchmark.language)
        case_ids = list(self.version.cases_to_answer(self.benchmark.language).values_list("pk", flat=True))
        source_sketch = stored.source_sketch
        assert source_sketch is not None

        # The library knows a case by its index, and the database by its id.
        return replace(
            expected,
            levels=stored.levels,
            neighbours=stored.neighbours,
            sources={index: stored.sources[case_id] for index, case_id in enumerate(case_ids)},
            source_sketch=lambda index: source_sketch(case_ids[index]),
        )


def add_part_arguments(parser: CommandParser) -> None:
    parser.add_argument(
        "--limit", type=positive, metavar="N", help="take a sample of N cases that covers the categories"
    )
    parser.add_argument(
        "--category", action="append", default=[], metavar="C", help="take only this category (repeatable)"
    )


def add_table_arguments(parser: CommandParser) -> None:
    """Add the flags that say how to read a table of cases. `table_options` gives their values."""
    add = parser.add_argument
    add(
        "--column",
        dest="table_columns",
        action="append",
        default=[],
        metavar="OURS=THEIRS",
        help="take a column of the cases under another name, such as instruction=prompt (repeatable)",
    )
    add("--split", dest="table_split", metavar="S", help="which split of a data set, such as dev")
    add("--encoding", dest="table_encoding", metavar="E", help="of the table of cases, such as cp1252 (default: UTF-8)")


def table_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of the table's flags that were given, as keywords of `load_benchmark`."""
    keywords = {
        "columns": parse_mapping(options.get("table_columns", [])),
        "split": options.get("table_split"),
        "encoding": options.get("table_encoding"),
    }
    return {key: value for key, value in keywords.items() if value}


def chosen_benchmark(options: dict[str, Any]) -> Chosen:
    """An imported benchmark comes before a folder of the same name. Write `./name` for the folder."""
    name = options["benchmark"]
    site = options.get("site")
    protocol = options.get("protocol")
    has_table_flags = "table_columns" in options
    table = TableOptions(**table_options(options), wording=as_flags if has_table_flags else in_about_file)

    version = None if site else _stored_version(name)
    if version is None:
        benchmark = read_benchmark(name, site, options["language"], protocol, table)
    elif table.given:
        raise RefusalError(f"{name} is imported already. For --column, --split or --encoding, name its folder.")
    elif protocol and protocol != version.protocol_key:
        raise RefusalError(f"{name} was imported under {version.protocol_key}. For another protocol, name its folder.")
    else:
        benchmark = from_version(version, choose_language(version, options["language"]))

    return Chosen(benchmark.part(options.get("category") or (), options.get("limit")), version)


def _stored_version(name: str) -> Version | None:
    """Return None for a name that the library can load. Any other that is not stored is refused."""
    can_be_loaded = Path(name).expanduser().exists() or name == STARTER or is_known_name(name) or repo_named(name)

    # A command that needs no database must not make one only to find it empty.
    if connection.introspection.table_names():
        migrate()
        if not can_be_loaded or StoredBenchmark.objects.filter(slug=name).exists():
            return latest_version(name)
    elif not can_be_loaded:
        raise RefusalError(f"There is no benchmark '{name}'. Name a folder of cases, or add one with import_benchmark.")
    return None


def from_version(version: Version, language: str) -> Benchmark:
    """A stored version as the library's `Benchmark`. Its cases are in the order of `cases_to_answer`."""
    cases = [_from_stored_case(case, version) for case in version.cases_to_answer(language)]
    return Benchmark(
        name=version.benchmark.slug,
        protocol=version.protocol,
        language=language,
        cases=cases,
        all_cases=cases,
        find_digest=lambda: version.digest,
        headline=initial_headline(version, language),
        has_language_folder=language != version.languages()[0],
    )


def _from_stored_case(case: StoredCase, version: Version) -> Case:
    def reader(sha256: str, name: str = "A further picture") -> Callable[[], Media]:
        open_file = partial(open_original, sha256)
        return partial(file_media, open_file, f"{name} of {case.key}", version.protocol.medium, sha256)

    category = case.category
    return Case(
        id=case.key,
        category=category.folder,
        instruction=case.instruction,
        fields=case.extras,
        leaf=category.key,
        parent=category.parent.key if category.parent else "",
        slots=tuple(case.slots),
        find_source=reader(case.source_id, "The source"),
        details=case.details.converted(reader),
        hidden=case.hidden,
    )
