"""`editrank run` makes a model's outputs for a benchmark."""

import argparse
import json
import re
import shlex
from pathlib import Path
from typing import Any

from editrank.cli.command import Command, add_json_argument, add_part_arguments, add_table_arguments, positive
from editrank.cli.printing import fail, print_json, show
from editrank.errors import RefusalError
from editrank.evaluation.editors.endpoint import EndpointEditor
from editrank.evaluation.editors.function import FunctionEditor
from editrank.evaluation.editors.pipeline import OFFLOADS, PipelineEditor
from editrank.evaluation.generating import OutputFolder
from editrank.judges.base import DEVICE_NAME
from editrank.media.facts import Kind
from editrank.progress import stage_bars
from editrank.protocols.base import MASK

#: As text, "False" would count as true.
_PYTHON_CONSTANTS = {"True": True, "False": False, "None": None}


class Run(Command):
    help = "Runs an editing model on a benchmark, and saves its outputs. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("model", metavar="MODEL", help="a diffusers pipeline, module:function, or a model's name at --endpoint")
        add("--benchmark", required=True, metavar="S", help="a folder of cases, a known name, or a slug")
        add("--out", required=True, type=Path, metavar="DIR", help="the outputs go to DIR/outputs/NAME")
        add("--name", help="the model's name (default: the end of MODEL)")
        add("--site", metavar="URL", help="download the benchmark from this site")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add("--protocol", metavar="P", help="chooses UniEditBench's videos, or says that a folder holds videos")
        add_table_arguments(parser)
        add_part_arguments(parser)
        add("--endpoint", metavar="URL", help="a server with OpenAI's /images/edits. The key is EDITRANK_EDITOR_KEY")
        add("--seed", type=_seed, metavar="N", help="the seed of every case (default: 0)")
        add("--steps", type=positive, metavar="N", help="short for --set num_inference_steps=N")
        add("--set", type=_setting, action="append", default=[], metavar="KEY=VALUE", help="a setting (repeatable)")
        add("--device", type=_device, default="", help="for a pipeline: cpu, cuda or cuda:N")
        add("--offload", choices=OFFLOADS, default="", help="for a pipeline (default: the fastest that fits the GPU)")
        add("--no-masks", action="store_true", help="do not give the model the cases' masks")
        earlier = parser.add_mutually_exclusive_group()
        earlier.add_argument("--resume", action="store_true", help="keep the outputs in DIR as this model's, unchecked")
        earlier.add_argument("--overwrite", action="store_true", help="delete this model's earlier outputs in DIR")
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        editor = _editor(options)
        benchmark = self.host.choose_benchmark(options).benchmark
        if benchmark.protocol.medium == Kind.VIDEO and not isinstance(editor, FunctionEditor):
            raise RefusalError(f"{benchmark.name} holds videos, which only a function can edit.")
        if options["no_masks"] and not any(MASK in case.details.roles for case in benchmark.all_cases):
            raise RefusalError(f"{benchmark.name} has no masks, so --no-masks would do nothing.")

        self.host.make_way_for_users_code()
        name = options["name"] or editor.name
        outputs = OutputFolder(options["out"], name, benchmark, editor, with_masks=not options["no_masks"])
        with outputs.locked(), stage_bars() as progress:
            outputs.generate(progress, resume=options["resume"], overwrite=options["overwrite"])
            errors = {case.name: outputs.error(case) for case, _ in outputs.waiting()}

        if options["json"]:
            settings = outputs.record.settings
            facts = {"name": name, "folder": str(outputs.folder), "cases": len(benchmark), "settings": settings}
            print_json({"ok": not errors, **facts, "errors": errors})
        else:
            show(f"{len(benchmark) - len(errors)} of {len(benchmark)} cases are in {outputs.folder}.")
            show(f"Next: {_next_command(options)}")

        if errors:
            lines = [f"{case}: {error}" for case, error in errors.items()]
            fail("\n".join(["The model failed on some cases. Run this again to retry them.", *lines[:20]]))


def _editor(options: dict[str, Any]) -> EndpointEditor | FunctionEditor | PipelineEditor:
    model = options["model"]
    settings = _settings(options)
    if model.startswith(("http://", "https://")) and not options["endpoint"]:
        raise RefusalError("For a served model, give its name as MODEL and its address as --endpoint.")

    is_function = re.fullmatch(r".+:\w+", model) and not Path(model).is_dir()
    if not options["endpoint"] and not is_function:
        return PipelineEditor(model, options["seed"] or 0, settings, options["device"], options["offload"])

    for flag in ("device", "offload"):
        if options[flag]:
            raise RefusalError(f"--{flag} is for a diffusers pipeline. Give any other model its settings with --set.")
    if options["endpoint"]:
        return EndpointEditor(model, options["endpoint"], settings)
    return FunctionEditor(model, options["seed"] or 0, settings)


def _settings(options: dict[str, Any]) -> dict[str, Any]:
    pairs = list(options["set"])
    if options["steps"]:
        pairs.append(("num_inference_steps", options["steps"]))
    if options["endpoint"] and options["seed"] is not None:  # OpenAI takes no seed, so none is sent unasked.
        pairs.append(("seed", options["seed"]))

    settings: dict[str, Any] = {}
    for key, value in pairs:
        if settings.setdefault(key, value) != value:
            raise RefusalError(f"The setting {key} is given twice, as {settings[key]} and as {value}.")
    if "seed" in settings and not options["endpoint"]:
        raise RefusalError("Give the seed as --seed.")
    return settings


def _next_command(options: dict[str, Any]) -> str:
    """The command that scores or submits the outputs, with the flags that choose the same cases."""
    flags = {flag: [options[flag]] for flag in ("benchmark", "language", "site")}
    if not options["site"]:
        flags |= {"protocol": [options["protocol"]], "limit": [options["limit"]], "category": options["category"]}
        flags |= {"split": [options["table_split"]], "encoding": [options["table_encoding"]]}
        flags["column"] = options["table_columns"]

    words = ["editrank", "submit" if options["site"] else "score", str(options["out"])]
    for flag, values in flags.items():
        for value in filter(None, values):
            words += [f"--{flag}", str(value)]
    return shlex.join(words)


def _setting(text: str) -> tuple[str, Any]:
    """A value is read as JSON where it is that, so that `steps=28` gives a number. Any other value is text."""
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError("must be KEY=VALUE")

    if value in _PYTHON_CONSTANTS:
        return key, _PYTHON_CONSTANTS[value]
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
