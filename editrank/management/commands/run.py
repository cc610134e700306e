"""`editrank run` makes a model's outputs for a benchmark."""

import argparse
import json
import re
import shlex
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from editrank.library.editors.base import Editor
from editrank.library.editors.endpoint import EndpointEditor
from editrank.library.editors.function import FunctionEditor
from editrank.library.editors.pipeline import PipelineEditor
from editrank.library.generating import OutputFolder
from editrank.library.progress import stage_bars
from editrank.management.base import EditRankCommand, add_json_argument, positive
from editrank.management.benchmark_options import add_part_arguments, chosen_benchmark
from judging.backends.base import DEVICE_NAME


class Command(EditRankCommand):
    help = "Runs an editing model on a benchmark, and saves its outputs. Run it again to go on after Ctrl-C."

    def needs_database(self, options: dict[str, Any]) -> bool:
        return False

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("model", metavar="MODEL", help="a diffusers pipeline, module:function, or a model's name at --endpoint")
        add("--benchmark", required=True, metavar="S", help="a folder of cases, a known name, or a slug")
        add("--out", required=True, type=Path, metavar="DIR", help="the outputs go to DIR/outputs/NAME")
        add("--name", help="the model's name (default: the end of MODEL)")
        add("--site", metavar="URL", help="download the benchmark from this site")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add("--protocol", metavar="P", help="chooses UniEditBench's videos, or says that a folder holds videos")
        add_part_arguments(parser)
        add("--endpoint", metavar="URL", help="a server with OpenAI's /images/edits. The key is EDITRANK_EDITOR_KEY")
        add("--seed", type=_seed, metavar="N", help="the seed of every case (default: 0)")
        add("--steps", type=positive, metavar="N", help="short for --set num_inference_steps=N")
        add("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a setting (repeatable)")
        add("--device", type=_device, default="", help="for a pipeline: cpu, cuda or cuda:N")
        add("--overwrite", action="store_true", help="delete this model's earlier outputs in DIR")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        editor = _editor(options)
        benchmark = chosen_benchmark(options).benchmark
        name = options["name"] or editor.name
        outputs = OutputFolder(options["out"], name, benchmark, editor.record, overwrite=options["overwrite"])

        if outputs.waiting():
            edit = editor.load()
            with stage_bars() as progress:
                outputs.generate(edit, progress)

        errors = {case.name: outputs.error(case) for case, _ in outputs.waiting()}
        if options["json"]:
            facts = {"name": name, "folder": str(outputs.folder), "cases": len(benchmark), "settings": editor.record}
            self.print_json({"ok": not errors, **facts, "errors": errors})
        else:
            self.stdout.write(f"{len(benchmark) - len(errors)} of {len(benchmark)} cases are in {outputs.folder}.")
            self.stdout.write(f"Next: {_next_command(options)}")

        if errors:
            lines = [f"{case}: {error}" for case, error in errors.items()]
            self.fail("\n".join(["The model failed on some cases. Run this again to retry them.", *lines[:20]]))


def _editor(options: dict[str, Any]) -> Editor:
    model = options["model"]
    settings = dict(options["set"])
    if options["steps"]:
        settings["num_inference_steps"] = options["steps"]
    if "seed" in settings and not options["endpoint"]:
        raise RefusalError("Give the seed as --seed.")

    if options["endpoint"]:
        if options["seed"] is not None:  # OpenAI takes no seed, so none is sent unless it is asked for.
            settings["seed"] = options["seed"]
        return EndpointEditor(model, options["endpoint"], settings)

    if model.startswith(("http://", "https://")):
        raise RefusalError("For a served model, give its name as MODEL and its address as --endpoint.")
    if re.fullmatch(r".+:\w+", model) and not Path(model).is_dir():
        return FunctionEditor(model, options["seed"] or 0, settings)
    return PipelineEditor(model, options["seed"] or 0, settings, options["device"])


def _next_command(options: dict[str, Any]) -> str:
    words = ["editrank", "submit" if options["site"] else "score", str(options["out"])]
    shared_flags = (
        ["benchmark", "language", "site"] if options["site"] else ["benchmark", "language", "protocol", "limit"]
    )
    for flag in shared_flags:
        if options[flag]:
            words += [f"--{flag}", str(options[flag])]

    if not options["site"]:
        for category in options["category"]:
            words += ["--category", category]
    return shlex.join(words)


def _setting(text: str) -> tuple[str, Any]:
    """A value is read as JSON where it is that, so that `steps=28` gives a number. Any other value is text."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError("must be KEY=VALUE")

    try:
        return key, json.loads(value, parse_constant=str)
    except ValueError:
        return key, value


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError("must be a whole number from 0 to 4294967295")
    return int(text)


def _device(text: str) -> str:
    if not DEVICE_NAME.fullmatch(text):
        raise argparse.ArgumentTypeError("must be cpu, cuda or cuda:N")
    return text
