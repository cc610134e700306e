from functools import partial
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from benchmarks.errors import RefusalError
from benchmarks.protocols import DEFAULT_PROTOCOL, get_protocol
from editrank.management import printing
from editrank.management.base import EditRankCommand, add_json_argument, positive, stage_bars
from judging.distill import Trainer
from judging.services import distilling
from judging.services.judges import register_judge

SMALL_BASE = "HuggingFaceTB/SmolVLM-256M-Instruct@d039ab0d4b9311b617e8ffec1d06c8464364aeb3"


class Command(EditRankCommand):
    help = "Trains a student judge from a teacher's scores. Run it again to go on after an interruption."

    def add_arguments(self, parser: CommandParser) -> None:
        add = parser.add_argument
        add("kind", choices=["lite", "lora"], help="a head for lite's encoders, or an adapter for a vlm")
        add("sources", nargs="*", type=Path, metavar="SOURCE", help="a table of scores in a benchmark folder")
        add("--name", required=True, help="the student's name as a judge")
        add("--teacher", metavar="J", help="learn this judge's verdicts: on the SOURCE folders, or else on this site")
        add("--measure", action="append", default=[], type=Path, metavar="TABLE", help="ratings to report on only")
        add("--seed", type=int, default=0)
        add("--out", type=Path, metavar="FOLDER", help="write the student here instead of registering it")
        add("--base", default=SMALL_BASE, help="lora: a hub name or folder (default: SmolVLM-256M)")
        add("--steps", type=positive, default=500, metavar="N", help="lora: examples to train on (default: 500)")
        add(
            "--held-out",
            type=positive,
            default=60,
            metavar="N",
            help="outputs to test lora on, or cases to probe lite on",
        )
        add_json_argument(parser)

    def run(self, options: dict[str, Any]) -> None:
        protocol, name, sources = get_protocol(DEFAULT_PROTOCOL), options["name"], options["sources"]
        target = distilling.destination(name, options["out"])
        measures = [distilling.table_teacher(table) for table in options["measure"]]
        with stage_bars() as progress:
            if options["teacher"]:
                judge = register_judge(options["teacher"], protocol)
                asking = partial(progress, "Asking the teacher")
                teachers = [distilling.folder_teacher(folder, judge, asking) for folder in sources]
                teachers = teachers or [distilling.site_teacher(judge)]
            elif not (teachers := [distilling.table_teacher(table) for table in sources]):
                raise RefusalError("Name a table of scores, or a --teacher.")
            card = distilling.distil(
                _trainer(options), name, target, protocol, teachers, measures, options["seed"], progress
            )
        if not options["out"]:
            register_judge(name, protocol)
        if options["json"]:
            self.print_json({"judge": name, "folder": str(target), **card})
        else:
            self.stdout.write("\n\n".join(printing.card_sections(card["entries"], protocol)))
            use = "" if options["out"] else f" Use it with --judge {name}, or give it a board in the admin."
            self.stdout.write(f"\nThe student is in {target}.{use}")


def _trainer(options: dict[str, Any]) -> Trainer:
    if options["kind"] == "lite":
        from judging.distill.lite import LiteTrainer

        return LiteTrainer(probe_cases=options["held_out"])
    from judging.distill.lora import LoraTrainer

    return LoraTrainer(options["base"], options["steps"], options["held_out"])
