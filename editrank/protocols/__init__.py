"""The protocols that a new version can use. A protocol says what a judge is asked, and how the scores add up.

Each published benchmark brings its own, in `editrank/known/`. Other packages add protocols through the entry
point group `editrank.protocols`. A version keeps its own copy of its protocol, as `definitions.py` explains.
"""

from functools import cache
from importlib.metadata import EntryPoint

from editrank.discovery import Registry, known_modules, with_plugins
from editrank.errors import RefusalError
from editrank.protocols import logistic
from editrank.protocols.base import Protocol
from editrank.protocols.definitions import validated

DEFAULT_PROTOCOL = "unieditbench-image"


@cache
def built_in_protocols() -> dict[str, Protocol]:
    protocols = {logistic.EDITREWARD.key: logistic.EDITREWARD}
    for module in known_modules("protocol").values():
        for protocol in module.PROTOCOLS:
            if protocol.key in protocols:
                raise RefusalError(f"Two protocols have the key '{protocol.key}'. One is in {module.__file__}.")
            protocols[protocol.key] = protocol
    return protocols


@cache
def all_protocols() -> Registry[Protocol]:
    """Every registered protocol by its key, with the built-in ones first."""
    return with_plugins("editrank.protocols", Protocol, built_in_protocols(), _prepare_plugin)


def get_protocol(key: str) -> Protocol:
    """The protocol that is registered under this key. For that of an existing version, use `Version.protocol`."""
    # No plugin is loaded for a built-in protocol, so a plugin's module can call this while it is being imported.
    if key in built_in_protocols():
        return built_in_protocols()[key]

    if key in all_protocols():
        return all_protocols()[key]

    if key in all_protocols().problems:
        raise RefusalError(all_protocols().problems[key])
    raise RefusalError(f"There is no protocol '{key}'. Known: {', '.join(sorted(all_protocols()))}.")


def _prepare_plugin(entry: EntryPoint, protocol: Protocol) -> Protocol:
    if protocol.key != entry.name:
        raise RefusalError(f"The entry point must be named after the protocol's key, '{protocol.key}'.")
    return validated(protocol)
