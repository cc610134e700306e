"""An endpoint judge before it is loaded: what goes into its fingerprint, and how to load it."""

from dataclasses import asdict, dataclass

from editrank.judges.base import Backend, Progress
from editrank.judges.endpoint.settings import EndpointSettings
from editrank.judges.prompts.visuals import Stills
from editrank.media.facts import Kind
from editrank.protocols.base import Protocol


@dataclass(frozen=True)
class EndpointSpec(EndpointSettings):
    """An endpoint's settings as a `JudgeSpec`."""

    def describe(self, protocol: Protocol) -> dict[str, object]:
        method = self.method(protocol)
        description: dict[str, object] = {"backend": "endpoint", "model": method.model, "revision": self.revision}
        if self.reasoning_effort:
            description["reasoning_effort"] = self.reasoning_effort

        if method.script:
            return description | {
                "prompt": dict(method.script.file.constants),
                "request": asdict(method.format),
                "readout": method.readout,
                "published_as": method.published_as,
            }

        description["sizing"] = asdict(self.sizing)
        if protocol.medium == Kind.VIDEO:
            description["video"] = asdict(Stills())
        return description | self._json_prompt().describe(protocol)

    def load(self, progress: Progress) -> Backend:
        from editrank.judges.endpoint.backend import EndpointJudge  # this imports the OpenAI client

        return EndpointJudge(self)
