"""`editrank score` judges outputs on this machine."""

from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.models import Version
from benchmarks.services.versions import choose_language, latest_version
from editrank.management import score_output
from editrank.management.base import EditRankCommand, add_outputs_arguments, progress_bar
from editrank.management.cost_estimates import estimate_json, estimate_lines
from editrank.management.upload_report import report_lines
from judging.models import Judge
from judging.services.papers import published_as
from judging.services.report_cards import report_card
from leaderboard.standings.results import Status
from leaderboard.uploads import local_scoring
from leaderboard.uploads.expected_files import expected_files_of
from leaderboard.uploads.local_scoring import ModelScores


class Command(EditRankCommand):
    help = "Judges outputs on this machine, and publishes nothing. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)
        parser.add_argument("--judge", metavar="J", help="default: the judge of the benchmark's board")
        parser.add_argument("--csv", type=Path, metavar="FILE", help="also write every case's scores to this file")
        parser.add_argument(
            "--estimate", action="store_true", help="print the calls, tokens and dollars of a run, and spend nothing"
        )

    def run(self, options: dict[str, Any]) -> None:
        outputs = options["outputs"]
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        judge = local_scoring.choose_judge(version, language, options["judge"])

        with progress_bar("Checking") as progress:
            report = local_scoring.validate(outputs, expected_files_of(version, language), progress)
        self.stderr.write("\n".join(report_lines(report)), style_func=str)

        # Two scores can be compared only if all of these are equal.
        board = {
            "benchmark": version.benchmark.slug,
            "version": version.number,
            "language": language,
            "judge": judge.name,
            "fingerprint": judge.fingerprint,
        }

        if options["estimate"]:
            estimate = local_scoring.estimate(outputs, report, version, language, judge)
            if options["json"]:
                self.print_json(board | {"estimate": estimate_json(estimate)})
            else:
                self.stdout.write(f"{version} ({language}), judged by {judge}")
                self.stdout.write("\n".join(estimate_lines(estimate)))
            return

        with progress_bar("Judging") as progress:
            models = local_scoring.score(outputs, report, version, language, judge, progress)

        if options["csv"]:
            score_output.write_csv(options["csv"], board, models, version.protocol)
        if options["json"]:
            self.print_json(board | score_output.scores_json(judge, models))
        else:
            self._print_scores(version, language, judge, models)
        self._fail_if_judge_failed(models)

    def _print_scores(self, version: Version, language: str, judge: Judge, models: list[ModelScores]) -> None:
        self.stdout.write(f"{version} ({language}), judged by {judge.full_name}, scale {version.protocol.total_scale}")
        self.stdout.write(report_card(judge).trust)

        for dimension in judge.protocol.asked:
            if dimension.prompt:
                self.stdout.write(f"{dimension.label} is asked in this site's own words: {dimension.prompt}")

        name_in_paper = published_as(judge)
        if name_in_paper:
            self.stdout.write(f"This is the paper's own method, with {name_in_paper}.")

        for model in models:
            self.stdout.write("\n" + "\n\n".join(score_output.model_tables(model, version.protocol)))

    def _fail_if_judge_failed(self, models: list[ModelScores]) -> None:
        failures = []
        for model in models:
            for result in model.results:
                if result.status == Status.FAILED:
                    failures.append(f"{model.name}, {result.case.category.folder}/{result.case.key}: {result.note}")

        if failures:
            self.fail("\n".join(["The judge failed on some cases, so their models have no total.", *failures[:20]]))

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return super().refusal_json(error) | {"models": []}
