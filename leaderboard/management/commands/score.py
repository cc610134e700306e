from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Protocol
from benchmarks.services.versions import latest_version
from judging.services.cards import report_card
from leaderboard.management.base import EditRankCommand, add_outputs_arguments, progress_bar, report_lines
from leaderboard.management.printing import table
from leaderboard.services import scoring
from leaderboard.services.results import Status


class Command(EditRankCommand):
    help = "Judges outputs on this machine and prints their scores. Needs no running site, and publishes nothing."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser)
        parser.add_argument("--judge", metavar="J", help="default: the judge of the benchmark's board")

    def run(self, options: dict[str, Any]) -> None:
        version = latest_version(options["benchmark"])
        language = scoring.choose_language(version, options["language"])
        judge = scoring.choose_judge(version, language, options["judge"])
        with progress_bar("Checking") as progress:
            report = scoring.validate(options["outputs"], version, language, progress)
        self.stderr.write("\n".join(report_lines(report)), style_func=str)
        with progress_bar("Judging") as progress:
            models = scoring.score(options["outputs"], report, version, language, judge, progress)
        if options["json"]:
            self.print_json(
                {
                    "benchmark": version.benchmark.slug,
                    "version": version.number,
                    "language": language,
                    "judge": judge.name,
                    "fingerprint": judge.fingerprint,
                    "models": [_model_json(model) for model in models],
                }
            )
        else:
            self.stdout.write(f"{version} ({language}), judged by {judge}, scale {version.protocol.scale}")
            self.stdout.write(report_card(judge).trust)
            for model in models:
                self.stdout.write("\n" + _table(model, version.protocol))
        failed = [(model, one) for model in models for one in model.results if one.status == Status.FAILED]
        if failed:
            lines = [f"\n{model.name}, {one.case.category.key}/{one.case.key}: {one.note}" for model, one in failed]
            self.fail(f"The judge failed on some cases, so their models have no total.{''.join(lines[:20])}")

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return super().refusal_json(error) | {"models": []}


def _model_json(model: scoring.ModelScores) -> dict[str, Any]:
    overall, categories = model.totals.overall, model.totals.categories
    return {
        "name": model.name,
        "overall": overall.overall if overall else None,
        "dimensions": overall.dimensions if overall else {},
        "categories": {key: summary.overall for key, summary in categories.items()},
        "category_dimensions": {key: summary.dimensions for key, summary in categories.items()},
        "cases": [
            {"id": one.case.key, "category": one.case.category.key, "status": one.status, "scores": one.scores}
            for one in model.results
        ],
    }


def _table(model: scoring.ModelScores, protocol: Protocol) -> str:
    if model.totals.overall is None:
        return f"{model.name}: incomplete"
    rows = [[model.name, "Cases", "Overall", *(dimension.label for dimension in protocol.dimensions)]]
    for name, summary in [("All", model.totals.overall), *model.totals.categories.items()]:
        scores = (summary.overall, *summary.dimensions.values())
        rows.append([name, str(summary.count), *(f"{score:.2f}" for score in scores)])
    return table(rows)
