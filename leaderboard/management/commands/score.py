"""`editrank score` judges outputs on this machine."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from editrank.results.latex_table import latex_table
from editrank.results.ranking import Ranking, rank_results

from editrank.cases.benchmark import Benchmark
from editrank.cli import score_output
from editrank.cli.command import add_outputs_arguments, add_part_arguments, add_table_arguments, refusal_json, refusing
from editrank.cli.host import Chosen
from editrank.cli.printing import fail, print_json, report_lines, say, show
from editrank.cli.score_output import estimate_json, estimate_lines
from editrank.evaluation.bundle_results import estimate_bundle, score_bundle
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.progress import progress_bar
from editrank.results.report import write_report
from editrank.results.result import Result
from judging.models import Judge
from judging.services.direct import SiteJudge
from judging.services.report_cards import published_as, report_card
from leaderboard.management import scoring_files
from leaderboard.management.base import EditRankCommand
from leaderboard.management.host import Imported, SiteHost

_STANDARD_OUTPUT = Path("-")


class Command(EditRankCommand):
    help = "Judges outputs on this machine, and publishes nothing. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: CommandParser) -> None:
        add_outputs_arguments(parser, "an imported benchmark's slug, a folder of cases, or a known name")
        add = parser.add_argument
        add("--judge", metavar="J", help="default: the judge of the benchmark's board")
        add("--protocol", metavar="P", help="for a folder of cases: the protocol to judge under")
        add("--name", metavar="N", help="the model's name in the results (default: its folder's)")
        add_part_arguments(parser)
        add_table_arguments(parser)
        add("--report", type=Path, metavar="FILE", help="also write an HTML page with the scores and pictures")
        add("--csv", type=Path, metavar="FILE", help="also write every case's scores to this file")
        add(
            "--latex",
            type=Path,
            nargs="?",
            const=_STANDARD_OUTPUT,
            metavar="FILE",
            help="also write the ranking as a LaTeX table, or without FILE print only that",
        )
        add("--no-baseline", action="store_true", help="do not judge the unchanged source for the ranking and report")
        add("--estimate", action="store_true", help="print the calls, tokens and dollars of a run, and spend nothing")

    def run(self, options: dict[str, Any]) -> None:
        self._check_files(options)
        chosen = SiteHost().choose_benchmark(options)
        judge = scoring_files.choose_judge(chosen, options["judge"])
        with open_path(options["outputs"], LOCAL_LIMITS) as bundle:
            self._score(options, bundle, chosen, judge)

    def _check_files(self, options: dict[str, Any]) -> None:
        files = [options[key].resolve() for key in ("report", "csv", "latex") if options[key]]
        if options["json"] and options["latex"] == _STANDARD_OUTPUT:
            fail("With --json, --latex needs a file.", status=2)
        if options["estimate"] and files:
            fail("--estimate judges nothing, so it cannot go with --report, --csv or --latex.", status=2)
        if len(set(files)) < len(files):
            fail("--report, --csv and --latex each need a file of their own.", status=2)

    def _score(self, options: dict[str, Any], bundle: Bundle, chosen: Chosen, judge: Judge) -> None:
        with progress_bar("Checking") as progress:
            report = scoring_files.check(bundle, chosen, progress)
        say("\n".join(report_lines(report)))
        report = scoring_files.with_name(report, options["name"])

        # It costs as much to judge as a model, so one model's plain scores go without it.
        baseline = not options["no_baseline"] and (len(report.models) > 1 or bool(options["report"]))

        site_judge = SiteJudge(judge, chosen.benchmark.protocol)
        if options["estimate"]:
            estimate = estimate_bundle(
                bundle, report, chosen.benchmark, site_judge, site_judge.store, baseline=baseline
            )
            if options["json"]:
                print_json(_board(chosen, judge) | {"estimate": estimate_json(estimate)})
            else:
                show("\n".join([_title(chosen, chosen.benchmark, judge), *estimate_lines(estimate)]))
            return

        with progress_bar("Judging") as progress:
            results, unchanged = score_bundle(
                bundle, report, chosen.benchmark, site_judge, site_judge.store, progress, baseline=baseline
            )

        caveats = scoring_files.caveats(chosen, results[0].benchmark, judge)
        caveats += scoring_files.made_for_other_cases(bundle, report, chosen.benchmark)
        ranking = rank_results(results, unchanged, caveats)
        self._write_files(options, _board(chosen, judge), results, ranking)
        self._print(options, chosen, judge, results, ranking)
        self._fail_if_judge_failed(results)

    def _write_files(
        self, options: dict[str, Any], board: dict[str, Any], results: Sequence[Result], ranking: Ranking
    ) -> None:
        if options["csv"]:
            score_output.write_text(options["csv"], score_output.scores_csv(board, results, ranking))
        if options["latex"] and options["latex"] != _STANDARD_OUTPUT:
            score_output.write_text(options["latex"], latex_table(ranking))
        if options["report"]:
            write_report(options["report"], ranking)
            say(f"The report is in {options['report']}.")

    def _print(
        self, options: dict[str, Any], chosen: Chosen, judge: Judge, results: Sequence[Result], ranking: Ranking
    ) -> None:
        scored = ranking.first.benchmark
        if options["json"]:
            method = {"published_as": published_as(judge) or None, "prompts": judge.prompts, "caveats": ranking.caveats}
            part = {
                "limit": options["limit"],
                "only_categories": options["category"],
                "hidden_cases": scored.hidden_count,
            }
            print_json(_board(chosen, judge) | method | part | score_output.scores_json(results, ranking))
            return
        if options["latex"] == _STANDARD_OUTPUT:
            show(latex_table(ranking))
            return

        show(f"{_title(chosen, scored, judge)}, scale {judge.protocol.total_scale}")
        show(f"{report_card(judge).trust} {ranking.training_warning}".strip())

        for dimension in judge.protocol.asked:
            if dimension.prompt:
                show(f"{dimension.label} is asked in this site's own words: {dimension.prompt}")
        for caveat in ranking.caveats:
            show(caveat)

        tables = [score_output.ranking_table(ranking)]
        if len(results) == 1:
            tables += score_output.model_tables(results[0])
        show("\n" + "\n\n".join(tables))

    def _fail_if_judge_failed(self, results: Sequence[Result]) -> None:
        failures = []
        for result in results:
            failures += [f"{result.name}, {failure.case.name}: {failure.note}" for failure in result.failures]

        if failures:
            fail("\n".join(["The judge failed on some cases, so their models have no total.", *failures[:20]]))

    def handle(self, *args: Any, **options: Any) -> None:
        with refusing(options, lambda error: refusal_json(error) | {"models": []}), SiteHost().ready(True):
            self.run(options)


def _board(chosen: Chosen, judge: Judge) -> dict[str, Any]:
    """Two scores can be compared only if all of these are equal."""
    return {
        "benchmark": chosen.benchmark.name,
        "version": chosen.version.number if isinstance(chosen, Imported) else None,
        "language": chosen.benchmark.language,
        "judge": judge.name,
        "fingerprint": judge.fingerprint,
    }


def _title(chosen: Chosen, benchmark: Benchmark, judge: Judge) -> str:
    is_all = benchmark.is_whole and not benchmark.hidden_count
    part = "" if is_all else f", {benchmark.size_in_words}"
    return f"{getattr(chosen, 'version', benchmark.name)} ({benchmark.language}){part}, judged by {judge.full_name}"
