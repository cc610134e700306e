"""`editrank distill`: train a student judge from a teacher's scores, or a verifier from good edits."""

import re
import shlex
from argparse import ArgumentParser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from editrank.agreement.sets import RatedSet
from editrank.cli.command import add_json_argument, positive
from editrank.cli.printing import print_json, show
from editrank.errors import RefusalError
from editrank.pipeline.distill import USUAL_STEPS, distill_verifier
from editrank.pipeline.model import verifiers_folder
from editrank.progress import stage_bars
from editrank.protocols.base import Protocol
from editrank.training import SMALL_BASE, Trainer, check_learnable
from judging.models import Judge
from judging.services import distilling
from judging.services.judges import backend_options, known_judges, register_judge
from leaderboard.management.host import SiteCommand
from leaderboard.management.measuring import add_protocol_arguments, card_sections, chosen_judge, chosen_protocol

_STAGES = {"base": "Base model", "supervised": "After supervised", "preference": "After preference"}
#: By kind, the flags that it has no use for.
_UNUSED_FLAGS = {
    "lite": ("base", "steps"),
    "lora": (),
    "verifier": ("teacher", "measure", "protocol", "benchmark", "language"),
}


class DistillCommand(SiteCommand):
    help = "Trains a student judge, or a verifier. Run it again to go on after an interruption."

    def add_arguments(self, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "kind",
            choices=["lite", "lora", "verifier"],
            help="a head for lite, an adapter for a vlm, or one for `verify`",
        )
        add("sources", nargs="*", type=Path, metavar="SOURCE", help="a table of scores, or good edits for a verifier")
        add("--name", required=True, help="the student's name as a judge")
        add("--teacher", metavar="J", help="learn this judge's verdicts: on the SOURCE folders, or else on this site")
        add("--measure", action="append", default=[], type=Path, metavar="TABLE", help="ratings to report on only")
        add("--seed", type=int, default=0)
        add("--out", type=Path, metavar="FOLDER", help="write the student here instead of registering it")
        add("--base", help="not for lite: a hub name or folder (default: SmolVLM-256M)")
        add("--steps", type=positive, metavar="N", help=f"not for lite: examples to train on (default: {USUAL_STEPS})")
        add(
            "--held-out",
            type=positive,
            default=60,
            metavar="N",
            help="outputs to test an adapter on, or cases to probe lite on",
        )
        add("--encoding", metavar="E", help="of the tables, such as windows-1252 (default: UTF-8)")
        add_protocol_arguments(parser)
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        kind = options["kind"]
        for flag in _UNUSED_FLAGS[kind]:
            if options[flag]:
                raise RefusalError(f"`distill {kind}` has no use for --{flag}. Leave it out.")
        if options["encoding"] and not options["sources"] and not options["measure"]:
            raise RefusalError("--encoding is for a table, and none is named.")

        if kind == "verifier":
            _train_verifier(options)
        else:
            _train_judge(options)


def _train_judge(options: dict[str, Any]) -> None:
    name = options["name"]
    protocol = chosen_protocol(options)
    check_learnable(options["kind"], protocol)
    target = distilling.destination(name, options["out"])

    teacher = chosen_judge(options, options["teacher"]) if options["teacher"] else None
    prompts = _student_prompts(options, teacher)
    measures = [distilling.table_teacher(table, protocol, options["encoding"]) for table in options["measure"]]

    with stage_bars() as progress:
        teachers = _teacher_sets(options, teacher, protocol, partial(progress, "Asking the teacher"))
        worded = protocol.with_prompts(prompts)
        card = distilling.distil(_trainer(options), name, target, worded, teachers, measures, options["seed"], progress)
    if not options["out"]:
        register_judge(name, protocol, prompts)

    if options["json"]:
        print_json({"judge": name, "folder": str(target), **card})
    else:
        show("\n\n".join(card_sections(card["entries"], protocol)))
        use = "" if options["out"] else f" Use it with --judge {name}, or give it a board in the admin."
        show(f"\nThe student is in {target}.{use}")


def _student_prompts(options: dict[str, Any], teacher: Judge | None) -> dict[str, str]:
    """The board's reworded prompts, which a LoRA student is trained with. A lite student reads no prompt."""
    if options["kind"] == "lite" or not options["benchmark"]:
        return {}
    judge = teacher or chosen_judge(options, None)
    return dict(judge.prompts)


def _teacher_sets(
    options: dict[str, Any], teacher: Judge | None, protocol: Protocol, progress: Callable[[int, int], None]
) -> list[RatedSet]:
    sources = options["sources"]
    if teacher and sources:
        return [distilling.folder_teacher(folder, teacher, progress, options["encoding"]) for folder in sources]
    if teacher:
        return [distilling.site_teacher(teacher)]
    if sources:
        return [distilling.table_teacher(table, protocol, options["encoding"]) for table in sources]
    raise RefusalError("Name a table of scores, or a --teacher.")


def _trainer(options: dict[str, Any]) -> Trainer:
    """The trainers are imported only here, since they import torch."""
    if options["kind"] == "lite":
        from editrank.training.lite import LiteTrainer

        return LiteTrainer(probe_cases=options["held_out"])

    from editrank.training.lora import LoraTrainer

    return LoraTrainer(options["base"] or SMALL_BASE, options["steps"] or USUAL_STEPS, options["held_out"])


def _train_verifier(options: dict[str, Any]) -> None:
    name = options["name"]
    if not re.fullmatch(r"\w[\w.-]{0,49}", name, re.ASCII) or name in known_judges():
        raise RefusalError("The name must be up to 50 letters, digits, '.', '-' or '_', and not a judge's.")

    folder = options["out"] or verifiers_folder(backend_options()) / name
    keys = ("name", "base", "steps", "held_out", "seed", "encoding")
    settings = {key: options[key] for key in keys if options[key] is not None}
    training = distill_verifier(options["sources"], folder, **settings)

    report = {"verifier": str(folder) if options["out"] else name, "folder": str(folder), **training}
    if options["json"]:
        print_json(report)
    else:
        show("\n".join(_verifier_lines(report)))


def _verifier_lines(report: dict[str, Any]) -> list[str]:
    kinds = report["accuracy"]["base"]
    lines = [f"Accuracy on {report['held_out']} held-out scenes", " " * 18 + "".join(f"{kind:>14}" for kind in kinds)]
    for stage, shares in report["accuracy"].items():
        lines.append(f"{_STAGES[stage]:18}" + "".join(f"{share:>14.0%}" for share in shares.values()))

    if report["kept"] == "base":
        outcome = "Training did not beat the base model on the validation scenes, so the verifier is that model alone."
    else:
        outcome = f"The {report['kept']} stage did best on the validation scenes, and is the one that was saved."
    return [*lines, "", outcome, f"Use it with: editrank verify --model {shlex.quote(report['verifier'])}"]
