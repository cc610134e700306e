"""What each judge needs: its settings, weights, prompts and server."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.hub import no_progress
from benchmarks.protocols.base import Protocol
from judging import backends
from judging.backends.base import Failed, JudgeSpec, JudgeUnavailableError, Options, Remote
from judging.backends.endpoint.spec import EndpointSpec
from judging.backends.lite.spec import LiteSpec
from judging.backends.vlm.spec import VlmSpec
from judging.backends.weights import Weights
from judging.doctor import Check, Status, free_bytes
from judging.doctor.machine import check_machine
from judging.prompts.unieditbench import AuthorsPrompt


def check_judges(wanted: Sequence[tuple[str, Protocol]], options: Options) -> Iterator[Check]:
    """`wanted` pairs each judge's name with a protocol that it will score under."""
    protocols: dict[str, list[Protocol]] = {}
    for name, protocol in wanted:
        protocols.setdefault(name, []).append(protocol)

    specs = {}
    for name in protocols:
        try:
            specs[name] = backends.get_judge(name, options).make(options)
        except JudgeUnavailableError as error:
            yield Check(f"settings of {name}", Status.FAILED, str(error))

    # A judge whose settings fail may still be known to need a GPU, and its operator wants to hear of both at once.
    kinds = backends.all_judges(options)
    needs = [spec.gpu_gigabytes for spec in specs.values() if isinstance(spec, VlmSpec)]
    needs += [1 for name in protocols.keys() - specs.keys() if name in kinds and kinds[name].wants_gpu]
    if needs or any(isinstance(spec, LiteSpec) for spec in specs.values()):
        yield from check_machine(sum(needs))

    for name, spec in specs.items():
        if isinstance(spec, EndpointSpec):
            for protocol in protocols[name]:
                yield from _check_endpoint(f"{name} on {protocol.key}", spec, protocol)
            continue
        if weights := _weights_of(spec):
            yield _check_weights(name, weights)
        if isinstance(spec, VlmSpec) and isinstance(spec.prompt, AuthorsPrompt):
            yield _check_prompt(name, spec.prompt.writer)


def _weights_of(spec: JudgeSpec) -> list[Weights]:
    if isinstance(spec, VlmSpec):
        return [spec.base, spec.adapter] if spec.adapter else [spec.base]
    return [spec.siglip, spec.dino] if isinstance(spec, LiteSpec) else []


def _check_weights(judge: str, weights: Sequence[Weights]) -> Check:
    from huggingface_hub.constants import HF_HUB_CACHE

    name = f"weights of {judge}"
    try:
        missing = sum(one.bytes_to_download() for one in weights)
    except JudgeUnavailableError as error:
        return Check(name, Status.FAILED, str(error))
    if not missing:
        return Check(name, Status.OK, "They are on this machine.")

    found = f"The first use downloads {missing / 1e9:.1f} GB"
    if (free := free_bytes(Path(HF_HUB_CACHE))) < missing:
        return Check(
            name, Status.FAILED, f"{found}, and only {free / 1e9:.1f} GB are free. Set HF_HOME to a larger disk."
        )
    return Check(name, Status.OK, f"{found}.")


def _check_prompt(judge: str, fetch: Callable[[], object]) -> Check:
    try:
        fetch()
    except JudgeUnavailableError as error:
        return Check(f"prompt of {judge}", Status.FAILED, str(error))
    return Check(f"prompt of {judge}", Status.OK, "The authors' text is here, and its hash is right.")


def _check_endpoint(judge: str, spec: EndpointSpec, protocol: Protocol) -> Iterator[Check]:
    """It makes one small call, which a hosted model charges about a cent for."""
    method = spec.method(protocol)
    prompt = _check_prompt(judge, method.writer) if method.gives_reasons else None
    if prompt:
        yield prompt

    name = f"server of {judge}"
    try:
        backend = spec.load(no_progress)
        assert isinstance(backend, Remote)
        if prompt and prompt.status == Status.FAILED:
            return
        outcome = backend.check(protocol)
    except JudgeUnavailableError as error:
        yield Check(name, Status.FAILED, str(error))
        return
    if isinstance(outcome, Failed):
        advice = "Score a few real outputs before a long run."
        yield Check(name, Status.WARNING, f"{method.model} answers a test request. {outcome.reason} {advice}")
    else:
        yield Check(name, Status.OK, f"{method.model} scores a test request.")
