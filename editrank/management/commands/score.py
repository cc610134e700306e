from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.protocols.arithmetic import Totals, case_overall
from benchmarks.protocols.base import Protocol
from benchmarks.services.versions import choose_language, latest_version
from editrank.management.base import EditRankCommand, add_outputs_arguments, progress_bar
from editrank.management.cost_estimates import estimate_json, estimate_lines
from editrank.management.printing import table
from editrank.management.upload_report import report_lines
from judging.services.papers import published_as
from judging.services.report_cards import report_card
from leaderboard.standings.results import Status
from leaderboard.standings.spreadsheets import csv_lines
from leaderboard.uploads import local_scoring
from leaderboard.uploads.expected_files import expected_files_of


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
        version = latest_version(options["benchmark"])
        language = choose_language(version, options["language"])
        judge = local_scoring.choose_judge(version, language, options["judge"])
        with progress_bar("Checking") as progress:
            report = local_scoring.validate(options["outputs"], expected_files_of(version, language), progress)
        self.stderr.write("\n".join(report_lines(report)), style_func=str)
        board = {"benchmark": version.benchmark.slug, "version": version.number, "language": language}
        board |= {"judge": judge.name, "fingerprint": judge.fingerprint}
        if options["estimate"]:
            estimate = local_scoring.estimate(options["outputs"], report, version, language, judge)
            if options["json"]:
                self.print_json(board | {"estimate": estimate_json(estimate)})
            else:
                self.stdout.write(f"{version} ({language}), judged by {judge}")
                self.stdout.write("\n".join(estimate_lines(estimate)))
            return

        with progress_bar("Judging") as progress:
            models = local_scoring.score(options["outputs"], report, version, language, judge, progress)
        if options["csv"]:
            _write_csv(options["csv"], board, models, version.protocol)
        if options["json"]:
            method = {"published_as": published_as(judge) or None, "prompts": judge.prompts}
            self.print_json(board | method | {"models": [_model_json(model) for model in models]})
        else:
            self.stdout.write(
                f"{version} ({language}), judged by {judge.full_name}, scale {version.protocol.total_scale}"
            )
            self.stdout.write(report_card(judge).trust)
            for dimension in judge.protocol.asked:
                if dimension.prompt:
                    self.stdout.write(f"{dimension.label} is asked in this site's own words: {dimension.prompt}")
            if name := published_as(judge):
                self.stdout.write(f"This is the paper's own method, with {name}.")
            for model in models:
                self.stdout.write("\n" + "\n\n".join(_tables(model, version.protocol)))
        failed = [(model, one) for model in models for one in model.results if one.status == Status.FAILED]
        if failed:
            lines = [f"\n{model.name}, {one.case.category.folder}/{one.case.key}: {one.note}" for model, one in failed]
            self.fail(f"The judge failed on some cases, so their models have no total.{''.join(lines[:20])}")

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return super().refusal_json(error) | {"models": []}


def _write_csv(path: Path, board: dict[str, Any], models: list[local_scoring.ModelScores], protocol: Protocol) -> None:
    rows: list[list[object]] = [["model", "category", "id", "status", "overall", *protocol.keys, *board]]
    for model in models:
        for one in model.results:
            scores = [case_overall(protocol, one.scores) if one.scores else None, *map(one.scores.get, protocol.keys)]
            rows.append([model.name, one.case.category.folder, one.case.key, one.status, *scores, *board.values()])
    try:
        path.write_text("".join(csv_lines(rows)), "utf-8", newline="")
    except OSError as error:
        raise RefusalError(
            f"{path} cannot be written: {error.strerror}. The verdicts are kept for the next try."
        ) from error


def _model_json(model: local_scoring.ModelScores) -> dict[str, Any]:
    return {
        "name": model.name,
        **_totals_json(model.totals),
        "subsets": {key: _totals_json(totals) for key, totals in model.subsets.items()},
        "authors_overall": model.authors.overall.overall if model.authors.overall else None,
        "cases": [
            {"id": one.case.key, "category": one.case.category.folder, "status": one.status, "scores": one.scores}
            for one in model.results
        ],
    }


def _totals_json(totals: Totals) -> dict[str, Any]:
    overall, categories = totals.overall, totals.categories
    return {
        "overall": overall.overall if overall else None,
        "dimensions": overall.dimensions if overall else {},
        "accuracy": overall.accuracy if overall else None,
        "categories": {key: summary.overall for key, summary in categories.items()},
        "category_dimensions": {key: summary.dimensions for key, summary in categories.items()},
    }


def _tables(model: local_scoring.ModelScores, protocol: Protocol) -> Iterator[str]:
    parents = {one.case.category.key: one.case.category.parent for one in model.results}
    for subset, totals in {"": model.totals, **model.subsets}.items():
        title = f"{model.name}, {subset} only" if subset else model.name
        if totals.overall is None:
            yield f"{title}: incomplete"
            continue
        accuracy = ["Accuracy"] if protocol.arithmetic.accuracy_among else []
        rows = [[title, "Cases", "Overall", *(dimension.label for dimension in protocol.dimensions), *accuracy]]
        places = {key: place for place, key in enumerate(totals.categories)}
        order = sorted(places, key=lambda key: places[parent.key if (parent := parents.get(key)) else key])
        for name, summary in [("All", totals.overall), *((key, totals.categories[key]) for key in order)]:
            scores = [summary.overall, *map(summary.dimensions.get, protocol.keys), *[summary.accuracy] * len(accuracy)]
            cells = ("-" if score is None else f"{score:.2f}" for score in scores)
            rows.append(["  " * bool(parents.get(name)) + name, str(summary.count), *cells])
        yield table(rows)
    authors = model.authors.overall
    if authors and authors.count < len(model.results):
        yield f"With the missing outputs left out, as the authors' script does: {authors.overall:.2f} overall."
