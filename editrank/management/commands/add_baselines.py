"""`editrank add_baselines` publishes many models that the benchmark's organiser ran."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.importers.case_tables import read_any_table
from benchmarks.services.versions import choose_language, latest_version
from editrank.library.progress import stage_bars
from editrank.management.base import EditRankCommand, add_outputs_arguments
from leaderboard.submissions import baseline_details
from leaderboard.uploads.local_baselines import add_baselines


class Command(EditRankCommand):
    help = "Publishes every model in OUTPUTS as run by the organiser, outside any quota. The site's workers judge them."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)
        parser.add_argument(
            "--details",
            type=Path,
            metavar="TABLE",
            help=f"a table with a row for each model, and any of: {', '.join(baseline_details.COLUMNS)}",
        )

    def run(self, options: dict[str, Any]) -> None:
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        rows = read_any_table(options["details"], [baseline_details.MODEL]) if options["details"] else []
        details = baseline_details.read_details(rows)

        with stage_bars() as progress:
            report, entries = add_baselines(options["outputs"], version, language, details, progress)

        published = [
            {
                "model": entry.submission.editor.name,
                "entry": entry.pk,
                "language": entry.submission.language,
                "outputs": len(model.matched),
                "missing": len(model.missing),
            }
            for model, entry in zip([model for model in report.models if model.matched], entries, strict=True)
        ]
        problems = [f"{problem.path} {problem.reason}." for problem in report.all_problems()]

        if options["json"]:
            self.print_json(
                {"ok": True, "benchmark": version.benchmark.slug, "models": published, "problems": problems}
            )
            return

        for line in [*report.hints, *problems]:
            self.stdout.write(line)
        for row in published:
            self.stdout.write("{model}: entry {entry}, with {outputs} outputs and {missing} missing.".format(**row))
        self.stdout.write("Each is ranked once it is judged. That needs `editrank serve` or a worker to be running.")
