"""Judges as this machine is configured, and their stored fingerprints."""

from django.conf import settings

from benchmarks.hashing import digest
from benchmarks.protocols.base import Protocol
from judging import backends
from judging.backends.base import Backend, JudgeKind, JudgeSpec, JudgeUnavailableError, Options, Progress
from judging.models import Judge

_loaded: dict[str, tuple[JudgeSpec, Backend]] = {}


def default_judge_name() -> str:
    return settings.EDITRANK_JUDGE or backends.default_judge()


def backend_options() -> Options:
    return Options(settings.EDITRANK_BACKEND_OPTIONS, settings.EDITRANK_DATA / "judges")


def known_judges() -> dict[str, JudgeKind]:
    return backends.all_judges(backend_options())


def configured_spec(name: str) -> JudgeSpec:
    return backends.get_judge(name, backend_options()).make(backend_options())


def register_judge(name: str, protocol: Protocol) -> Judge:
    """The stored judge that `name` means today. Call it outside transactions: it may hash weights."""
    description = backends.describe(name, configured_spec(name), protocol)
    defaults = {"name": name, "protocol_key": protocol.key, "description": description}
    return Judge.objects.get_or_create(fingerprint=digest(description), defaults=defaults)[0]


def backend_for(judge: Judge, progress: Progress) -> Backend:
    """Loads the judge once a process. Refuses if this machine would compute another fingerprint."""
    spec = configured_spec(judge.name)
    if (here := backends.fingerprint(judge.name, spec, judge.protocol)) != judge.fingerprint:
        raise JudgeUnavailableError(
            f"This worker's {judge.name} has the fingerprint {here[:12]}, and the work asks for "
            f"{judge.short_fingerprint}. Give the worker the site's settings, or restart the site."
        )
    if judge.name not in _loaded or _loaded[judge.name][0] != spec:
        _loaded.pop(judge.name, None)  # frees its memory first
        try:
            _loaded[judge.name] = (spec, spec.load(progress))
        except JudgeUnavailableError:
            raise
        except Exception as error:
            raise JudgeUnavailableError(f"{judge.name} could not be loaded: {error}") from error
    return _loaded[judge.name][1]
