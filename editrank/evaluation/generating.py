"""Running a model on a benchmark's cases, once or with several seeds, and with several calls at once.

A model's first run lies in `outputs/NAME`, and each further one in `outputs/NAME@seed1` and so on. A run goes on where
an earlier one stopped, once it has made sure that the outputs there are the same model's.
"""

import logging
import re
import threading
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from pathlib import Path
from types import SimpleNamespace
from typing import NamedTuple

from filelock import FileLock, Timeout

from editrank.cases.layout import model_folder
from editrank.errors import InputError, RefusalError, writing_to
from editrank.evaluation.making import Maker, Output, outputs_of
from editrank.evaluation.resuming import check_same_model, keep_unchecked
from editrank.evaluation.run_folder import RunFolder, delete_run, has_outputs, read_record
from editrank.judges.feeding import Call, keep_fed
from editrank.outputs import attempts
from editrank.outputs.run_record import Price
from editrank.progress import Progress

logger = logging.getLogger(__name__)

MOST_SEED = 2**32 - 1
MOST_CONCURRENCY = 256
#: These prepare the next requests and save the last answers, while the others are in flight.
_MOST_SPARE_THREADS = 8
_SEED_MARK = "@seed"


class _Work(NamedTuple):
    """The outputs that one case still needs in one run, in the order of its turns."""

    run: RunFolder
    outputs: list[Output]


class ModelRuns:
    """One model's runs below `out`. Use it inside `locked`."""

    def __init__(
        self,
        out: Path,
        name: str,
        maker: Maker,
        *,
        seeds: Iterable[int] | None = None,
        concurrency: int = 1,
        price: Price | None = None,
    ) -> None:
        if not name.strip():
            raise InputError("The model's name is empty.")
        if not _is_whole_number(concurrency, 1, MOST_CONCURRENCY):
            raise InputError(f"The concurrency must be a whole number from 1 to {MOST_CONCURRENCY}.")

        self.name = name
        self.folder = out / model_folder(name)
        self._concurrency = int(concurrency)
        self._out = out
        self._maker = maker
        self._seeds = [] if seeds is None else checked_seeds(seeds)
        self._price = price or Price()

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other programs out of the model's folders. A second one waits, and then finds the first's outputs."""
        lock = FileLock(self.folder / ".lock")
        with writing_to(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(blocking=False)
            except Timeout:
                logger.warning("Another run is using %s. This one waits for it to end.", self.folder)
                lock.acquire()

        try:
            yield
        finally:
            lock.release()

    def generate(self, progress: Progress, *, resume: bool = False, overwrite: bool = False) -> list[RunFolder]:
        """Make every output that is not there yet, and return the runs that were asked for, the first run first.

        A refusal or an error of the model is recorded, and the next case is tried. With `resume`, the caller vouches
        that the outputs there are this model's. `overwrite` deletes those of all its runs.
        """
        if not isinstance(resume, bool) or not isinstance(overwrite, bool):
            raise InputError("resume and overwrite are each True or False.")
        if resume and overwrite:
            raise InputError("resume keeps the earlier outputs, and overwrite deletes them. Choose one.")

        _ = self._maker.identity
        if overwrite:
            _ = self._maker.model  # A mistake in the model's name or settings must delete nothing.
            for folder in [self.folder, *self._further_folders().values()]:
                delete_run(folder)

        # The other runs are checked too, since all are scored as one model.
        asked, others = self._choose_runs()
        with_outputs = [run for run in asked + others if run.take_over()]
        work = [_Work(run, outputs) for run in asked for case in run.benchmark if (outputs := run.waiting(case))]
        for run in with_outputs:
            if resume:
                keep_unchecked(run)
            else:
                check_same_model(run, progress)
        for run in asked + others:
            run.begin(self._price)

        self._make_all(work, len(asked), progress)
        for run in asked:
            _refuse_if_all_failed(run)
        _warn_of_surprises(asked, others)
        return asked

    def _choose_runs(self) -> tuple[list[RunFolder], list[RunFolder]]:
        """Return the runs that are asked for, and the model's others. Without seeds, the first run is asked for."""
        further_seeds = self._further_folders().keys()
        is_taken = has_outputs(self.folder) or further_seeds or (self.folder / attempts.FILE_NAME).exists()
        earlier = read_record(self.folder) if is_taken else None

        first_seed = earlier.seed if earlier else None
        if not self._seeds:
            if self._maker.settings.get("seed", first_seed) != first_seed:
                first_seed = None  # The run is then compared by its settings, with the seed among them.
        elif first_seed is None and has_outputs(self.folder):
            plain_seed = earlier.settings.get("seed") if earlier else None
            first_seed = plain_seed if isinstance(plain_seed, int) else 0
        elif first_seed is None or not (has_outputs(self.folder) or further_seeds):
            first_seed = self._seeds[0]

        runs = {first_seed: RunFolder(self._out, self.name, self._maker, first_seed)}
        for seed in sorted({*self._seeds, *further_seeds} - {first_seed}):
            assert seed is not None
            runs[seed] = RunFolder(self._out, f"{self.name}{_SEED_MARK}{seed}", self._maker, seed, self.folder.name)

        asked_seeds: set[int | None] = {*self._seeds} if self._seeds else {first_seed}
        asked = [run for seed, run in runs.items() if seed in asked_seeds]
        return asked, [run for run in runs.values() if run not in asked]

    def _further_folders(self) -> dict[int, Path]:
        """The folders of the model's further runs in which anything was tried, by their seeds."""
        folders = {}
        for folder in self.folder.parent.iterdir():
            match = re.fullmatch(re.escape(self.folder.name + _SEED_MARK) + "([0-9]+)", folder.name)
            if match and (has_outputs(folder) or (folder / attempts.FILE_NAME).exists()):
                record = read_record(folder)
                if record and record.run_of:
                    folders[int(match[1])] = folder
        return folders

    def _make_all(self, work: Sequence[_Work], run_count: int, progress: Progress) -> None:
        """Keep `concurrency` calls under way. Each saves its own output, so a killed run loses only those."""
        wanted = len(outputs_of(self._maker.benchmark)) * run_count
        done = wanted - sum(len(outputs) for _, outputs in work)
        if done:
            logger.warning("%s of %s outputs are settled in %s already, and are kept.", done, wanted, self.folder)
        if not work:
            return

        ready = deque(work)

        def take(room: int) -> list[_Work]:
            return [ready.popleft() for _ in range(min(room, len(ready)))]

        def hand_over(calls: list[Call[_Work, bool]]) -> None:
            nonlocal done
            for call in calls:
                run, outputs = call.work
                if call.result and outputs[1:]:
                    ready.appendleft(_Work(run, outputs[1:]))
                done += 1 if call.result else len(outputs)
            progress("Editing", done, wanted)

        _ = self._maker.model  # It loads here, and not on several threads at once.
        progress("Editing", done, wanted)
        places = threading.Semaphore(self._concurrency)
        spare_threads = min(self._concurrency - 1, _MOST_SPARE_THREADS)
        threads = SimpleNamespace(concurrency=self._concurrency + spare_threads)
        keep_fed(threads, take, lambda work: work.run.make_and_save(work.outputs[0], places), hand_over)


def checked_seeds(seeds: Iterable[int]) -> list[int]:
    listed = list(seeds) if isinstance(seeds, Iterable) and not isinstance(seeds, str | bytes) else []
    if not listed or not all(_is_whole_number(seed, 0, MOST_SEED) for seed in listed):
        raise InputError(f"The seeds must be a list of whole numbers from 0 to {MOST_SEED}, such as 0, 1, 2.")
    if len(set(listed)) < len(listed):
        raise InputError("A seed is given twice. Each run needs a seed of its own.")
    return [int(seed) for seed in listed]


def _is_whole_number(value: object, least: int, most: int) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most


def _refuse_if_all_failed(run: RunFolder) -> None:
    if any(run.path(*output).exists() for output in outputs_of(run.benchmark)):
        return
    facts = [run.facts(case) for case in run.benchmark]
    if facts and all(case.cause == "error" for case in facts):
        raise RefusalError(f"The model failed on every case. The first error was: {facts[0].note}")


def _warn_of_surprises(asked: Sequence[RunFolder], others: Sequence[RunFolder]) -> None:
    """Say where the runs are not all that the caller may take them for."""
    if unseeded := [run.folder.name for run in asked if not run.record.seeded]:
        logger.warning("The model got no seed for %s. An unseeded run is a plain repeat.", ", ".join(unseeded))
    if others:
        names = ", ".join(run.folder.name for run in others)
        logger.warning("The model also has %s. `editrank score` takes all of its runs together.", names)

    priced = asked[0].record.price.per_million.keys()
    usages = [run.facts(case).usage for run in asked for case in run.benchmark if run.is_made(case)] if priced else []
    if lacking := [usage for usage in usages if priced - usage.keys()]:
        message = "%s cases have no cost, since the host reported no %s for them. It reported: %s."
        unreported = ", ".join(sorted(priced - lacking[0].keys()))
        logger.warning(message, len(lacking), unreported, ", ".join(lacking[0]) or "nothing")
