"""Running a model on a benchmark's cases, and saving its outputs in the upload layout. It resumes where it stopped."""

import inspect
import json
import logging
import shutil
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.hub import Progress, write_atomically
from benchmarks.layout import MEDIA_FOLDER, model_folder
from benchmarks.media.facts import HEAD_BYTES, Kind, suffix_of
from benchmarks.protocols.details import MASK, REFERENCE
from editrank.library import run_record
from editrank.library.benchmark import Benchmark, Case
from editrank.library.errors import InputError, RefusalError
from editrank.library.media import MediaLike, as_media
from editrank.library.run_record import RunRecord

logger = logging.getLogger(__name__)

#: Takes a source and an instruction, and returns the edit. A picture comes as a PIL image, and a video as a path.
#: For a case that has them, it also gets `references` and, if it has such a parameter, `mask`.
EditFunction = Callable[..., MediaLike]


class EditorUnavailableError(RefusalError):
    """The model cannot be run at all, so trying the other cases would be of no use."""


class OutputFolder:
    """One model's outputs below `out`, with the record of how they were made."""

    def __init__(
        self, out: Path, name: str, benchmark: Benchmark, settings: Mapping[str, Any], *, overwrite: bool = False
    ) -> None:
        if not name.strip():
            raise InputError("The model's name is empty.")

        self.name = name
        self.benchmark = benchmark
        self.folder = out / model_folder(name)
        self._out = out
        self._record_path = self.folder / run_record.FILE_NAME

        plain_settings = json.loads(json.dumps(dict(settings), default=str))
        self.record = RunRecord(benchmark.name, benchmark.find_digest(), plain_settings)
        try:
            self._take_over(overwrite)
            self._save_record()
        except OSError as error:
            raise InputError(f"{self.folder} cannot be written: {error.strerror}.") from error

    def path(self, case: Case, slot: str) -> Path:
        return self._out / self.benchmark.output_path(self.name, case, slot, self.benchmark.protocol.medium.suffix)

    def paths(self, case: Case) -> list[Path]:
        return [self.path(case, slot) for slot in case.slots]

    def error(self, case: Case) -> str:
        """Why the model made no output for a case. Empty if that is not known."""
        errors = [self.record.errors.get(self._key(path), "") for path in self.paths(case)]
        return next(filter(None, errors), "")

    def waiting(self) -> list[tuple[Case, str]]:
        """The case and the slot of each output that is not there."""
        waiting = []
        for case in self.benchmark:
            waiting += [(case, slot) for slot in case.slots if not self.path(case, slot).exists()]
        return waiting

    def generate(self, edit: EditFunction, progress: Progress) -> None:
        """Make every output that is not there yet. An error of `edit` is recorded, and the next case is tried."""
        wanted = sum(len(case.slots) for case in self.benchmark)
        waiting = self.waiting()
        kept = wanted - len(waiting)
        if kept:
            logger.warning("%s of %s outputs are in %s already, and are kept.", kept, wanted, self.folder)

        errors = []
        for done, (case, slot) in enumerate(waiting, kept):
            progress("Editing", done, wanted)
            if error := self._make_output(edit, case, slot):
                errors.append(error)

        if len(errors) == wanted:
            raise RefusalError(f"The model failed on every case. The first error was {errors[0]}")

    def _make_output(self, edit: EditFunction, case: Case, slot: str) -> str:
        """Make and save one output. Return the model's error, or an empty text."""
        path = self.path(case, slot)

        with tempfile.TemporaryDirectory(prefix="editrank-") as scratch:
            # A fault in these is the benchmark's or the caller's, and is raised.
            source = self._source_for_model(case, slot, Path(scratch))
            further_inputs = _further_inputs(edit, case)
            try:
                if source is None:
                    raise LookupError("the turn before has no output")
                returned = edit(source, self.benchmark.instruction_of(case, slot), **further_inputs)
                output = as_media(returned, "What the model returned", self.benchmark.protocol.medium)
                output.load()
                content = output.content()
            except EditorUnavailableError:
                raise
            except Exception as error:
                message = f"{type(error).__name__}: {error}"[:1000]
                # The first error gets its traceback, since it is most often a mistake in the caller's function.
                logger.warning("The model failed on %s. %s", case.name, message, exc_info=not self.record.errors)
                self.record.errors[self._key(path)] = message
                self._save_record()
                return message

        write_atomically(path, content)
        if self.record.errors.pop(self._key(path), None):
            self._save_record()
        return ""

    def _source_for_model(self, case: Case, slot: str, scratch: Path) -> Any:
        """A later turn starts from the output of the one before. That gives None if the model failed on it."""
        kind = self.benchmark.protocol.medium
        source = case.source
        if case.turns and slot != case.slots[0]:
            earlier_path = self.path(case, case.slots[case.slots.index(slot) - 1])
            if not earlier_path.exists():
                return None
            source = as_media(earlier_path, "The output of the turn before", kind)

        if kind == Kind.IMAGE:
            return source.load()

        content = source.content()
        path = scratch / f"source.{suffix_of(content[:HEAD_BYTES]) or Kind.VIDEO.suffix}"
        path.write_bytes(content)
        return path

    def _take_over(self, overwrite: bool) -> None:
        """Go on from an earlier run only if it had the same cases and settings, so that two runs are never mixed."""
        if overwrite:
            shutil.rmtree(self.folder / MEDIA_FOLDER, ignore_errors=True)
            return
        has_outputs = any(path.is_file() for path in (self.folder / MEDIA_FOLDER).rglob("*"))
        if not has_outputs or not self._record_path.exists():
            return

        with self._record_path.open("rb") as file:
            earlier = RunRecord.read(file, str(self._record_path))

        advice = "Choose another folder or name, or ask to overwrite them."
        if earlier.digest != self.record.digest:
            raise InputError(f"{self.folder} holds outputs for other cases, of {earlier.benchmark}. {advice}")
        if self.record.settings and earlier.settings != self.record.settings:
            earlier_settings = run_record.settings_in_words(earlier.settings) or "none recorded"
            raise InputError(f"{self.folder} holds outputs with other settings ({earlier_settings}). {advice}")
        self.record = earlier

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _save_record(self) -> None:
        write_atomically(self._record_path, self.record.to_bytes())


def takes_argument(function: Callable[..., Any], name: str) -> bool:
    parameters = inspect.signature(function).parameters.values()
    return any(parameter.name == name or parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)


def _further_inputs(edit: EditFunction, case: Case) -> dict[str, Any]:
    """A model may do without the mask, but not without the references."""
    inputs: dict[str, Any] = {}
    if REFERENCE in case.details.roles:
        if not takes_argument(edit, "references"):
            raise EditorUnavailableError(f"{case.name} has reference pictures, and the model takes no `references`.")
        inputs["references"] = case.references
    if MASK in case.details.roles and takes_argument(edit, "mask"):
        inputs["mask"] = case.mask
    return inputs
