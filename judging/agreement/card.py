"""The entries of a judge's report card, as they are stored and shipped."""

import os
import platform
import shutil
import subprocess
from collections.abc import Sequence
from statistics import median
from typing import Any, TypedDict


class Entry(TypedDict):
    kind: str
    name: str
    data: dict[str, Any]


def agreement_entry(report: dict[str, Any], note: str = "") -> Entry:
    name = f"{report['set']}, rated by {report['rated_by']}"
    return Entry(kind="agreement", name=name, data=report | {"note": note})


def probes_entry(name: str, rows: list[dict[str, Any]], note: str = "") -> Entry:
    return Entry(kind="probes", name=name, data={"rows": rows, "note": note})


def speed_entry(seconds: Sequence[float]) -> Entry:
    return Entry(kind="speed", name=_hardware(), data={"seconds": round(median(seconds), 3), "outputs": len(seconds)})


def _hardware() -> str:
    processor = f"{os.cpu_count()} {platform.machine()} cores"
    if tool := shutil.which("nvidia-smi"):
        listed = subprocess.run([tool, "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
        if listed.returncode == 0 and listed.stdout.strip():
            return f"{processor} beside {listed.stdout.strip().splitlines()[0]}"
    return f"{processor}, no GPU"
