"""`editrank add_baselines` publishes many models that the benchmark's organiser ran."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.services.versions import choose_language, latest_version
from editrank.cases.tables.decoding import offering_encoding
from editrank.cli.command import add_outputs_arguments
from editrank.cli.printing import fail, print_json, report_lines, say, show
from editrank.progress import stage_bars
from leaderboard.entries import baselines
from leaderboard.management.base import EditRankCommand
from leaderboard.uploads.local_baselines import add_baselines


class Command(EditRankCommand):
    help = "Publishes every model in OUTPUTS as run by the organiser, outside any quota. The site's workers judge them."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)
        parser.add_argument(
            "--details",
            type=Path,
            metavar="TABLE",
            help=f"a table with a row for each model, and any of: {', '.join(baselines.COLUMNS)}",
        )
        parser.add_argument("--encoding", metavar="E", help="of that table, such as windows-1252 (default: UTF-8)")
        parser.add_argument("--force", action="store_true", help="go on although the files seem meant for other cases")

    def run(self, options: dict[str, Any]) -> None:
        if options["encoding"] and not options["details"]:
            fail("--encoding is that of the table, so it needs --details.", status=2)

        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])

        details: baselines.BaselineDetails = {}
        notices: list[str] = []
        if options["details"]:
            with offering_encoding("--encoding windows-1252"):
                details, notices = baselines.read_details(options["details"], options["encoding"])

        with stage_bars() as progress:
            report, entries = add_baselines(
                options["outputs"], version, language, details, progress, force=options["force"]
            )
        say("\n".join([*report_lines(report), *notices]))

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

        if options["json"]:
            findings = {
                "problems": [f"{problem.path} {problem.reason}." for problem in report.all_problems()],
                "notices": [*notices, *report.notices, *report.hints],
            }
            print_json({"ok": True, "benchmark": version.benchmark.slug, "models": published} | findings)
            return

        for row in published:
            show("{model}: entry {entry}, with {outputs} outputs and {missing} missing.".format(**row))
        show("Each is ranked once it is judged. That needs `editrank serve` or a worker to be running.")
