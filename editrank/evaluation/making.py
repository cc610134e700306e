"""Asking a model for one output: what it is given, and what counts as a refusal or an error."""

import logging
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from editrank.cases.benchmark import Benchmark, Case
from editrank.errors import EditRefusedError
from editrank.evaluation.editors import (
    EditCall,
    Editor,
    EditorUnavailableError,
    Identity,
    LoadedEditor,
    NoOutputError,
    call_under_way,
    replies,
)
from editrank.judges.endpoint.retrying import WaitTooLongError
from editrank.judges.feeding import CalledOffError
from editrank.media.facts import HEAD_BYTES, Kind, suffix_of
from editrank.media.inputs import Media, as_media
from editrank.protocols.base import REFERENCE

logger = logging.getLogger(__name__)


class Output(NamedTuple):
    """One of the files that a case needs."""

    case: Case
    slot: str


def outputs_of(cases: Iterable[Case]) -> list[Output]:
    return [Output(case, slot) for case in cases for slot in case.slots]


class Maker:
    """Calls one model on a benchmark's cases. All of the model's runs share it, so that it is loaded once."""

    def __init__(self, benchmark: Benchmark, editor: Editor, *, with_masks: bool = True) -> None:
        self.benchmark = benchmark
        self.settings = editor.record if with_masks else editor.record | {"masks": "withheld"}
        self._editor = editor
        self._with_masks = with_masks

    @cached_property
    def identity(self) -> Identity:
        return self._editor.identify()

    @cached_property
    def model(self) -> LoadedEditor:
        """The model, loaded when it is first needed. It may do without the masks, but not without the references."""
        model = self._editor.load()
        if self.benchmark.has_references and not model.takes_references:
            message = f"{self.benchmark.name} has reference pictures, and the model takes no `references`."
            raise EditorUnavailableError(message)

        if not self._with_masks:
            return replace(model, takes_mask=False)
        if self.benchmark.has_masks and not model.takes_mask:
            logger.warning("The model takes no `mask`, so it runs without the masks of %s.", self.benchmark.name)
        return model

    def make(self, output: Output, turn_before: Path | None, call: EditCall) -> Media:
        """Call the model. A later turn starts from the file `turn_before`.

        The model's failure is an `EditRefusedError` or a `NoOutputError`. Any other is the benchmark's or the caller's.
        """
        case, slot = output
        kind = self.benchmark.protocol.medium
        edit = self.model.edit
        if turn_before and not turn_before.exists():
            raise NoOutputError("The turn before has no output.")
        source = as_media(turn_before, "The output of the turn before", kind) if turn_before else case.source

        with tempfile.TemporaryDirectory(prefix="editrank-") as scratch:
            given = source.load() if kind == Kind.IMAGE else _as_file(source, Path(scratch))
            further_inputs = self._further_inputs(case, given)
            token = call_under_way.set(call)
            try:
                returned = edit(given, self.benchmark.instruction_of(case, slot), **further_inputs)
                made = as_media(returned, "What the model returned", kind)
                if made.load().getbbox() is None:
                    logger.warning("The output for %s is all black, as a safety checker leaves it.", case.name)
                return as_media(made.content(), "The output", kind)  # A returned file may not outlast `scratch`.
            except (EditorUnavailableError, NoOutputError, EditRefusedError, CalledOffError):
                raise
            except WaitTooLongError as error:
                raise EditorUnavailableError(str(error)) from error
            except Exception as error:
                failure = EditRefusedError if replies.is_refusal(error) else NoOutputError
                raise failure(f"{type(error).__name__}: {error}") from error
            finally:
                call_under_way.reset(token)

    def _further_inputs(self, case: Case, source: Any) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        if REFERENCE in case.details.roles:
            inputs["references"] = case.references
        if self.model.takes_mask and (mask := case.mask):
            # The output of the turn before may have another size than the case's source.
            is_picture = isinstance(source, Image.Image)
            inputs["mask"] = mask.resize(source.size, Image.Resampling.NEAREST) if is_picture else mask
        return inputs


def _as_file(video: Media, scratch: Path) -> Path:
    content = video.content()
    path = scratch / f"source.{suffix_of(content[:HEAD_BYTES]) or Kind.VIDEO.suffix}"
    path.write_bytes(content)
    return path
