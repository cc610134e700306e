"""`editrank score` judges outputs on this machine."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from editrank.cases.benchmark import Benchmark
from editrank.cli import score_output
from editrank.cli.command import (
    add_outputs_arguments,
    add_part_arguments,
    add_table_arguments,
    check_name_flag,
    refusal_json,
    refusing,
)
from editrank.cli.host import Chosen
from editrank.cli.printing import fail, print_json, report_lines, say, show
from editrank.cli.score_output import estimate_json, estimate_lines
from editrank.evaluation.bundle_results import estimate_bundle, score_bundle
from editrank.judges import usual_protocol
from editrank.known.published import count_difference, paper_method_sentence
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report, expected_of
from editrank.outputs.run_record import find_record
from editrank.progress import progress_bar
from editrank.results.result import Ranking, Result, rank_results
from judging.models import Judge
from judging.services.direct import SiteJudge
from judging.services.judges import blind_spot_notice, default_judge_name, known_judges, register_judge
from judging.services.report_cards import published_as, report_card
from leaderboard.management.base import EditRankCommand
from leaderboard.management.host import Imported, SiteHost
from leaderboard.standings.caveats import difference_from_paper
from leaderboard.uploads import local_scoring

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]


def choose_judge(chosen: Chosen, name: str | None) -> Judge:
    """The named judge, or else that of the benchmark's board, or else the default for its protocol.

    A reward model has a protocol of its own, under which it scores any benchmark of single pictures.
    """
    benchmark = chosen.benchmark
    kind = known_judges().get(name or "")
    if name and kind:
        own_protocol = usual_protocol(kind)
        if own_protocol.own_judge and benchmark.can_be_scored_under(own_protocol):
            return register_judge(name, own_protocol)

    if isinstance(chosen, Imported):
        return local_scoring.choose_judge(chosen.version, benchmark.language, name)

    name = name or default_judge_name(benchmark.protocol, with_references=benchmark.has_references)
    return register_judge(name, benchmark.protocol)


def check(bundle: Bundle, chosen: Chosen, progress: Progress) -> Report:
    report = check_bundle(bundle, expected_of(chosen), LOCAL_LIMITS, progress)
    return replace(report, settled=0)  # Files outside the chosen cases are left out on purpose, and need no remark.


def with_name(report: Report, name: str | None) -> Report:
    check_name_flag(report, name)
    if not name:
        return report
    return replace(report, models=[replace(model, name=name, unreadable_folder="") for model in report.models])


def _caveats(chosen: Chosen, scored: Benchmark, judge: Judge) -> list[str]:
    """What a reader must know before quoting the scores. `scored` holds the cases that were judged."""
    sentences = []
    scored_categories = {case.leaf for case in scored}
    public_categories = {case.leaf for case in scored.all_cases if not case.hidden}
    if scored_categories != public_categories:
        sentences.append(f"Only these categories were scored: {', '.join(scored.categories)}.")
    if isinstance(chosen, Imported):
        sentences += chosen.version.note.splitlines()
        sentences.append(blind_spot_notice(judge.name, chosen.version))

    if name_in_paper := published_as(judge):
        difference = count_difference(judge.protocol_key, len(scored))
        if isinstance(chosen, Imported):
            difference = difference_from_paper(chosen.version, scored.language) or difference
        sentences.append(paper_method_sentence(name_in_paper, difference))
    return [sentence for sentence in sentences if sentence]


def made_for_other_cases(bundle: Bundle, report: Report, benchmark: Benchmark) -> list[str]:
    """A sentence for each model whose `run.json` shows that it was given other sources or instructions."""
    sentences = []
    for model in report.models:
        record = find_record(bundle, model)
        if record and benchmark.language in record.inputs and record.is_for_other_cases(benchmark):
            sentences.append(f"The outputs of {model.name} were made for other cases, of {record.benchmark}.")
    return sentences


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
        judge = choose_judge(chosen, options["judge"])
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
            report = check(bundle, chosen, progress)
        say("\n".join(report_lines(report)))
        report = with_name(report, options["name"])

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

        caveats = _caveats(chosen, results[0].benchmark, judge)
        caveats += made_for_other_cases(bundle, report, chosen.benchmark)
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
            score_output.write_text(options["latex"], ranking.latex())
        if options["report"]:
            ranking.save_report(options["report"])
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
            show(ranking.latex())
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
