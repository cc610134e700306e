"""What a site gives a command: its database, imported benchmarks, judges with their verdicts, and workers."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from django.core.files.storage import storages
from django.db import connection

from benchmarks.models import Benchmark as StoredBenchmark
from benchmarks.models import Version
from benchmarks.services.versions import choose_language, latest_version
from benchmarks.storage import StorageError
from editrank.cases.benchmark import Benchmark
from editrank.cases.options import TableOptions
from editrank.cli.command import Command
from editrank.cli.host import Cases, Host, Judging, can_be_read
from editrank.cli.site import free_names
from editrank.errors import RefusalError
from editrank.judges import usual_protocol
from editrank.outputs.report import Expected
from editrank.progress import progress_bar
from judging.models import Judge
from judging.queue.outages import DATABASE_ERRORS, is_outage
from judging.services.direct import SiteJudge
from judging.services.judges import blind_spot_notice, default_judge_name, known_judges, register_judge, renew_judge
from judging.services.report_cards import report_card
from leaderboard.boards.cases import core_benchmark
from leaderboard.boards.opening import current_judge, initial_headline
from leaderboard.management import shard_workers
from leaderboard.models import Board
from leaderboard.operations.installation import migrate
from leaderboard.standings.caveats import difference_from_paper, known_set
from leaderboard.uploads.expected_files import expected_files_of

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class ImportedCases(Cases):
    """The cases of a benchmark that is in this machine's database."""

    version: Version

    def notes(self, judge_name: str) -> list[str]:
        return [*self.version.note.splitlines(), blind_spot_notice(judge_name, self.version)]

    def difference_from_paper(self) -> str:
        return difference_from_paper(self.version, self.benchmark.language)

    def expected(self) -> Expected:
        """The check can also compare these outputs with the sources."""
        stored = expected_files_of(self.version, self.benchmark.language)
        case_ids = list(self.version.cases_to_answer(self.benchmark.language).values_list("pk", flat=True))
        source_sketch = stored.source_sketch
        assert source_sketch is not None

        # The library knows a case by its index, and the database by its id.
        return replace(
            super().expected(),
            levels=stored.levels,
            neighbours=stored.neighbours,
            sources={index: stored.sources[case_id] for index, case_id in enumerate(case_ids)},
            source_sketch=lambda index: source_sketch(case_ids[index]),
        )


class SiteCommand(Command):
    """A command for which the database is migrated first."""

    def needs_database(self, options: dict[str, Any]) -> bool:
        return True


class SiteHost(Host):
    """A machine with a site."""

    @contextmanager
    def ready(self, with_database: bool) -> Iterator[None]:
        """Migrate the database if it is needed, and turn an outage in the block into a refusal."""
        try:
            if with_database:
                migrate()
            yield
        except RefusalError:
            raise
        except Exception as error:
            if not isinstance(error, StorageError) and not is_outage(error):
                raise
            cause = f"The database cannot be used: {error}" if isinstance(error, DATABASE_ERRORS) else str(error)
            raise RefusalError(cause) from error

    def imported_benchmark(self, name: str, options: dict[str, Any], table: TableOptions) -> Cases | None:
        # A command that needs no database must not make one only to find it empty.
        if not connection.introspection.table_names():
            return None

        migrate()
        if can_be_read(name) and not StoredBenchmark.objects.filter(slug=name).exists():
            return None

        version = latest_version(name)
        if table.given:
            raise RefusalError(f"{name} is imported already. For --column, --split or --encoding, name its folder.")
        if options.get("instruction"):
            raise RefusalError(f"{name} is imported, and has its own instructions. For a folder, write ./{name}.")
        if options.get("protocol") and options["protocol"] != version.protocol_key:
            raise RefusalError(
                f"{name} was imported under {version.protocol_key}. For another protocol, name its folder."
            )
        benchmark = _core_benchmark(version, choose_language(version, options["language"]))
        return ImportedCases(benchmark, str(version), version.number, version)

    def choose_judge(self, cases: Cases, name: str | None) -> Judging:
        if name and "://" in name:  # The site does not take another machine's word for a verdict.
            return super().choose_judge(cases, name)

        row = _stored_judge(cases, name)
        judge = SiteJudge(row, cases.benchmark.protocol)
        return Judging(judge, judge.store, report_card(row).trust, row.prompts)

    def make_way_for_users_code(self) -> None:
        storages["default"]  # Django imports the storage's class by its name, when it is first used.
        free_names()

    def run_on_workers(self, stage: str, arguments: Sequence[str], out: Path, count: int) -> None:
        with progress_bar("Waiting for the pipeline workers") as progress:
            shard_workers.run_on_workers(stage, arguments, out, count, progress)


def _core_benchmark(version: Version, language: str) -> Benchmark:
    """A stored version as the library's `Benchmark`. Its cases are in the order of `cases_to_answer`."""
    return replace(
        core_benchmark(version, language, list(version.cases_to_answer(language))),
        headline=initial_headline(version, language),
        has_language_folder=language != version.languages()[0],
        title=version.benchmark.name,
        category_names=dict(version.categories.values_list("key", "name")),
        published_as="" if difference_from_paper(version, language) else known_set(version, language),
        url=version.benchmark.url,
    )


def _stored_judge(cases: Cases, name: str | None) -> Judge:
    """The named judge, or else that of the benchmark's board, or else the default for its protocol.

    A reward model has a protocol of its own, under which it scores any benchmark of single pictures.
    """
    benchmark = cases.benchmark
    kind = known_judges().get(name or "")
    if name and kind:
        own_protocol = usual_protocol(kind)
        if own_protocol.own_judge and benchmark.can_be_scored_under(own_protocol):
            return register_judge(name, own_protocol)

    if isinstance(cases, ImportedCases):
        return board_judge(cases.version, benchmark.language, name)

    name = name or default_judge_name(benchmark.protocol, with_references=benchmark.has_references)
    return register_judge(name, benchmark.protocol)


def board_judge(version: Version, language: str, name: str | None) -> Judge:
    """Return the named judge, or else the judge of the benchmark's newest board, so that the scores match that board.

    A named judge keeps the wording that it has on the benchmark's board. Where the board has another fingerprint of
    the same judge, as after an upgrade, a warning says so.
    """
    boards = version.boards.filter(language=language).exclude(state=Board.State.RETIRED).order_by("pk")

    if name:
        board = boards.filter(judge__name=name).last()
        judge = renew_judge(board.judge) if board else register_judge(name, version.protocol)
    else:
        judge = current_judge(version, language)
        board = boards.last()

    if board and board.judge != judge:
        logger.warning(
            "The board of %s was scored by %s, which this machine's release and settings no longer give. These scores "
            "are by %s, and cannot be compared with the board's. Restart `editrank serve` to move the board.",
            version,
            board.judge,
            judge,
        )
    return judge
