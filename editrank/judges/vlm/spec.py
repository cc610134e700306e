"""A vision-language judge before it is loaded: what goes into its fingerprint, and how to load it."""

from dataclasses import asdict, dataclass

from editrank.judges.base import Backend, Progress
from editrank.judges.prompts.sizing import Sizing, VideoSizing
from editrank.judges.vlm.settings import VlmSettings
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class VlmSpec(VlmSettings):
    """A vision-language judge's settings as a `JudgeSpec`."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        description: dict[str, object] = {
            "backend": "vlm",
            "base": self.base.describe(),
            "adapter": self.adapter.describe() if self.adapter else None,
            "sizing": _describe_sizing(self.sizing),
            "dtype": self.dtype,
        }

        # These keys appear only where they apply. Adding one everywhere would change stored fingerprints.
        if protocol.medium == Kind.VIDEO:
            description["video"] = _describe_sizing(self.video)
        if not self.merge_adapter:
            description["merged"] = False
        if self.quantisation:
            description["quantisation"] = self.quantisation

        return description | self.prompt.describe(protocol)

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.vlm.backend import load_backend  # this imports torch

        return load_backend(self, progress)


def _describe_sizing(sizing: Sizing | VideoSizing) -> dict[str, object]:
    return {"kind": type(sizing).__name__.lower(), **asdict(sizing)}
