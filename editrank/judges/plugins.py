"""Guards around a judge from another package.

Pages make and describe every judge that they list. A crash in either step becomes a `JudgeUnavailableError` that
names the package, so that one faulty judge cannot break those pages.
"""

from dataclasses import dataclass, replace
from importlib.metadata import EntryPoint

from editrank.discovery import blaming_plugin
from editrank.hashing import digest
from editrank.judges.base import Backend, JudgeKind, JudgeSpec, JudgeUnavailableError, Options, Progress
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class _GuardedSpec:
    entry: EntryPoint
    spec: JudgeSpec

    def describe(self, protocol: Protocol) -> dict[str, object]:
        with blaming_plugin(self.entry, JudgeUnavailableError):
            description = dict(self.spec.describe(protocol))
            digest(description)  # Fails here, where the package is known, unless the description is JSON.
            return description

    def load(self, progress: Progress) -> Backend:
        with blaming_plugin(self.entry, JudgeUnavailableError):
            return self.spec.load(progress)


def guard_judge(entry: EntryPoint, kind: JudgeKind) -> JudgeKind:
    def make(options: Options) -> JudgeSpec:
        with blaming_plugin(entry, JudgeUnavailableError):
            spec = kind.make(options)

        # A plugin may set up one of our own specs. `doctor` and cost estimates know those by their type.
        is_our_type = type(spec).__module__.startswith("editrank.judges.")
        return spec if is_our_type else _GuardedSpec(entry, spec)

    return replace(kind, make=make)
