"""The folder of one run of a model: its outputs in the upload layout, and the records of how they were made."""

import json
import logging
import shutil
import threading
from pathlib import Path

from editrank.cases.benchmark import Case
from editrank.cases.layout import MEDIA_FOLDER, model_folder
from editrank.errors import EditRefusedError, InputError, writing_to
from editrank.evaluation.editors import EditCall, NoOutputError
from editrank.evaluation.making import Maker, Output, outputs_of
from editrank.hub import write_atomically
from editrank.judges import verdicts
from editrank.media.inputs import Media
from editrank.outputs import attempts, run_record
from editrank.outputs.attempts import Attempt, CaseFacts
from editrank.outputs.run_record import Price, RunRecord

logger = logging.getLogger(__name__)

AFRESH = "choose another folder or name, or delete them with overwrite=True (--overwrite)"
_MOST_CHARACTERS = 1000


class RunFolder:
    """One run's outputs below `out`. Several threads may make them at once."""

    def __init__(self, out: Path, name: str, maker: Maker, seed: int | None = None, run_of: str = "") -> None:
        self.maker = maker
        self.benchmark = maker.benchmark
        self.folder = out / model_folder(name)
        self._out = out
        self._name = name
        self._lock = threading.Lock()
        self._attempts: dict[str, Attempt] = {}

        settings = maker.settings if seed is None else maker.settings | {"seed": seed}
        plain_settings = json.loads(json.dumps(settings, default=str))
        digest = self.benchmark.find_digest()
        self.record = RunRecord(self.benchmark.name, digest, plain_settings, run_of=run_of, seed=seed)

    def path(self, case: Case, slot: str) -> Path:
        return self._out / self.benchmark.output_path(self._name, case, slot, self.benchmark.protocol.medium.suffix)

    def paths(self, case: Case) -> list[Path]:
        return [self.path(case, slot) for slot in case.slots]

    def is_made(self, case: Case) -> bool:
        return all(path.exists() for path in self.paths(case))

    def facts(self, case: Case) -> CaseFacts:
        of_outputs = [self._attempts.get(self._key(path)) for path in self.paths(case)]
        return CaseFacts.of(of_outputs, [path.exists() for path in self.paths(case)], self.record.price)

    def waiting(self, case: Case) -> list[Output]:
        """A case's outputs that are still to be made. To ask again after a refusal would be to pick among tries."""
        if self.facts(case).cause == "refused":
            return []
        return [output for output in outputs_of([case]) if not self.path(*output).exists()]

    def take_over(self) -> bool:
        """Go on from an earlier run if it had the same cases and settings. Return whether that left any outputs."""
        if has_outputs(self.folder):
            if earlier := read_record(self.folder):
                if difference := self._difference_from(earlier):
                    raise InputError(f"{self.folder} holds {difference}. To go on, {AFRESH}.")
                self._adopt(earlier)
            return True

        # Refusals alone are kept for the same model, and do not stand in the way of another.
        earlier = read_record(self.folder) if (self.folder / attempts.FILE_NAME).exists() else None
        if earlier and not self._difference_from(earlier) and earlier.model_digest == self.maker.identity.digest:
            self._adopt(earlier)
        else:
            (self.folder / attempts.FILE_NAME).unlink(missing_ok=True)
        return False

    def begin(self, price: Price) -> None:
        """Record what this run is given. Without a price, the earlier one stays."""
        self.record.model_digest = self.maker.identity.digest
        self.record.inputs[self.benchmark.language] = self.benchmark.inputs_digest()
        if self.benchmark.is_photographs:
            self.record.digest = self.benchmark.find_digest()
            self.record.instructions = list(self.benchmark.instructions)
            self.record.photographs |= self.benchmark.photograph_digests()
        if price.is_given:
            self.record.price = price
        self._save_record()

    def make(self, output: Output, call: EditCall | None = None) -> Media:
        """Ask the model for an output, and save nothing."""
        case, slot = output
        turn = case.slots.index(slot) if case.turns else 0
        turn_before = self.path(case, case.slots[turn - 1]) if turn else None
        return self.maker.make(output, turn_before, call or EditCall(self.record.seed))

    def make_and_save(self, output: Output, places: threading.Semaphore) -> bool:
        """Return whether the model made the output. Its refusal or error is recorded."""
        path = self.path(*output)
        call = EditCall(self.record.seed, places)
        where = f"{output.case.name} in {self.folder.name}" if self.record.run_of else output.case.name
        try:
            made = self.make(output, call)
        except EditRefusedError as error:
            message = str(error)[:_MOST_CHARACTERS]
            logger.warning("The model refused %s. %s", where, message)
            self._note(Attempt(self._key(path), "refused", call.seconds, call.usage, message), call)
            return False
        except NoOutputError as error:
            message = str(error)[:_MOST_CHARACTERS]
            # The first error gets its traceback, since it is most often a mistake in the caller's function.
            traceback = None if self.record.errors else error.__cause__
            logger.warning("The model failed on %s. %s", where, message, exc_info=traceback)
            self._note(Attempt(self._key(path), "error", call.seconds, call.usage, message), call)
            return False

        # The line goes first, so that no output is ever without one.
        self._note(Attempt(self._key(path), "made", call.seconds, call.usage, sha256=made.sha256), call)
        with writing_to(self.folder):
            write_atomically(path, made.content())
        return True

    def _note(self, attempt: Attempt, call: EditCall) -> None:
        with self._lock, writing_to(self.folder):
            self._attempts[attempt.output] = attempt
            with (self.folder / attempts.FILE_NAME).open("ab") as file:
                file.write(attempt.to_line())

            if self.record.seeded and not call.seeded:
                self._mark_unseeded()
                self._save_record()
            if attempt.outcome == "error":
                self.record.errors[attempt.output] = attempt.message
                self._save_record()
            elif self.record.errors.pop(attempt.output, None):
                self._save_record()

    def _difference_from(self, earlier: RunRecord) -> str:
        """Say what keeps an earlier run from being this one. It is empty if nothing does."""
        if earlier.run_of != self.record.run_of:
            return f"a run of {earlier.run_of}" if earlier.run_of else "another model's outputs"
        if earlier.is_for_other_cases(self.benchmark):
            return f"outputs for other cases, of {earlier.benchmark}"

        if not self.record.settings or earlier.settings == self.record.settings:
            return ""
        other_settings = (
            f"outputs with other settings ({run_record.settings_in_words(earlier.settings) or 'none recorded'})"
        )
        if earlier.settings | {"seed": None} != self.record.settings | {"seed": None}:
            described_by_seed_alone = self.record.seed is not None and self.record.settings.keys() == {"seed"}
            return "" if described_by_seed_alone else other_settings
        if self.record.seed is None and earlier.seeded:
            return f"{other_settings}. Another seed can be added to them with seeds= (--seeds)"
        return ""

    def _adopt(self, earlier: RunRecord) -> None:
        seed = self.record.seed
        self.record = earlier
        if seed is not None:
            self.record.seed = seed
            if "seed" not in earlier.settings:
                self._mark_unseeded()

        path = self.folder / attempts.FILE_NAME
        self._attempts = attempts.read_attempts(path.read_bytes().splitlines() if path.exists() else [], earlier)

    def _mark_unseeded(self) -> None:
        """The settings go onto an entry's page, so they must not name a seed that the model did not get."""
        self.record.seeded = False
        self.record.settings.pop("seed", None)

    def _key(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()

    def _save_record(self) -> None:
        with writing_to(self.folder):
            write_atomically(self.folder / run_record.FILE_NAME, self.record.to_bytes())


def has_outputs(folder: Path) -> bool:
    return any(path.is_file() for path in (folder / MEDIA_FOLDER).rglob("*"))


def read_record(folder: Path) -> RunRecord | None:
    path = folder / run_record.FILE_NAME
    if not path.exists():
        return None
    with path.open("rb") as file:
        return RunRecord.read(file, str(path))


def delete_run(folder: Path) -> None:
    """Delete what a run has written, and nothing else in its folder."""
    if (folder / MEDIA_FOLDER).exists():
        shutil.rmtree(folder / MEDIA_FOLDER)
    for name in (verdicts.FILE_NAME, attempts.FILE_NAME, run_record.FILE_NAME):
        (folder / name).unlink(missing_ok=True)
    if not any(folder.iterdir()):
        folder.rmdir()
