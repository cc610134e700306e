"""`editrank score` judges outputs on this machine."""

from argparse import ArgumentParser
from dataclasses import replace
from pathlib import Path
from typing import Any

from editrank.cli import score_output
from editrank.cli.command import (
    Command,
    add_json_argument,
    add_part_arguments,
    add_table_arguments,
    check_name_flag,
    positive,
)
from editrank.cli.host import Cases, Judging, table_options
from editrank.cli.printing import fail, print_json, report_lines, say, show, write_file
from editrank.cli.score_entry import repeat_entry
from editrank.cli.score_estimate import show_estimate
from editrank.cli.score_judging import Scored, Task
from editrank.client.entries import is_address
from editrank.errors import RefusalError
from editrank.judges.base import JudgeUnavailableError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report
from editrank.progress import progress_bar

_STANDARD_OUTPUT = Path("-")
#: An entry has its own site, language and name, and its repeat is a comparison, with no files.
_NOT_FOR_AN_ENTRY = ("site", "language", "name", "report", "csv", "latex", "no_baseline")


class Score(Command):
    help = "Judges outputs on this machine, and publishes nothing. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "outputs",
            metavar="OUTPUTS",
            help="a zip, tar.gz or folder with one model or several, a JSON list, or the address of an entry to repeat",
        )
        add("--benchmark", metavar="S", help="an imported benchmark's slug, a folder of cases, or a known name")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add_json_argument(parser)
        add(
            "--judge",
            action="append",
            default=[],
            metavar="J",
            help="default: the judge of the benchmark's board. Give it again for a second opinion",
        )
        add("--second-limit", type=positive, metavar="N", help="ask the second judge about a sample of N cases")
        add("--site", metavar="URL", help="download the benchmark from this site. No output is sent")
        add("--private", action="store_true", help="for an entry that is not public: send its site your token")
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
            help="also write the table that `editrank table --latex` gives, or without FILE print only that",
        )
        add("--no-baseline", action="store_true", help="do not judge the unchanged source for the ranking and report")
        add("--estimate", action="store_true", help="print the calls, tokens and dollars of a run, and spend nothing")

    def needs_database(self, options: dict[str, Any]) -> bool:
        return not is_address(options["outputs"])

    def warn_of_variables(self, options: dict[str, Any]) -> None:
        """An entry names its judge's model, without which an endpoint's variables would seem to have no effect."""
        if not is_address(options["outputs"]):
            super().warn_of_variables(options)

    def run(self, options: dict[str, Any]) -> None:
        _check_judge_flags(options)
        if is_address(options["outputs"]):
            _check_entry_flags(options)
            repeat_entry(self.host, options)
        else:
            _check_outputs_flags(options)
            self._score_outputs(options)

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return super().refusal_json(error) | {"models": []}

    def _score_outputs(self, options: dict[str, Any]) -> None:
        cases = self.host.choose_benchmark(options)
        judging, second_judging = self._choose_judges(cases, options["judge"])

        with open_path(Path(options["outputs"]), LOCAL_LIMITS) as bundle:
            report = _checked(bundle, cases, options["name"])
            task = Task(bundle, report, cases, judging, _wants_baseline(options, report, cases))
            second = task.for_second_judge(second_judging, options["second_limit"]) if second_judging else None
            if options["estimate"]:
                show_estimate(task, second, as_json=options["json"])
                return

            scored = task.score()
            if second:
                scored = scored.with_second_opinion(_second_scores(second))
            _write_results(scored, options)
        scored.fail_if_incomplete()

    def _choose_judges(self, cases: Cases, names: list[str]) -> tuple[Judging, Judging | None]:
        first = self.host.choose_judge(cases, names[0] if names else None)
        if len(names) < 2:
            return first, None

        second = self.host.choose_judge(cases, names[1])
        if second.judge.fingerprint == first.judge.fingerprint:
            raise RefusalError(f"{names[0]} and {names[1]} are the same judge here. A second opinion needs another.")
        return first, second


def _check_judge_flags(options: dict[str, Any]) -> None:
    names = options["judge"]
    if len(names) > 2:
        fail(f"--judge was given {len(names)} times. It takes one judge, and another for a second opinion.", status=2)
    if len(set(names)) < len(names):
        fail(f"--judge names {names[0]} twice. A second opinion needs another judge.", status=2)
    if not all(names):
        fail("--judge needs a judge's name.", status=2)
    if options["second_limit"] and len(names) < 2:
        fail("--second-limit is for a second judge. Give --judge twice, or use --limit.", status=2)


def _check_entry_flags(options: dict[str, Any]) -> None:
    for key in _NOT_FOR_AN_ENTRY:
        if options[key]:
            fail(f"--{key.replace('_', '-')} cannot go with the address of an entry.", status=2)
    if len(options["judge"]) > 1:
        fail("An entry is repeated with one judge. For a second opinion, download its outputs.", status=2)
    if not options["benchmark"] and (options["protocol"] or table_options(options)):
        fail("--protocol, --column, --split and --encoding are for the cases that --benchmark names.", status=2)


def _check_outputs_flags(options: dict[str, Any]) -> None:
    if not options["benchmark"]:
        fail("--benchmark is required, unless OUTPUTS is the address of an entry.", status=2)
    if options["private"]:
        fail("--private is for the address of an entry.", status=2)

    files = [options[key].resolve() for key in ("report", "csv", "latex") if options[key]]
    if options["json"] and options["latex"] == _STANDARD_OUTPUT:
        fail("With --json, --latex needs a file.", status=2)
    if options["estimate"] and files:
        fail("--estimate judges nothing, so it cannot go with --report, --csv or --latex.", status=2)
    if len(set(files)) < len(files):
        fail("--report, --csv and --latex each need a file of their own.", status=2)


def _checked(bundle: Bundle, cases: Cases, name: str | None) -> Report:
    """Check the outputs and say what was found. `name` replaces that of the one model."""
    with progress_bar("Checking") as progress:
        report = check_bundle(bundle, cases.expected(), LOCAL_LIMITS, progress)

    # Files outside the chosen cases are left out on purpose, and need no remark.
    say("\n".join(report_lines(replace(report, settled=0))))

    check_name_flag(report, name)
    if not name:
        return report
    return replace(report, models=[replace(model, name=name, unreadable_folder="") for model in report.models])


def _wants_baseline(options: dict[str, Any], report: Report, cases: Cases) -> bool:
    """The unchanged source costs as much to judge as a model, so one model's plain scores go without it."""
    if options["no_baseline"] or not cases.benchmark.protocol.has_original:
        return False
    return len(report.models) > 1 or bool(options["report"])


def _second_scores(task: Task) -> Scored:
    try:
        return task.score()
    except JudgeUnavailableError as error:
        raise RefusalError(
            f"The second judge, {task.judging.judge.name}, has stopped. {error}\n"
            "The answers so far are stored. To see the first judge's scores now, leave out the second --judge."
        ) from error


def _write_results(scored: Scored, options: dict[str, Any]) -> None:
    if options["csv"]:
        write_file(options["csv"], score_output.scores_csv(scored).encode(errors="replace"))
    if options["latex"] and options["latex"] != _STANDARD_OUTPUT:
        write_file(options["latex"], score_output.scores_latex(scored).encode())
    if options["report"]:
        scored.ranking.save_report(options["report"])
        say(f"The report is in {options['report']}.")

    if options["json"]:
        print_json(score_output.scores_json(scored, options["limit"], options["category"]))
    elif options["latex"] == _STANDARD_OUTPUT:
        show(score_output.scores_latex(scored))
    else:
        show(score_output.scores_text(scored))
