"""`editrank run` makes a model's outputs for a benchmark."""

import argparse
import json
import re
import shlex
from dataclasses import asdict
from pathlib import Path
from typing import Any

from editrank.cli.command import (
    Command,
    add_instruction_argument,
    add_json_argument,
    add_part_arguments,
    add_table_arguments,
    positive,
)
from editrank.cli.printing import fail, print_json, show
from editrank.errors import RefusalError
from editrank.evaluation.editors.endpoint import EndpointEditor
from editrank.evaluation.editors.function import FunctionEditor
from editrank.evaluation.editors.pipeline import OFFLOADS, PipelineEditor
from editrank.evaluation.generating import MOST_SEED, ModelRuns
from editrank.evaluation.making import Maker
from editrank.evaluation.run_folder import RunFolder, has_outputs
from editrank.judges.base import DEVICE_NAME
from editrank.media.facts import Kind
from editrank.outputs.run_facts import RunFacts, format_cost, format_seconds
from editrank.outputs.run_record import Price
from editrank.progress import stage_bars
from editrank.protocols.base import MASK

#: As text, "False" would count as true.
_PYTHON_CONSTANTS = {"True": True, "False": False, "None": None}


class Run(Command):
    help = "Runs an editing model on a benchmark, and saves its outputs. Run it again to go on after Ctrl-C."

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("model", metavar="MODEL", help="a diffusers pipeline, module:function, or a model's name at --endpoint")
        add(
            "--benchmark",
            required=True,
            metavar="S",
            help="a folder of cases or of photographs, a known name, or a slug",
        )
        add("--out", required=True, type=Path, metavar="DIR", help="the outputs go to DIR/outputs/NAME")
        add("--name", help="the model's name (default: the end of MODEL)")
        add("--site", metavar="URL", help="download the benchmark from this site")
        add("--language", metavar="L", help="for a benchmark in several languages (default: en)")
        add("--protocol", metavar="P", help="chooses UniEditBench's videos, or says that a folder holds videos")
        add_instruction_argument(parser)
        add_table_arguments(parser)
        add_part_arguments(parser)
        add("--endpoint", metavar="URL", help="a server with OpenAI's /images/edits. The key is EDITRANK_EDITOR_KEY")
        seeds = parser.add_mutually_exclusive_group()
        seeds.add_argument("--seed", type=_seed, metavar="N", help="the seed of every case (default: 0)")
        seeds.add_argument(
            "--seeds", type=_seeds, action="extend", metavar="N,N", help="one run for each, scored as their mean"
        )
        add("--concurrency", type=positive, default=1, metavar="N", help="for a service: requests at once (default: 1)")
        add("--price", type=_dollars, metavar="USD", help="what one edit costs")
        add(
            "--token-price",
            type=_token_price,
            action="append",
            default=[],
            metavar="COUNT=USD",
            help="what a million of a count in the host's usage cost, such as output_tokens=40 (repeatable)",
        )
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
        price = _price(options)
        benchmark = self.host.choose_benchmark(options).benchmark
        if benchmark.protocol.medium == Kind.VIDEO and not isinstance(editor, FunctionEditor):
            raise RefusalError(f"{benchmark.name} holds videos, which only a function can edit.")
        if options["no_masks"] and not any(MASK in case.details.roles for case in benchmark.all_cases):
            raise RefusalError(f"{benchmark.name} has no masks, so --no-masks would do nothing.")

        self.host.make_way_for_users_code()
        name = options["name"] or editor.name
        maker = Maker(benchmark, editor, with_masks=not options["no_masks"])
        model = ModelRuns(
            options["out"], name, maker, seeds=options["seeds"], concurrency=options["concurrency"], price=price
        )
        with model.locked(), stage_bars() as progress:
            runs = model.generate(progress, resume=options["resume"], overwrite=options["overwrite"])
            summaries = [_summary_of(run) for run in runs]
            facts = RunFacts.of([run.facts(case) for run in runs for case in benchmark])

        errors = _of_all_runs(summaries, "errors")
        problems = [f"{case}: {error}" for case, error in errors.items()][:20]
        if problems:
            problems.insert(0, "The model failed on some cases. Run this again to retry them.")
        elif not all(has_outputs(run.folder) for run in runs):
            problems.append("The model refused every case of a run, so that run gets the lowest score.")

        if options["json"]:
            first = {key: summaries[0][key] for key in ("folder", "settings")}
            answer = {"ok": not problems, "name": name, "cases": len(benchmark), **first, "errors": errors}
            print_json(
                answer
                | {"refusals": _of_all_runs(summaries, "refusals"), "run_facts": asdict(facts), "runs": summaries}
            )
        else:
            _show_outcome(summaries, len(benchmark), facts)
            show(f"Next: {_next_command(options)}")

        if problems:
            fail("\n".join(problems))


def _summary_of(run: RunFolder) -> dict[str, Any]:
    lacking = {case.name: run.facts(case) for case in run.benchmark if not run.is_made(case)}
    return {
        "folder": str(run.folder),
        "seed": run.record.seed,
        "seeded": run.record.seeded,
        "settings": run.record.settings,
        "made": len(run.benchmark) - len(lacking),
        "errors": {name: facts.note for name, facts in lacking.items() if facts.cause != "refused"},
        "refusals": {name: facts.note for name, facts in lacking.items() if facts.cause == "refused"},
    }


def _show_outcome(summaries: list[dict[str, Any]], case_count: int, facts: RunFacts) -> None:
    for summary in summaries:
        refused = f" The model refused {len(summary['refusals'])}." if summary["refusals"] else ""
        show(f"{summary['made']} of {case_count} cases are in {summary['folder']}.{refused}")

    if facts.median_seconds is not None and facts.slow_seconds is not None:
        median, slow = format_seconds(facts.median_seconds), format_seconds(facts.slow_seconds)
        show(f"Time for an edit: {median} (median), {slow} (slow).")
    if facts.cost_per_edit is not None:
        show(f"Cost for an edit: {format_cost(facts.cost_per_edit)}.")


def _of_all_runs(summaries: list[dict[str, Any]], key: str) -> dict[str, str]:
    """Each case's error or refusal, from the first run in which it has one."""
    messages: dict[str, str] = {}
    for summary in summaries:
        for case, message in summary[key].items():
            messages.setdefault(case, message)
    return messages


def _editor(options: dict[str, Any]) -> EndpointEditor | FunctionEditor | PipelineEditor:
    model = options["model"]
    settings = _settings(options)
    if model.startswith(("http://", "https://")) and not options["endpoint"]:
        raise RefusalError("For a served model, give its name as MODEL and its address as --endpoint.")

    is_function = re.fullmatch(r".+:\w+", model) and not Path(model).is_dir()
    if not options["endpoint"] and not is_function:
        if options["concurrency"] > 1:
            raise RefusalError("--concurrency is for a service. A pipeline on this machine makes one edit at a time.")
        return PipelineEditor(model, options["seed"] or 0, settings, options["device"], options["offload"])

    for flag in ("device", "offload"):
        if options[flag]:
            raise RefusalError(f"--{flag} is for a diffusers pipeline. Give any other model its settings with --set.")
    if options["endpoint"]:
        return EndpointEditor(model, options["endpoint"], settings)
    return FunctionEditor(model, options["seed"] or 0, settings, on_threads=options["concurrency"] > 1)


def _price(options: dict[str, Any]) -> Price:
    per_million = dict(options["token_price"])
    if len(per_million) < len(options["token_price"]):
        raise RefusalError("--token-price names a count twice.")
    return Price(options["price"], per_million)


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
    if "seed" in settings and options["seeds"]:
        raise RefusalError("--seeds gives each run its seed, so it cannot be set as well.")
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
    if not text.isdecimal() or int(text) > MOST_SEED:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to {MOST_SEED}")
    return int(text)


def _seeds(text: str) -> list[int]:
    try:
        return [_seed(part.strip()) for part in text.split(",")]
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"must be whole numbers from 0 to {MOST_SEED}, such as 0,1,2") from None


def _dollars(text: str) -> float:
    if not re.fullmatch(r"\$?(\d+\.?\d*|\.\d+)(e-?\d+)?", text):
        raise argparse.ArgumentTypeError("must be a number of US dollars, such as 0.04")
    return float(text.removeprefix("$"))


def _token_price(text: str) -> tuple[str, float]:
    count, equals, dollars = text.partition("=")
    if not count or not equals:
        raise argparse.ArgumentTypeError("must be COUNT=USD, such as output_tokens=40")
    return count, _dollars(dollars)


def _device(text: str) -> str:
    if not DEVICE_NAME.fullmatch(text):
        raise argparse.ArgumentTypeError("must be cpu, cuda or cuda:N")
    return text
