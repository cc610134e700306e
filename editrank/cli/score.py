"""`editrank score` judges outputs on this machine."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from editrank.cli import score_best, score_gate, score_output
from editrank.cli.command import (
    Command,
    add_instruction_argument,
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
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Report
from editrank.outputs.runs import first_runs, rename
from editrank.outputs.several import open_outputs
from editrank.progress import progress_bar
from editrank.results.gate import Gate

_STANDARD_OUTPUT = Path("-")
#: An entry has its own site, language and name, and its repeat is a comparison, with no files.
_NOT_FOR_AN_ENTRY = (
    "site",
    "language",
    "name",
    "report",
    "csv",
    "latex",
    "no_baseline",
    "instruction",
    "best",
    "against",
)


class Score(Command):
    help = "Judges outputs on this machine, and publishes nothing. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument(
            "outputs",
            nargs="+",
            metavar="OUTPUTS",
            help="zips, tar.gz files, folders or JSON lists, each with one model or several. "
            "Or the address of an entry to repeat",
        )
        parser.add_argument("--name", metavar="N", help="the model's name in the results (default: its folder's)")
        parser.add_argument("--private", action="store_true", help="for an entry that is not public: send your token")

        cases = parser.add_argument_group("the cases")
        add = cases.add_argument
        add("--benchmark", metavar="S", help="a slug, a folder of cases or of photographs, or a known name")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add("--site", metavar="URL", help="download the benchmark from this site. No output is sent")
        add("--protocol", metavar="P", help="for a folder of cases: the protocol to judge under")
        add_part_arguments(cases)
        add_instruction_argument(cases)
        add_table_arguments(cases)

        add = parser.add_argument_group("the judge").add_argument
        add(
            "--judge",
            action="append",
            default=[],
            metavar="J",
            help="default: the judge of the benchmark's board. Give it again for a second opinion",
        )
        add("--second-limit", type=positive, metavar="N", help="ask the second judge about a sample of N cases")
        add("--no-baseline", action="store_true", help="do not judge the unchanged source for the ranking and report")
        add("--estimate", action="store_true", help="print the calls, tokens and dollars of a run, and spend nothing")

        choosing = parser.add_argument_group("choosing between models")
        score_best.add_arguments(choosing)
        score_gate.add_arguments(choosing)

        results = parser.add_argument_group("the results")
        add = results.add_argument
        add_json_argument(results)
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

    def needs_database(self, options: dict[str, Any]) -> bool:
        return not _is_for_an_entry(options)

    def warn_of_variables(self, options: dict[str, Any]) -> None:
        """An entry names its judge's model, without which an endpoint's variables would seem to have no effect."""
        if not _is_for_an_entry(options):
            super().warn_of_variables(options)

    def run(self, options: dict[str, Any]) -> None:
        _check_judge_flags(options)
        score_best.check_flags(options)
        score_gate.check_flags(options)
        if _is_for_an_entry(options):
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

        with _checked(options["outputs"], cases, options["name"]) as (bundle, report):
            task = Task(bundle, report, cases, judging, _wants_baseline(options, report, cases))
            if options["best"]:
                score_best.show_best(task, options)
                return

            against = score_gate.find_against(task, options)
            second = task.for_second_judge(second_judging, options["second_limit"]) if second_judging else None
            if options["estimate"]:
                show_estimate(task, second, as_json=options["json"])
                return

            scored = task.score()
            if second:
                scored = scored.with_second_opinion(_second_scores(second))
            gate = score_gate.run_gate(scored, against, options)
            _write_results(scored, gate, options)
        scored.fail_if_incomplete()
        score_gate.fail_if_worse(gate, options)

    def _choose_judges(self, cases: Cases, names: list[str]) -> tuple[Judging, Judging | None]:
        first = self.host.choose_judge(cases, names[0] if names else None)
        if len(names) < 2:
            return first, None

        second = self.host.choose_judge(cases, names[1])
        if second.judge.fingerprint == first.judge.fingerprint:
            raise RefusalError(f"{names[0]} and {names[1]} are the same judge here. A second opinion needs another.")
        return first, second


def _is_for_an_entry(options: dict[str, Any]) -> bool:
    return any(map(is_address, options["outputs"]))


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
    if len(options["outputs"]) > 1:
        fail("An entry is repeated by itself. To score it beside other outputs, download its own.", status=2)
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
    if not all(options["outputs"]):
        fail("One of OUTPUTS is empty. Name a folder or an archive.", status=2)
    if options["private"]:
        fail("--private is for the address of an entry.", status=2)

    files = [options[key].resolve() for key in ("report", "csv", "latex") if options[key]]
    if options["json"] and options["latex"] == _STANDARD_OUTPUT:
        fail("With --json, --latex needs a file.", status=2)
    if options["estimate"] and files:
        fail("--estimate judges nothing, so it cannot go with --report, --csv or --latex.", status=2)
    if len(set(files)) < len(files):
        fail("--report, --csv and --latex each need a file of their own.", status=2)


@contextmanager
def _checked(paths: list[str], cases: Cases, name: str | None) -> Iterator[tuple[Bundle, Report]]:
    """Open and check the outputs, and say what was found. `name` replaces that of the one model."""
    with ExitStack() as stack:
        with progress_bar("Checking") as progress:
            bundle, report = stack.enter_context(open_outputs(list(map(Path, paths)), cases.expected(), progress))

        # Files outside the chosen cases are left out on purpose, and need no remark.
        say("\n".join(report_lines(replace(report, settled=0))))

        check_name_flag(first_runs(report), name)
        if name:
            rename(report.models, name)
        yield bundle, report


def _wants_baseline(options: dict[str, Any], report: Report, cases: Cases) -> bool:
    """The unchanged source costs as much to judge as a model, so one model's plain scores go without it."""
    if options["no_baseline"] or not cases.benchmark.protocol.has_original:
        return False
    return len(report.runs_by_model()) > 1 or bool(options["report"])


def _second_scores(task: Task) -> Scored:
    try:
        return task.score()
    except JudgeUnavailableError as error:
        raise RefusalError(
            f"The second judge, {task.judging.judge.name}, has stopped. {error}\n"
            "The answers so far are stored. To see the first judge's scores now, leave out the second --judge."
        ) from error


def _write_results(scored: Scored, gate: Gate | None, options: dict[str, Any]) -> None:
    if options["csv"]:
        write_file(options["csv"], score_output.scores_csv(scored).encode(errors="replace"))
    if options["latex"] and options["latex"] != _STANDARD_OUTPUT:
        write_file(options["latex"], score_output.scores_latex(scored).encode())
    if options["report"]:
        scored.ranking.save_report(options["report"])
        say(f"The report is in {options['report']}.")

    if options["json"]:
        print_json(score_output.scores_json(scored, options["limit"], options["category"]) | score_gate.gate_json(gate))
    elif options["latex"] == _STANDARD_OUTPUT:
        show(score_output.scores_latex(scored))
    else:
        show(score_output.scores_text(scored))
    score_gate.show_gate(gate, options)
