"""`editrank figure` draws a paper's qualitative figure from outputs."""

import re
import shlex
from argparse import ArgumentParser, ArgumentTypeError
from dataclasses import replace
from pathlib import Path
from typing import Any

from editrank.cli.command import (
    Command,
    add_instruction_argument,
    add_outputs_arguments,
    add_table_arguments,
    check_name_flag,
    positive,
)
from editrank.cli.printing import fail, print_json, say, show, write_file
from editrank.errors import RefusalError
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS
from editrank.outputs.check import match_bundle
from editrank.outputs.report import Report
from editrank.outputs.runs import first_runs, note_causes
from editrank.results.figures import choosing, content
from editrank.results.figures.drawing import DPI, FORMATS, PAGE_WIDTH, Drawing, Style, draw, require_typst
from editrank.results.figures.layout import INCH

#: Without `--limit`, the rule takes this many cases, or as many of them as one page holds.
USUAL_CASES = 6
MAX_CASES = 100
#: A point is TeX's, so that what `\the\textwidth` prints can be given as it is.
_UNITS_IN_AN_INCH = {"in": 1, "cm": 2.54, "mm": 25.4, "pt": 72.27}


class Figure(Command):
    help = "Draws outputs side by side for a paper, with a row for each case and a column for each model."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add_outputs_arguments(parser, "an imported benchmark's slug, a folder of cases, or a known name")
        add = parser.add_argument
        add("--out", type=Path, required=True, metavar="FILE", help="a .pdf or a .png")
        add("--overwrite", action="store_true", help="replace that file if it exists")
        add("--case", action="append", default=[], metavar="C", help="show this ID or CATEGORY/ID (repeatable)")
        add("--model", action="append", default=[], metavar="M", help="show this NAME or NAME=TITLE (repeatable)")
        add("--name", metavar="N", help="the title of a single model's column (default: its folder's name)")
        add("--limit", type=positive, metavar="N", help=f"pick N cases (default: up to {USUAL_CASES}, on one page)")
        add("--category", action="append", default=[], metavar="C", help="pick only from this category (repeatable)")
        add("--seed", type=int, metavar="N", help="pick the cases with this seed (default: 0)")
        add("--width", type=width, default=PAGE_WIDTH, metavar="W", help="such as 3.25in or 12cm (default: 6.875in)")
        add("--dpi", type=int, default=DPI, metavar="N", help=f"the pictures' resolution (default: {DPI})")
        add("--font", type=Path, action="append", default=[], metavar="FILE", help="a .ttf, .otf or .ttc (repeatable)")
        add("--site", metavar="URL", help="download the benchmark from this site. No output is sent")
        add("--protocol", metavar="P", help="for a folder of cases: its protocol")
        add_instruction_argument(parser)
        add_table_arguments(parser)

    def run(self, options: dict[str, Any]) -> None:
        style = _style(options)
        _check_choice(options)
        _check_out(options["out"], overwrite=options["overwrite"])
        require_typst()

        chosen = self.host.choose_benchmark(options | {"limit": None})  # The limit is for the figure's own rule.
        benchmark = chosen.benchmark
        cases = [choosing.case_named(benchmark, name) for name in options["case"]]

        with open_path(options["outputs"], LOCAL_LIMITS) as bundle:
            # Only the files that are shown get decoded, so a large folder costs no more than a small one.
            report = first_runs(match_bundle(bundle, chosen.expected(), LOCAL_LIMITS))
            note_causes(bundle, report)
            _say_what_was_found(report)
            models = _models(report, options)

            rule = "The cases are those that --case names."
            if not cases:
                candidates, rule = choosing.pick_cases(benchmark, models, options["seed"] or 0)
                cases = candidates[: options["limit"] or USUAL_CASES]

            figure = choosing.figure_of(bundle, benchmark, models, cases)
            drawing = draw(figure, style)
            while drawing.pages > 1 and len(cases) > 1 and not (options["case"] or options["limit"]):
                cases = cases[: max(1, drawing.cases_on_first_page)]
                drawing = draw(replace(figure, examples=figure.examples[: len(cases)]), style)

        write_file(options["out"], drawing.content)
        _report(options, figure, [case.name for case in cases], rule, drawing)


def width(text: str) -> float:
    """The argparse type of a width with its unit. It gives points."""
    found = re.fullmatch(r"(\d+\.?\d*)\s*(in|cm|mm|pt)", text.strip().lower())
    inches = float(found[1]) / _UNITS_IN_AN_INCH[found[2]] if found else 0
    if not 2 <= inches <= 20:
        raise ArgumentTypeError("must be from 2 to 20 inches and have its unit, such as 3.25in, 12cm, 90mm or 397pt")
    return inches * INCH


def _style(options: dict[str, Any]) -> Style:
    file_format = options["out"].suffix.lower().removeprefix(".")
    if file_format not in FORMATS:
        fail(f"--out must end in .pdf or .png, and {options['out']} does not.", status=2)
    if not 72 <= options["dpi"] <= 1200:
        fail("--dpi must be from 72 to 1200.", status=2)
    return Style(file_format, options["width"], options["dpi"], options["font"])


def _check_choice(options: dict[str, Any]) -> None:
    if options["case"] and (options["limit"] or options["category"] or options["seed"] is not None):
        fail("--case names the cases, so it cannot go with --limit, --category or --seed.", status=2)
    if options["name"] and options["model"]:
        fail("--name cannot go with --model. Give a column its title with --model NAME=TITLE.", status=2)
    if max(len(options["case"]), options["limit"] or 0) > MAX_CASES:
        fail(f"A figure can have {MAX_CASES} cases at most.", status=2)


def _check_out(path: Path, *, overwrite: bool) -> None:
    if path.exists() and not overwrite:
        raise RefusalError(f"{path} exists already. Give --overwrite to replace it.")


def _say_what_was_found(report: Report) -> None:
    lines = [f"{model.name}: {len(model.matched)} of {model.expected} outputs matched" for model in report.models]
    if problems := report.all_problems():
        first = problems[0]
        lines.append(f"{first.path} {first.reason}. `editrank validate` lists all such files: {len(problems):,}.")
    say("\n".join([*lines, *report.notices, *report.hints]))


def _models(report: Report, options: dict[str, Any]) -> list[choosing.Model]:
    check_name_flag(report, options["name"])
    models = choosing.choose_models(report, options["model"])
    return [replace(model, title=options["name"] or model.title) for model in models]


def _report(options: dict[str, Any], figure: content.Figure, cases: list[str], rule: str, drawing: Drawing) -> None:
    path = options["out"]
    if drawing.pages > 1 and path.suffix.lower() == ".pdf":
        say(f"It takes {drawing.pages} pages. LaTeX shows the first, and the next with \\includegraphics[page=2].")
    elif drawing.pages > 1:
        say("It is taller than a page. Take fewer cases, or a PDF, which is split into pages.")

    if options["json"]:
        facts = {"file": str(path), "pages": drawing.pages, "models": figure.models, "cases": cases, "rule": rule}
        print_json({"ok": True} | facts)
        return

    show(f"The figure is in {path} ({len(drawing.content) / 1e3:,.0f} kB).")
    show(rule)
    if not options["case"]:
        show("To repeat it: " + " ".join(f"--case {shlex.quote(name)}" for name in cases))
