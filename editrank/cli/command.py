"""What the commands share: their base, and their common flags."""

import argparse
import getpass
import os
import sys
from argparse import ArgumentParser
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from editrank.cli.host import Host
from editrank.cli.printing import fail, print_json
from editrank.errors import RefusalError, require_full_install
from editrank.folders import data_folder_path
from editrank.judges.variables import warn_of_unknown
from editrank.outputs.paths import require_names
from editrank.outputs.report import Report

#: What the light install leaves out, and only some judges import.
_FULL_INSTALL_ONLY = ("imagehash", "peft", "safetensors", "skimage", "torch", "torchvision", "transformers")


class Command:
    """A subclass implements `add_arguments` and `run`. A refusal becomes a plain message and exit status 1."""

    help: str

    def __init__(self, name: str, host: Host | None = None) -> None:
        self.name = name
        self.host = host or Host()

    def add_arguments(self, parser: ArgumentParser) -> None:
        """Add the command's own flags."""

    def run(self, options: dict[str, Any]) -> None:
        raise NotImplementedError

    def needs_database(self, options: dict[str, Any]) -> bool:
        """Whether a site that runs this command must make its database ready first."""
        return False

    def uses_site(self, options: dict[str, Any]) -> bool:
        """Whether the site should run this command, where it is installed."""
        has_database = data_folder_path().is_dir() or bool(os.environ.get("DATABASE_URL"))
        may_name_a_slug = bool(options.get("benchmark")) and not options.get("site")
        return self.needs_database(options) or (has_database and may_name_a_slug)

    def warn_of_variables(self, options: dict[str, Any]) -> None:
        warn_of_unknown({name: value for name, value in os.environ.items() if value})

    def refusal_json(self, error: RefusalError) -> dict[str, Any]:
        return {"ok": False, "error": str(error)}

    def parser(self) -> ArgumentParser:
        parser = ArgumentParser(prog=f"editrank {self.name}", description=self.help)
        parser.register("action", None, _StoreOnce)
        _add_django_arguments(parser)
        self.add_arguments(parser)
        return parser

    def parse(self, arguments: Sequence[str]) -> dict[str, Any]:
        """Return the options. They hold the `arguments` too, for a command that has workers repeat it."""
        return vars(self.parser().parse_args(arguments)) | {"arguments": list(arguments)}

    def execute(self, options: dict[str, Any]) -> None:
        if options["pythonpath"]:
            sys.path.insert(0, options["pythonpath"])

        self.warn_of_variables(options)

        try:
            with self.host.ready(self.needs_database(options)), _naming_the_full_install(f"editrank {self.name}"):
                self.run(options)
        except RefusalError as error:
            if options.get("json"):
                print_json(self.refusal_json(error))
            fail(str(error))


@contextmanager
def _naming_the_full_install(command: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name in _FULL_INSTALL_ONLY:
            require_full_install(f"To use {error.name}, {command}", error.name)
        raise


class _StoreOnce(argparse.Action):
    """Store a flag's value, and refuse a second one. Left to itself, argparse keeps the last without a word."""

    def __call__(
        self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, values: Any, flag: str | None = None
    ) -> None:
        given = vars(namespace).setdefault("given_values", {})
        earlier = given.setdefault(self.dest, values)
        if earlier != values:
            parser.error(f"{flag} takes one value, and was given both '{earlier}' and '{values}'.")
        setattr(namespace, self.dest, values)


def _add_django_arguments(parser: ArgumentParser) -> None:
    """Django's own commands take these flags, so a script may give them to any command. They are not listed."""
    parser.add_argument("--version", action="version", version=_version(), help=argparse.SUPPRESS)
    parser.add_argument("-v", "--verbosity", type=int, choices=range(4), help=argparse.SUPPRESS)
    for flag in ("--settings", "--pythonpath"):
        parser.add_argument(flag, help=argparse.SUPPRESS)
    for flag in ("--traceback", "--no-color", "--force-color"):
        parser.add_argument(flag, action="store_true", help=argparse.SUPPRESS)


def _version() -> str:
    installed = [*distributions(name="editrank"), *distributions(name="editrank-slim")]
    return installed[0].version if installed else "unknown"


def add_outputs_arguments(parser: ArgumentParser, benchmark_help: str = "the benchmark's slug") -> None:
    parser.add_argument(
        "outputs",
        type=Path,
        metavar="OUTPUTS",
        help="a zip, tar.gz or folder with one model or several, or a JSON list",
    )
    parser.add_argument("--benchmark", required=True, metavar="S", help=benchmark_help)
    parser.add_argument("--language", metavar="L", help="for a benchmark in several languages (default: en)")
    add_json_argument(parser)


def add_json_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object and nothing else")


def add_part_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--limit", type=positive, metavar="N", help="take a sample of N cases that covers the categories"
    )
    parser.add_argument(
        "--category", action="append", default=[], metavar="C", help="take only this category (repeatable)"
    )


def add_instruction_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--instruction",
        action="append",
        default=[],
        metavar="TEXT",
        help="for a folder of photographs: an edit to make on each (repeatable). `run` records them for `score`",
    )


def add_table_arguments(parser: argparse._ActionsContainer) -> None:
    """Add the flags that say how to read a table of cases. `table_options` gives their values."""
    add = parser.add_argument
    add(
        "--column",
        dest="table_columns",
        action="append",
        default=[],
        metavar="OURS=THEIRS",
        help="take a column of the cases under another name, such as instruction=prompt (repeatable)",
    )
    add("--split", dest="table_split", metavar="S", help="which split of a data set, such as dev")
    add("--encoding", dest="table_encoding", metavar="E", help="of the table of cases, such as cp1252 (default: UTF-8)")


def positive(text: str) -> int:
    """The argparse type of a whole number above 0."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError("must be a whole number above 0")
    return int(text)


def check_name_flag(report: Report, name: str | None) -> None:
    """`--name` is for one model, and is needed if the name of that model's folder cannot be read."""
    if not name:
        require_names(report, "Give it with --name, one model at a time.")
    elif len({model.name for model in report.models}) > 1:
        raise RefusalError("--name is for one model, and these are several. Give one model's folder.")


def read_token(site: str) -> str:
    """The token of the user's account: EDITRANK_TOKEN, or else what they type."""
    if token := os.environ.get("EDITRANK_TOKEN", "").strip():
        return token
    if sys.stdin and sys.stdin.isatty():
        return getpass.getpass(f"Token (make one at {site.rstrip('/')}/account/): ").strip()
    raise RefusalError(f"Set EDITRANK_TOKEN to a token from {site.rstrip('/')}/account/.")
