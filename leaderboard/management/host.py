"""What a site adds to the commands of `editrank.cli`: its benchmarks, its judges and verdicts, and its workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from django.core.files.storage import storages
from django.db import connection

from benchmarks.models import Benchmark as StoredBenchmark
from benchmarks.models import Case as StoredCase
from benchmarks.models import Version
from benchmarks.services.assets import open_original
from benchmarks.services.versions import choose_language, latest_version
from editrank.cases.benchmark import Benchmark, Case
from editrank.cases.options import TableOptions
from editrank.cli.host import Chosen, Host, can_be_read
from editrank.cli.site import free_names
from editrank.errors import RefusalError
from editrank.media.inputs import Media, file_media
from editrank.outputs.report import Expected
from editrank.progress import progress_bar
from leaderboard.boards.opening import initial_headline
from leaderboard.management import shard_workers
from leaderboard.management.base import site_ready
from leaderboard.operations.installation import migrate
from leaderboard.uploads.expected_files import expected_files_of


@dataclass(frozen=True)
class Imported(Chosen):
    """The cases of a benchmark that is in this machine's database."""

    version: Version

    def expected(self) -> Expected:
        """The check can also compare these outputs with the sources."""
        stored = expected_files_of(self.version, self.benchmark.language)
        case_ids = list(self.version.cases_to_answer(self.benchmark.language).values_list("pk", flat=True))
        source_sketch = stored.source_sketch
        assert source_sketch is not None

        # The library knows a case by its index, and the database by its id.
        return replace(
            self.benchmark.expected(),
            levels=stored.levels,
            neighbours=stored.neighbours,
            sources={index: stored.sources[case_id] for index, case_id in enumerate(case_ids)},
            source_sketch=lambda index: source_sketch(case_ids[index]),
        )


class SiteHost(Host):
    @contextmanager
    def ready(self, with_database: bool) -> Iterator[None]:
        with site_ready(with_database):
            yield

    def imported_benchmark(self, name: str, options: dict[str, Any], table: TableOptions) -> Chosen | None:
        # A command that needs no database must not make one only to find it empty.
        if not connection.introspection.table_names():
            return None

        migrate()
        if can_be_read(name) and not StoredBenchmark.objects.filter(slug=name).exists():
            return None

        version = latest_version(name)
        if table.given:
            raise RefusalError(f"{name} is imported already. For --column, --split or --encoding, name its folder.")
        if options.get("protocol") and options["protocol"] != version.protocol_key:
            raise RefusalError(
                f"{name} was imported under {version.protocol_key}. For another protocol, name its folder."
            )
        return Imported(from_version(version, choose_language(version, options["language"])), version)

    def make_way_for_users_code(self) -> None:
        storages["default"]  # Django imports the storage's class by its name, when it is first used.
        free_names()

    def run_on_workers(self, stage: str, arguments: Sequence[str], out: Path, count: int) -> None:
        with progress_bar("Waiting for the pipeline workers") as progress:
            shard_workers.run_on_workers(stage, arguments, out, count, progress)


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
