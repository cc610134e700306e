"""How one endpoint is asked under one protocol: the model, the form of the request, its text, and the reading."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from editrank.judges.base import Failed, Outcome, Request, Scored
from editrank.judges.prompts.replies import parse_reply
from editrank.judges.prompts.script import ChatFormat, Script, known_scripts
from editrank.judges.prompts.unieditbench import AuthorsPrompt
from editrank.protocols.base import Question


@dataclass(frozen=True)
class ScriptPrompt:
    """The choice of prompt that sends, under each protocol, what that benchmark's own script sends."""

    #: Which of the scripts' judges is copied: `OPENAI` or `QWEN`.
    variant: str
    #: By protocol, the authors' files of prompts that are on this machine. The others are downloaded.
    local_copies: Mapping[str, Path]
    cache: Path
    #: UniEditBench's prompt has settings of its own.
    unieditbench: AuthorsPrompt
    readout: str = "generate"

    def writer(self, protocol_key: str) -> Callable[[Request], str]:
        """Fetch the authors' prompts if need be, and return the function that writes a request's text."""
        script = known_scripts()[protocol_key]
        texts = script.file.texts(self.local_copies.get(protocol_key), self.cache)
        return partial(script.write, texts)


@dataclass(frozen=True)
class Method:
    """All that is needed to ask one endpoint under one protocol, and to read its reply."""

    model: str
    format: ChatFormat
    #: "generate" reads the reply, "structured" also holds it to a schema, and "mean" uses its log-probabilities.
    readout: str
    #: Gives the function that writes a request's text. Calling it may download the authors' prompts.
    writer: Callable[[], Callable[[Request], str]]
    #: In dollars for a million tokens, in and out.
    prices: tuple[float, float]
    #: The script whose way of reading a reply is used. None reads a JSON object with each dimension's score.
    script: Script | None = None
    #: Whether the prompt asks for reasons too.
    gives_reasons: bool = False
    #: The judge's name in the paper, if the model and all of its settings are the paper's. Otherwise empty.
    published_as: str = ""
    #: Whether a case's references, mask and target are sent too.
    in_full: bool = False

    def read(self, answer: str, question: Question) -> Outcome:
        """Read the scores from a reply whose thinking has been taken off."""
        if self.script is None:
            return parse_reply(answer, question.keys)
        scores = self.script.read(answer)
        if scores is None:
            return Failed("The judge's reply has no score in the form that the authors' script reads.")
        return Scored(dict(zip(question.keys, scores, strict=True)), answer)
