"""Whether a worker may run the judge that a site's work asks for. The rule is the same for local and remote workers."""

import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from editrank import judges
from editrank.hashing import digest
from editrank.judges import nvidia
from editrank.judges.base import JudgeSpec, JudgeUnavailableError, Options
from editrank.protocols.base import Protocol

#: A site adds this key to the description of a hosted judge that it has started anew after a drift.
SERIES = "series"

_MOST_DIFFERENCES = 4
_LONGEST_VALUE = 50


@dataclass(frozen=True)
class WantedJudge:
    """One exact judge, as a site has stored it."""

    name: str
    fingerprint: str
    #: With an admin's own wording, where the judge has any.
    protocol: Protocol
    #: What the fingerprint is the hash of.
    description: Mapping[str, object]


def runnable_spec(wanted: WantedJudge, options: Options, allowed_names: Collection[str]) -> JudgeSpec:
    """Return the spec with which this worker would run the judge. `allowed_names` is EDITRANK_WORKER_JUDGES.

    Raise `JudgeUnavailableError` if the judge is not meant for this worker, or would get another fingerprint here.
    """
    if allowed_names:
        if wanted.name not in allowed_names:
            raise JudgeUnavailableError(f"This worker's EDITRANK_WORKER_JUDGES does not name {wanted.name}.")
    elif judges.get_judge(wanted.name, options).wants_gpu and not nvidia.has_cuda_gpu():
        raise JudgeUnavailableError(
            f"{wanted.name} needs a CUDA GPU. Name it in EDITRANK_WORKER_JUDGES to run it without one."
        )

    return matching_spec(wanted, options)


def matching_spec(wanted: WantedJudge, options: Options) -> JudgeSpec:
    """Return the judge as this machine's settings define it. Raise `JudgeUnavailableError` if that is another one."""
    spec = judges.get_judge(wanted.name, options).make(options)
    description = judges.describe(wanted.name, spec, wanted.protocol)
    if SERIES in wanted.description:
        description[SERIES] = wanted.description[SERIES]
    fingerprint = digest(description)
    if fingerprint == wanted.fingerprint:
        return spec

    as_stored = json.loads(json.dumps(description))  # with lists for tuples
    sentences = list(differences(as_stored, wanted.description))[:_MOST_DIFFERENCES]
    raise JudgeUnavailableError(
        f"This worker's {wanted.name} has the fingerprint {fingerprint[:12]}, and the work asks for "
        f"{wanted.fingerprint[:12]}. {''.join(sentences)}Give the worker the site's settings and release, or restart "
        "the site, which moves its boards to the judge as it is now."
    )


def differences(own: Mapping[str, object], wanted: Mapping[str, object], prefix: str = "") -> Iterator[str]:
    """Give a sentence for each part in which two descriptions differ."""
    for key in sorted({*own, *wanted}):
        own_value = own.get(key)
        wanted_value = wanted.get(key)
        if isinstance(own_value, dict) and isinstance(wanted_value, dict):
            yield from differences(own_value, wanted_value, f"{prefix}{key}.")
        elif own_value != wanted_value:
            yield f"Its {prefix}{key} is {_shown(own_value)}, and the site's is {_shown(wanted_value)}. "


def _shown(value: object) -> str:
    text = "not set" if value is None else json.dumps(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]}..."
