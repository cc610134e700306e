"""Judges as this machine is configured, and their stored fingerprints."""

import logging
from collections.abc import Mapping

from django.conf import settings

from benchmarks.hashing import digest
from benchmarks.protocols import get_protocol
from benchmarks.protocols.base import Protocol
from judging import backends
from judging.backends.base import Backend, JudgeKind, JudgeSpec, JudgeUnavailableError, Options, Progress
from judging.models import Judge

logger = logging.getLogger(__name__)

_loaded: dict[str, tuple[JudgeSpec, Backend]] = {}


def default_judge_name(protocol: Protocol) -> str:
    names = settings.EDITRANK_JUDGE.replace(",", " ").split()
    if serving := [name for name in names if backends.get_judge(name, backend_options()).serves(protocol)]:
        return str(serving[0])
    default = backends.default_judge(protocol)
    if names:
        logger.warning("EDITRANK_JUDGE names no judge that can score %s. Its judge is %s.", protocol.key, default)
    return default


def backend_options() -> Options:
    return Options(settings.EDITRANK_BACKEND_OPTIONS, settings.EDITRANK_DATA / "judges")


def known_judges() -> dict[str, JudgeKind]:
    return backends.all_judges(backend_options())


def judges_for(protocol: Protocol) -> list[str]:
    return sorted(name for name, kind in known_judges().items() if kind.serves(protocol))


def configured_spec(name: str) -> JudgeSpec:
    return backends.get_judge(name, backend_options()).make(backend_options())


def register_judge(name: str, protocol: Protocol, prompts: Mapping[str, str] | None = None) -> Judge:
    """The stored judge that `name` means today. Call it outside transactions: it may hash weights."""
    if not backends.get_judge(name, backend_options()).serves(protocol):
        able = ", ".join(judges_for(protocol))
        raise JudgeUnavailableError(
            f"The judge {name} cannot score under the protocol {protocol.key}. These can: {able}."
        )
    name = backends.get_judge(name, backend_options()).stands_for.get(protocol.key, name)
    standard = {one.key: one.wording(protocol.scale) for one in protocol.asked}
    own = {key: text for key, text in (prompts or {}).items() if text and text != standard.get(key)}
    spec = configured_spec(name)
    description = backends.describe(name, spec, protocol.with_prompts(own))
    if own and description == backends.describe(name, spec, protocol):
        raise JudgeUnavailableError(f"The judge {name} reads no rubric, so it cannot be given another prompt.")
    defaults = {"name": name, "protocol_key": protocol.key, "description": description, "prompts": own}
    return Judge.objects.get_or_create(fingerprint=digest(description), defaults=defaults)[0]


def renew_judge(judge: Judge) -> Judge:
    """The same name and prompts, as they are configured now."""
    return register_judge(judge.name, get_protocol(judge.protocol_key), judge.prompts)


def runnable_spec(judge: Judge) -> JudgeSpec:
    """Refuses a judge that is not for this machine, or for which it would compute another fingerprint."""
    chosen = settings.EDITRANK_WORKER_JUDGES
    if chosen and judge.name not in chosen:
        raise JudgeUnavailableError(f"This worker's EDITRANK_WORKER_JUDGES does not name {judge.name}.")
    if not chosen and backends.get_judge(judge.name, backend_options()).wants_gpu and not backends.has_cuda_gpu():
        raise JudgeUnavailableError(
            f"{judge.name} needs a CUDA GPU. Name it in EDITRANK_WORKER_JUDGES to run it without one."
        )
    return _matching_spec(judge)


def _matching_spec(judge: Judge) -> JudgeSpec:
    spec = configured_spec(judge.name)
    if (here := backends.fingerprint(judge.name, spec, judge.protocol)) != judge.fingerprint:
        raise JudgeUnavailableError(
            f"This worker's {judge.name} has the fingerprint {here[:12]}, and the work asks for "
            f"{judge.short_fingerprint}. Give the worker the site's settings, or restart the site."
        )
    return spec


def backend_for(judge: Judge, progress: Progress) -> Backend:
    """Loads the judge once a process."""
    spec = _matching_spec(judge)
    if judge.name not in _loaded or _loaded[judge.name][0] != spec:
        _loaded.pop(judge.name, None)  # frees its memory first
        try:
            _loaded[judge.name] = (spec, spec.load(progress))
        except JudgeUnavailableError:
            raise
        except Exception as error:
            raise JudgeUnavailableError(f"{judge.name} could not be loaded: {error}") from error
    return _loaded[judge.name][1]
