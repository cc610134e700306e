"""`editrank remove_benchmark` deletes a benchmark for good."""

from typing import Any

from django.core.management.base import CommandParser

from benchmarks.models import Benchmark
from editrank.cli.printing import show
from editrank.errors import RefusalError
from leaderboard.management.base import EditRankCommand
from leaderboard.operations.benchmark_removal import benchmark_contents, remove_benchmark
from leaderboard.operations.starter import SLUG as STARTER


class Command(EditRankCommand):
    help = "Removes a benchmark for good, with its cases, boards, entries and files."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("slug", metavar="S", help="the benchmark's slug")
        parser.add_argument("--yes", "--no-input", "--noinput", action="store_true", help="do not ask first")

    def run(self, options: dict[str, Any]) -> None:
        slug = options["slug"]
        benchmark = Benchmark.objects.filter(slug=slug).first()
        if benchmark is None:
            known = ", ".join(Benchmark.objects.values_list("slug", flat=True)) or "none"
            raise RefusalError(f"There is no benchmark '{slug}' (known: {known}).")
        benchmark.check_not_sealed()

        show(f"{slug} holds {benchmark_contents(benchmark)}.")
        if not options["yes"] and _ask(f"This cannot be undone. Type {slug} to remove it: ") != slug:
            raise RefusalError("Nothing was removed. Add --yes to remove it without being asked.")

        remove_benchmark(benchmark)
        show(f"Removed {slug}. Backups that were made earlier still hold it.")
        if slug == STARTER:
            show("Set EDITRANK_STARTER=false, or the next start of the site adds it again.")


def _ask(question: str) -> str:
    try:
        return input(question).strip()
    except (EOFError, OSError):  # nobody is there to answer
        return ""
