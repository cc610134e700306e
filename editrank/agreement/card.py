"""The entries of a judge's report card, as they are stored and shipped."""

import json
import os
import platform
import shutil
import subprocess
from collections.abc import Sequence
from statistics import median
from typing import Any, TypedDict

from editrank.judges.base import JudgeKind


class Entry(TypedDict):
    """One result on a report card. A later entry of the same kind and name replaces it."""

    #: "agreement", "probes", "speed" or "training".
    kind: str
    name: str
    data: dict[str, Any]


def agreement_entry(report: dict[str, Any], note: str = "") -> Entry:
    name = f"{report['set']}, rated by {report['rated_by']}"
    return Entry(kind="agreement", name=name, data=report | {"note": note})


def probes_entry(name: str, rows: list[dict[str, Any]], note: str = "") -> Entry:
    return Entry(kind="probes", name=name, data={"rows": rows, "note": note})


def speed_entry(seconds: Sequence[float]) -> Entry:
    """The median of the times that outputs took, under the name of this machine's hardware."""
    data = {"seconds": round(median(seconds), 3), "outputs": len(seconds)}
    return Entry(kind="speed", name=_hardware(), data=data)


def shipped_entries(kind: JudgeKind | None, fingerprint: str) -> list[Entry]:
    """The entries that came with a judge. They count only for the fingerprint that they were measured on.

    For the sake of old boards, an earlier release's card lies beside the judge's, with its fingerprint in its name.
    """
    if kind is None or kind.card is None:
        return []

    for file in (kind.card, kind.card.with_stem(f"{kind.card.stem}-{fingerprint[:12]}")):
        if file.exists():
            shipped = json.loads(file.read_text("utf-8"))
            if shipped["fingerprint"] == fingerprint:
                return list(shipped["entries"])
    return []


def _hardware() -> str:
    processor = f"{os.cpu_count()} {platform.machine()} cores"
    gpus = _gpu_names()
    return f"{processor} beside {gpus[0]}" if gpus else f"{processor}, no GPU"


def _gpu_names() -> list[str]:
    tool = shutil.which("nvidia-smi")
    if tool is None:
        return []
    result = subprocess.run([tool, "--query-gpu=name", "--format=csv,noheader"], capture_output=True, text=True)
    return result.stdout.strip().splitlines() if result.returncode == 0 else []
