"""What the machine offers a command: benchmarks, judges, a place for verdicts, and workers.

`Host` is a machine without a site. A site passes its own subclass, which adds what it has in its database.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from editrank.cases.benchmark import Benchmark
from editrank.cases.options import TableOptions, as_flags, in_about_file, parse_mapping
from editrank.cases.sources import is_known_name, repo_named
from editrank.cli.recorded_cases import check_same_cases, photograph_runs, shared_instructions
from editrank.cli.site import require_site
from editrank.errors import RefusalError
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import judge_for
from editrank.judges.verdicts import VerdictFile, VerdictStore
from editrank.known.loading import STARTER, is_folder_without_cases, read_benchmark
from editrank.outputs.report import Expected, expected_of
from editrank.outputs.run_record import RunRecord


@dataclass(frozen=True)
class Cases:
    """The cases that a command works on."""

    benchmark: Benchmark
    title: str
    #: Only an imported benchmark has versions.
    version_number: int | None

    def expected(self) -> Expected:
        """The files that answer the cases."""
        return expected_of(self.benchmark)

    def notes(self, judge_name: str) -> list[str]:
        """What a site says beside this judge's scores on the cases."""
        return []

    def difference_from_paper(self) -> str:
        """How a site's curators have changed the published cases. It is empty if they have not."""
        return ""


@dataclass(frozen=True)
class Judging:
    """A judge, and where its verdicts are kept."""

    judge: Judge
    store: VerdictStore
    #: How far to trust the judge, in whole sentences.
    trust: str
    #: An admin's own wording, by dimension.
    prompts: dict[str, str] = field(default_factory=dict)


class Host:
    """A machine without a site."""

    @contextmanager
    def ready(self, with_database: bool) -> Iterator[None]:
        """A command runs inside this block."""
        yield

    def choose_benchmark(self, options: dict[str, Any]) -> Cases:
        """The cases that `--benchmark` and the flags beside it name.

        An imported benchmark comes before a folder of the same name. Write `./name` for the folder.
        A folder of photographs takes its instructions from `--instruction`, or else from the runs in the outputs.
        """
        name = options["benchmark"]
        site = options.get("site")
        has_table_flags = "table_columns" in options
        table = TableOptions(**table_options(options), wording=as_flags if has_table_flags else in_about_file)

        runs: dict[str, RunRecord] = {}
        cases = None if site else self.imported_benchmark(name, options, table)
        if cases is None:
            if not site and not can_be_read(name):
                advice = "Name a folder of cases, or add one with import_benchmark."
                raise RefusalError(f"There is no benchmark '{name}'. {advice}")
            if not site and options.get("outputs") and is_folder_without_cases(name):
                runs = photograph_runs(options["outputs"])
            instructions = options.get("instruction") or shared_instructions(runs)
            benchmark = read_benchmark(name, site, options["language"], options.get("protocol"), table, instructions)
            cases = Cases(benchmark, benchmark.title, version_number=None)

        part = cases.benchmark.part(options.get("category") or (), options.get("limit"))
        if part.is_photographs:
            check_same_cases(runs, part)
        return replace(cases, benchmark=part)

    def imported_benchmark(self, name: str, options: dict[str, Any], table: TableOptions) -> Cases | None:
        return None

    def choose_judge(self, cases: Cases, name: str | None) -> Judging:
        """The named judge, or else the default for the cases' protocol. No model is loaded yet."""
        judge = judge_for(cases.benchmark, name)
        return Judging(judge, VerdictFile.in_cache(judge.facts), judge.facts.trust)

    def make_way_for_users_code(self) -> None:
        """Call this before a user's module is imported. Afterwards the host gives only the pictures of chosen cases."""

    def run_on_workers(self, stage: str, arguments: Sequence[str], out: Path, count: int) -> None:
        """Have workers run `count` shards of a stage, and wait for them."""
        require_site("--workers")


def can_be_read(name: str) -> bool:
    """Whether the library can read a benchmark of this name without a site."""
    return bool(Path(name).expanduser().exists() or name == STARTER or is_known_name(name) or repo_named(name))


def table_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those of the table's flags that were given, as keywords of `load_benchmark`."""
    keywords = {
        "columns": parse_mapping(options.get("table_columns", [])),
        "split": options.get("table_split"),
        "encoding": options.get("table_encoding"),
    }
    return {key: value for key, value in keywords.items() if value}
