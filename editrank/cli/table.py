"""`editrank table` joins saved scores into the table of a paper."""

import sys
from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from editrank.cli.command import Command
from editrank.cli.printing import fail, say, write_file
from editrank.evaluation.tables.columns import LAYOUTS
from editrank.evaluation.tables.joining import Choices, join
from editrank.evaluation.tables.scores import read_scores

#: Each format is also a method of the table.
_FORMATS_BY_SUFFIX = {".tex": "latex", ".md": "markdown", ".csv": "csv"}


class Table(Command):
    help = "Joins what `score --json` has printed into one table for a paper. It judges nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add("files", nargs="+", type=Path, metavar="FILE", help="what `editrank score --json` printed")

        add_format = parser.add_mutually_exclusive_group().add_argument
        add_format("--latex", dest="format", action="store_const", const="latex", help="write LaTeX")
        add_format("--markdown", dest="format", action="store_const", const="markdown", help="write Markdown (default)")
        add_format("--csv", dest="format", action="store_const", const="csv", help="write CSV")
        add("--out", type=Path, metavar="FILE", help="write to this file, whose suffix gives the default format")

        add("--columns", choices=LAYOUTS, help="default: one benchmark's categories, or several benchmarks' headlines")
        add("--subset", default="", metavar="S", help="count only the cases of this subset, such as intersection")
        add("--decimals", type=int, default=2, metavar="N", help="of each score (default: 2)")
        add("--intervals", action="store_true", help="give each total the margin of its 95%% interval")
        add("--no-facts", action="store_true", help="leave out the times, cost, refusals and spread between seeds")

        repeatable: dict[str, Any] = {"action": "append", "default": []}
        add("--model", **repeatable, metavar="M", help="show only this model of yours, in this order (repeatable)")
        add("--no-baseline", action="store_true", help="leave out the unchanged source")
        add("--published", **repeatable, type=Path, metavar="TABLE", help="add published rows of yours (repeatable)")
        add("--encoding", metavar="E", help="of that table, such as windows-1252 (default: UTF-8)")
        add("--no-published", action="store_true", help="leave out the published rows that come with EditRank")
        add("--keep", **repeatable, metavar="M", help="show only this one of those, in this order (repeatable)")

    def run(self, options: dict[str, Any]) -> None:
        out = options["out"]
        if out and out.resolve() in [path.resolve() for path in [*options["files"], *options["published"]]]:
            fail(f"--out would overwrite {out}, which the table is made from.", status=2)

        format_name = options["format"] or (_FORMATS_BY_SUFFIX.get(out.suffix.lower()) if out else "markdown")
        if not format_name:
            fail(f"The name {out} gives no format. Add --latex, --markdown or --csv.", status=2)

        choices = Choices(
            columns=options["columns"],
            subset=options["subset"],
            models=options["model"],
            baseline=not options["no_baseline"],
            published=options["published"],
            encoding=options["encoding"],
            known_published=not options["no_published"],
            keep=options["keep"],
            decimals=options["decimals"],
            intervals=options["intervals"],
            facts=not options["no_facts"],
        )
        table = join([given for path in options["files"] for given in read_scores(path)], choices)

        for note in table.notes:
            say(note)
        _write(getattr(table, format_name)(), out)


def _write(text: str, out: Path | None) -> None:
    """The text is UTF-8 even where it is sent to a file on Windows, whose own encoding lacks most letters."""
    content = text.encode(errors="replace")
    if out is None:
        sys.stdout.buffer.write(content)
    else:
        write_file(out, content)
