"""The options and the output of `editrank distill verifier`."""

import re
import shlex
from typing import Any

from editrank.errors import RefusalError
from editrank.pipeline.model import verifiers_folder
from editrank.pipeline.training import distill_verifier
from judging.services.judges import backend_options, known_judges

_STAGES = {"base": "Base model", "supervised": "After supervised", "preference": "After preference"}


def train(options: dict[str, Any]) -> dict[str, Any]:
    name = options["name"]
    if not re.fullmatch(r"\w[\w.-]{0,49}", name, re.ASCII) or name in known_judges():
        raise RefusalError("The name must be up to 50 letters, digits, '.', '-' or '_', and not a judge's.")

    folder = options["out"] or verifiers_folder(backend_options()) / name
    keys = ("name", "base", "steps", "held_out", "seed", "encoding")
    settings = {key: options[key] for key in keys if options[key] is not None}
    report = distill_verifier(options["sources"], folder, **settings)
    return {"verifier": str(folder) if options["out"] else name, "folder": str(folder), **report}


def report_lines(report: dict[str, Any]) -> list[str]:
    kinds = report["accuracy"]["base"]
    lines = [f"Accuracy on {report['held_out']} held-out scenes", " " * 18 + "".join(f"{kind:>14}" for kind in kinds)]
    for stage, shares in report["accuracy"].items():
        lines.append(f"{_STAGES[stage]:18}" + "".join(f"{share:>14.0%}" for share in shares.values()))

    if report["kept"] == "base":
        outcome = "Training did not beat the base model on the validation scenes, so the verifier is that model alone."
    else:
        outcome = f"The {report['kept']} stage did best on the validation scenes, and is the one that was saved."
    return [*lines, "", outcome, f"Use it with: editrank verify --model {shlex.quote(report['verifier'])}"]
