"""The prompt that the UniEditBench adapters expect. It is the authors' text, so it is fetched and never shipped."""

import ast
import hashlib
import http.client
import urllib.request
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from benchmarks.hub import write_whole
from benchmarks.protocols.base import Protocol
from judging.backends.base import JudgeUnavailableError, Request

URL = "https://raw.githubusercontent.com/wesar1/UniEditBench/b6da97eb42c49186b53000d646aec7242eac8d49/utils.py"
#: For each protocol, the constant in that file and the SHA-256 of its value.
PINS = {
    "unieditbench-image": (
        "EVAL_IMAGE_PROMPT",
        "44e48823da12df5d4aee9734b54e8bffc93341851a6e28c4e86217cf9c318e0f",
    ),
    "unieditbench-video": (
        "EVAL_VIDEO_PROMPT",
        "8c6f7245adbb75d6971c0bbce91999170335f713a178b83d1de36a7b5e8ffb7c",
    ),
}
SLOT_MODES = ("captions", "instruction")
NO_CAPTION = "(no caption)"
MAX_NEW_TOKENS = 2048
_MAX_FILE_BYTES = 1_000_000


@dataclass(frozen=True)
class AuthorsPrompt:
    #: What fills the second slot: the target's caption where the case has one, or always the instruction.
    slots: str
    #: The authors' utils.py on this machine. None downloads it.
    path: Path | None
    cache: Path
    readout: str = "mode"

    def describe(self, protocol: Protocol) -> dict[str, object]:
        return {
            "prompt": {"sha256": PINS[protocol.key][1], "slots": self.slots, "no_caption": NO_CAPTION},
            "readout": self.readout,
            "max_new_tokens": MAX_NEW_TOKENS,
        }

    def writer(self) -> Callable[[Request], str]:
        templates = self.templates()
        return lambda request: self.fill(templates[request.protocol.key], request)

    def templates(self) -> dict[str, str]:
        """The checked template of each protocol."""
        return {key: self._template(name, sha256) for key, (name, sha256) in PINS.items()}

    def fill(self, template: str, request: Request) -> str:
        target = request.context.get("target_prompt") if self.slots == "captions" else None
        return template.format(
            original_prompt=request.context.get("source_prompt") or NO_CAPTION,
            edited_prompt=target or request.instruction,
        )

    def _template(self, name: str, sha256: str) -> str:
        cached = self.cache / f"{sha256}.txt"
        if cached.exists() and _sha256(data := cached.read_bytes()) == sha256:
            return data.decode()
        origin = str(self.path or URL)
        template = read_constant(self._read(), name, origin)
        if _sha256(template.encode()) != sha256:
            raise JudgeUnavailableError(f"{name} in {origin} is not the pinned prompt: its SHA-256 differs.")
        write_whole(cached, template.encode())
        return template

    def _read(self) -> bytes:
        try:
            with self.path.open("rb") if self.path else urllib.request.urlopen(URL, timeout=30) as file:
                return bytes(file.read(_MAX_FILE_BYTES))
        except (OSError, http.client.HTTPException) as error:
            raise JudgeUnavailableError(
                f"The authors' prompt cannot be read from {self.path or URL} ({error}). "
                "Set EDITRANK_UNIEDITBENCH_PROMPT to a copy of their utils.py."
            ) from error


def read_constant(source: bytes, name: str, origin: str) -> str:
    """A module-level string, taken from the syntax tree. Nothing in the file is run."""
    try:
        statements = ast.parse(source).body
    except (SyntaxError, ValueError) as error:
        raise JudgeUnavailableError(f"{origin} is not a Python file: {error}.") from error
    for statement in statements:
        match statement:
            case ast.Assign(targets=[ast.Name(id=found)], value=ast.Constant(value=str(text))) if found == name:
                return text
    raise JudgeUnavailableError(f"{origin} does not set {name} to a plain string.")


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
