"""Judges by name.

A module here registers judges in `JUDGES`, kinds of student in `STUDENTS`, and in `CONFIGURED` a function that finds
judges in the operator's variables.
"""

import importlib
import pkgutil
from functools import cache
from typing import Any

from benchmarks.hashing import digest
from benchmarks.media.decode import DECODER_VERSION
from benchmarks.media.facts import Kind
from benchmarks.media.timeline import VIDEO_DECODER_VERSION
from benchmarks.protocols.base import Protocol
from judging.backends import students
from judging.backends.base import JudgeKind, JudgeSpec, JudgeUnavailableError, Options
from judging.backends.nvidia import has_cuda_gpu as has_cuda_gpu


def _registered(table: str) -> dict[str, Any]:
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return {name: value for module in modules for name, value in getattr(module, table, {}).items()}


@cache
def built_in_judges() -> dict[str, JudgeKind]:
    return _registered("JUDGES")


def all_judges(options: Options) -> dict[str, JudgeKind]:
    """Those built in, and the students in the data folder whose kind this release knows."""
    makers = _registered("STUDENTS")
    found = {
        student.folder.name: student.as_judge(makers[student.kind])
        for student in students.find_all(options)
        if student.kind in makers
    }
    configured = (find(options) for find in _registered("CONFIGURED").values())
    return found | {name: kind for kinds in configured for name, kind in kinds.items()} | built_in_judges()


def get_judge(name: str, options: Options) -> JudgeKind:
    judges = all_judges(options)
    if name not in judges:
        raise JudgeUnavailableError(f"There is no judge '{name}'. Known: {', '.join(sorted(judges))}.")
    return judges[name]


def describe(name: str, spec: JudgeSpec, protocol: Protocol) -> dict[str, object]:
    decoder = f"video {VIDEO_DECODER_VERSION}" if protocol.medium == Kind.VIDEO else DECODER_VERSION
    return {"judge": name, "protocol": protocol.key, "decoder": decoder, **spec.describe(protocol)}


def fingerprint(name: str, spec: JudgeSpec, protocol: Protocol) -> str:
    return digest(describe(name, spec, protocol))


def default_judge(protocol: Protocol) -> str:
    """A judge that was trained for the protocol if there is one, and otherwise a general model."""
    trained, general = ("unieditbench-4b", "qwen3-vl-4b") if has_cuda_gpu() else ("lite", "smolvlm")
    return trained if built_in_judges()[trained].serves(protocol) else general
