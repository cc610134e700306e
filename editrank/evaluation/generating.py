"""Running a model on a benchmark's cases, and saving its outputs in the upload layout.

A run goes on where an earlier one stopped, once it has made sure that the outputs there are the same model's.
"""

import json
import logging
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout
from PIL import Image

from editrank.cases.benchmark import Benchmark, Case
from editrank.cases.layout import MEDIA_FOLDER, model_folder
from editrank.errors import InputError, RefusalError
from editrank.evaluation.editors import Editor, EditorUnavailableError, Identity, LoadedEditor, NoOutputError
from editrank.hub import write_atomically
from editrank.judges import verdicts
from editrank.media.facts import HEAD_BYTES, Kind, suffix_of
from editrank.media.inputs import Media, as_media
from editrank.outputs import run_record
from editrank.outputs.run_record import RunRecord
from editrank.progress import Progress
from editrank.protocols.base import REFERENCE

logger = logging.getLogger(__name__)

#: To know a model again, one kept output of every few is made anew. In a long run, about a dozen are.
_FEW = 4
_DOZEN = 12

_AFRESH = "choose another folder or name, or delete them with overwrite=True (--overwrite)"


class Output(NamedTuple):
    """One of the files that a case needs."""

    case: Case
    slot: str


class OutputFolder:
    """One model's outputs below `out`, with the record of how they were made. Use it inside `locked`."""

    def __init__(self, out: Path, name: str, benchmark: Benchmark, editor: Editor, *, with_masks: bool = True) -> None:
        if not name.strip():
            raise InputError("The model's name is empty.")

        self.name = name
        self.benchmark = benchmark
        self.folder = out / model_folder(name)
        self._out = out
        self._editor = editor
        self._with_masks = with_masks
        self._record_path = self.folder / run_record.FILE_NAME

        settings = editor.record if with_masks else editor.record | {"masks": "withheld"}
        plain_settings = json.loads(json.dumps(settings, default=str))
        self.record = RunRecord(benchmark.name, benchmark.find_digest(), plain_settings)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other runs out of the folder. One that comes second waits, and then finds the first one's outputs."""
        lock = FileLock(self.folder / ".lock")
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            lock.acquire(blocking=False)
        except Timeout:
            logger.warning("Another run is using %s. This one waits for it to end.", self.folder)
            lock.acquire()
        except OSError as error:
            raise InputError(f"{self.folder} cannot be written: {error.strerror}.") from error

        try:
            yield
        finally:
            lock.release()

    def path(self, case: Case, slot: str) -> Path:
        return self._out / self.benchmark.output_path(self.name, case, slot, self.benchmark.protocol.medium.suffix)

    def paths(self, case: Case) -> list[Path]:
        return [self.path(case, slot) for slot in case.slots]

    def error(self, case: Case) -> str:
        """Why the model made no output for a case. Empty if that is not known."""
        errors = [self.record.errors.get(self._key(path), "") for path in self.paths(case)]
        return next(filter(None, errors), "")

    def waiting(self) -> list[Output]:
        """The outputs that are not there."""
        return [output for output in _outputs_of(self.benchmark) if not self.path(*output).exists()]

    def generate(self, progress: Progress, *, resume: bool = False, overwrite: bool = False) -> None:
        """Make every output that is not there yet. An error of the model is recorded, and the next case is tried.

        With `resume`, the caller vouches that the outputs there are this model's. `overwrite` deletes them.
        """
        if not isinstance(resume, bool) or not isinstance(overwrite, bool):
            raise InputError("resume and overwrite are each True or False.")
        if resume and overwrite:
            raise InputError("resume keeps the earlier outputs, and overwrite deletes them. Choose one.")

        identity = self._editor.identify()
        if overwrite:
            self._delete_outputs()
        elif any(path.is_file() for path in (self.folder / MEDIA_FOLDER).rglob("*")):
            self._take_over_record()
            if resume:
                is_proven = identity.is_proof and identity.digest == self.record.model_digest
                self.record.may_be_mixed |= not is_proven
            else:
                self._check_same_model(identity, progress)
                self.record.may_be_mixed = False
        self.record.model_digest = identity.digest
        self.record.inputs[self.benchmark.language] = self.benchmark.inputs_digest()
        self._save_record()

        wanted = len(_outputs_of(self.benchmark))
        waiting = self.waiting()
        kept = wanted - len(waiting)
        if kept:
            logger.warning("%s of %s outputs are in %s already, and are kept.", kept, wanted, self.folder)

        errors = []
        for done, output in enumerate(waiting, kept):
            progress("Editing", done, wanted)
            if error := self._make_and_save(output):
                errors.append(error)

        if len(errors) == wanted:
            raise RefusalError(f"The model failed on every case. The first error was: {errors[0]}")

    @cached_property
    def _model(self) -> LoadedEditor:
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

    def _make_and_save(self, output: Output) -> str:
        """Return the model's error, or an empty text."""
        path = self.path(*output)
        try:
            made = self._make(output)
        except NoOutputError as error:
            message = str(error)[:1000]
            # The first error gets its traceback, since it is most often a mistake in the caller's function.
            traceback = None if self.record.errors else error.__cause__
            logger.warning("The model failed on %s. %s", output.case.name, message, exc_info=traceback)
            self.record.errors[self._key(path)] = message
            self._save_record()
            return message

        if made.load().getbbox() is None:
            logger.warning("The output for %s is all black, as a safety checker leaves it.", output.case.name)

        write_atomically(path, made.content())
        if self.record.errors.pop(self._key(path), None):
            self._save_record()
        return ""

    def _make(self, output: Output) -> Media:
        """Call the model. Its failure is a `NoOutputError`. Any other error is the benchmark's or the caller's."""
        case, slot = output
        kind = self.benchmark.protocol.medium
        edit = self._model.edit

        with tempfile.TemporaryDirectory(prefix="editrank-") as scratch:
            source = self._source_for_model(output, Path(scratch))
            further_inputs = self._further_inputs(case, source)
            try:
                returned = edit(source, self.benchmark.instruction_of(case, slot), **further_inputs)
                made = as_media(returned, "What the model returned", kind)
                made.load()
                return as_media(made.content(), "The output", kind)  # A returned file may not outlast `scratch`.
            except (EditorUnavailableError, NoOutputError):
                raise
            except Exception as error:
                raise NoOutputError(f"{type(error).__name__}: {error}") from error

    def _source_for_model(self, output: Output, scratch: Path) -> Any:
        """A later turn starts from the output of the one before."""
        case, slot = output
        kind = self.benchmark.protocol.medium
        source = case.source
        if case.turns and slot != case.slots[0]:
            earlier_path = self.path(case, case.slots[case.slots.index(slot) - 1])
            if not earlier_path.exists():
                raise NoOutputError("The turn before has no output.")
            source = as_media(earlier_path, "The output of the turn before", kind)

        if kind == Kind.IMAGE:
            return source.load()

        content = source.content()
        path = scratch / f"source.{suffix_of(content[:HEAD_BYTES]) or Kind.VIDEO.suffix}"
        path.write_bytes(content)
        return path

    def _further_inputs(self, case: Case, source: Any) -> dict[str, Any]:
        inputs: dict[str, Any] = {}
        if REFERENCE in case.details.roles:
            inputs["references"] = case.references
        if self._model.takes_mask and (mask := case.mask):
            # The output of the turn before may have another size than the case's source.
            is_picture = isinstance(source, Image.Image)
            inputs["mask"] = mask.resize(source.size, Image.Resampling.NEAREST) if is_picture else mask
        return inputs

    def _delete_outputs(self) -> None:
        """Load the model first, so that a mistake in its name or settings deletes nothing."""
        _ = self._model
        if (self.folder / MEDIA_FOLDER).exists():
            shutil.rmtree(self.folder / MEDIA_FOLDER)
        (self.folder / verdicts.FILE_NAME).unlink(missing_ok=True)

    def _take_over_record(self) -> None:
        """Go on from an earlier run only if it had the same cases and settings."""
        if not self._record_path.exists():
            return
        with self._record_path.open("rb") as file:
            earlier = RunRecord.read(file, str(self._record_path))

        advice = f"To go on, {_AFRESH}."
        if earlier.is_for_other_cases(self.benchmark):
            raise InputError(f"{self.folder} holds outputs for other cases, of {earlier.benchmark}. {advice}")
        if self.record.settings and earlier.settings != self.record.settings:
            earlier_settings = run_record.settings_in_words(earlier.settings) or "none recorded"
            raise InputError(f"{self.folder} holds outputs with other settings ({earlier_settings}). {advice}")
        self.record = earlier

    def _check_same_model(self, identity: Identity, progress: Progress) -> None:
        """Refuse to go on, unless the model's identity proves it the same or it makes kept outputs again."""
        looks_the_same = identity.digest == self.record.model_digest
        if looks_the_same and identity.is_proof and not self.record.may_be_mixed:
            return

        # Outputs outside this run's part count too, since a later run may add them all up.
        kept = [output for output in _outputs_of(self.benchmark.all_cases) if self.path(*output).exists()]
        if not kept and not looks_the_same:
            raise self._not_shown("They answer none of these cases, and may be for another language.")

        # Other weights change every output, but other code may change only a few.
        has_other_code = self.record.model_digest and identity.digest and not looks_the_same and not identity.is_proof
        if has_other_code:
            message = "The model's code has changed, so its kept outputs are made again to compare them. %s"
            logger.warning(message, "resume=True (--resume) skips that.")
        checks = kept if has_other_code or self.record.may_be_mixed else self._sample_of(kept)

        for done, output in enumerate(checks):
            progress("Checking the model", done, len(checks))
            try:
                made = self._make(output)
            except NoOutputError as error:
                raise self._not_shown(f"It now fails on {output.case.name} ({str(error)[:300]}).") from error
            if not _is_same(made, self._kept(output)):
                reason = f"It now makes another output for {output.case.name}, so it is another model or has no seed."
                raise self._not_shown(reason)

    def _sample_of(self, kept: list[Output]) -> list[Output]:
        """Choose outputs that are spread over each category."""
        by_category: dict[str, list[Output]] = defaultdict(list)
        for output in kept:
            by_category[output.case.category].append(output)

        step = max(_FEW, len(kept) // _DOZEN)
        sample = []
        for outputs in by_category.values():
            for start in range(0, len(outputs), step):
                sample += self._telling_outputs(outputs[start : start + step])
        return sample

    def _telling_outputs(self, outputs: list[Output]) -> list[Output]:
        """The first that changed its source. Any model can copy, so if none did, it takes them all to know this one."""
        for output in outputs:
            if not _is_same(self._kept(output), output.case.source):
                return [output]
        return outputs

    def _kept(self, output: Output) -> Media:
        return as_media(self.path(*output), "The kept output", self.benchmark.protocol.medium)

    def _not_shown(self, reason: str) -> InputError:
        return InputError(
            f"{self.folder} holds outputs that may not be this model's. {reason} "
            f"If they are, go on with resume=True (--resume). If not, {_AFRESH}."
        )

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _save_record(self) -> None:
        try:
            write_atomically(self._record_path, self.record.to_bytes())
        except OSError as error:
            raise InputError(f"{self.folder} cannot be written: {error.strerror}.") from error


def _outputs_of(cases: Iterable[Case]) -> list[Output]:
    return [Output(case, slot) for case in cases for slot in case.slots]


def _is_same(one: Media, other: Media) -> bool:
    """Whether two files are equal, or are pictures with equal pixels. Two checkpoints can differ by very little."""
    if one.sha256 == other.sha256:
        return True
    if one.clip:
        return False

    try:
        first, second = one.load(), other.load()
    except InputError:
        return False
    return first.size == second.size and first.tobytes() == second.tobytes()
