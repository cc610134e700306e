"""Protocols as data. Every module here that defines `PROTOCOL` is registered."""

import importlib
import pkgutil
from functools import cache

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Protocol

DEFAULT_PROTOCOL = "unieditbench-image"


@cache
def all_protocols() -> dict[str, Protocol]:
    modules = (importlib.import_module(f"{__name__}.{info.name}") for info in pkgutil.iter_modules(__path__))
    return {module.PROTOCOL.key: module.PROTOCOL for module in modules if hasattr(module, "PROTOCOL")}


def get_protocol(key: str) -> Protocol:
    if key not in all_protocols():
        raise RefusalError(f"There is no protocol '{key}'. Known: {', '.join(sorted(all_protocols()))}.")
    return all_protocols()[key]
