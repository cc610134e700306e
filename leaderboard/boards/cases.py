"""A board's stored cases as the library sees them, a sample of them, and the calls that each takes."""

from collections.abc import Callable, Sequence
from functools import partial

from benchmarks.models import Case, Version
from benchmarks.services.assets import open_original
from editrank.cases import benchmark as core
from editrank.media.inputs import Media, file_media
from editrank.protocols.base import Protocol
from judging.models import Judge
from judging.services.verdicts import requests_for_stored_case, stored_medium, verdict_key


def core_case(case: Case, protocol: Protocol) -> core.Case:
    """A stored case as the library's. Its pictures are read only when they are asked for."""

    def reader(sha256: str, name: str = "A further picture") -> Callable[[], Media]:
        open_file = partial(open_original, sha256)
        return partial(file_media, open_file, f"{name} of {case.key}", protocol.medium, sha256)

    category = case.category
    return core.Case(
        id=case.key,
        category=category.folder,
        instruction=case.instruction,
        fields=case.extras,
        leaf=category.key,
        parent=category.parent.key if category.parent else "",
        slots=tuple(case.slots),
        find_source=reader(case.source_id, "The source"),
        details=case.details.converted(reader),
        hidden=case.hidden,
    )


def core_benchmark(version: Version, language: str, cases: Sequence[Case]) -> core.Benchmark:
    protocol = version.protocol
    core_cases = [core_case(case, protocol) for case in cases]
    return core.Benchmark(version.benchmark.slug, protocol, language, core_cases, core_cases, lambda: version.digest)


def sample_of(version: Version, language: str, size: int | None) -> list[Case]:
    """The cases that `editrank score --limit` takes, which are spread over the categories. With None, all cases."""
    cases = list(version.cases_in(language))
    benchmark = core_benchmark(version, language, cases)
    chosen = set(benchmark.part(limit=size).cases)
    return [case for case, as_core in zip(cases, benchmark.cases, strict=True) if as_core in chosen]


def calls_about(case: Case, judge: Judge) -> set[str]:
    """Name each call about a case by its verdict's key. No output is opened, so a name stands in for each."""
    outputs = [stored_medium(judge, f"{case.task}{slot}") for slot in case.slots]
    requests = requests_for_stored_case(judge, case, outputs)
    return {verdict_key(judge, request) for request in requests if not request.question.metric}
