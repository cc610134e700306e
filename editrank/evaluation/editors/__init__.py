"""What `evaluate` and `editrank run` need of an editing model. Each module here holds one kind of `Editor`."""

import threading
import time
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, TypeVar

from editrank.errors import InputError, RefusalError
from editrank.judges.feeding import CalledOffError, is_ending
from editrank.media.inputs import MediaLike
from editrank.outputs.run_record import MOST_AMOUNT

T = TypeVar("T")

#: Takes a source and an instruction, and returns the edit. A picture comes as a PIL image, and a video as a path.
#: For a case that has them, it also gets `references` and, if it has such a parameter, `mask`.
EditFunction = Callable[..., MediaLike]


class EditorUnavailableError(RefusalError):
    """The model cannot be run at all, so trying the other cases would be of no use."""


class NoOutputError(Exception):
    """The model made no output for one case. If the error has a cause, that one's traceback is shown."""


@dataclass
class EditCall:
    """One call of a model: its seed, and what the model tells about it."""

    #: The seed of one of several runs. Without one, the editor keeps to its own.
    seed: int | None = None
    #: The places for calls in flight, which all calls of the model share.
    places: threading.Semaphore = field(default_factory=threading.Semaphore)
    #: The model sets this to False if it could not use the seed.
    seeded: bool = True
    seconds: float | None = None
    usage: dict[str, float] = field(default_factory=dict)

    @contextmanager
    def in_flight(self) -> Iterator[None]:
        """Wait for a place. Pictures are prepared and saved outside this block, so that they keep no place idle."""
        with self.places:
            if is_ending.get()():
                raise CalledOffError("The call was not made, because the program is ending.")
            yield

    def timed(self, function: Callable[[], T]) -> T:
        """Call the model itself. Of several tries, the time of the last is kept, and that of no wait."""
        started = time.perf_counter()
        try:
            return function()
        finally:
            self.seconds = round(time.perf_counter() - started, 4)


#: The call that this thread is making.
call_under_way: ContextVar[EditCall | None] = ContextVar("call_under_way", default=None)


def current_call() -> EditCall:
    """Outside a run, this is a call that nobody reads."""
    return call_under_way.get() or EditCall()


def report_usage(usage: Any = None, /, **counts: float) -> None:
    """Record what a host counted for the edit that is being made, such as `report_usage(output_tokens=1056)`.

    `usage` may be a host's whole record. A count inside another is then named like `input_tokens_details.text_tokens`.
    Several calls for one edit add up. Outside a run, nothing is recorded.
    """
    record = usage.model_dump(warnings=False) if hasattr(usage, "model_dump") else usage or {}
    if not isinstance(record, Mapping):
        raise InputError("report_usage takes counts by their names, such as report_usage(output_tokens=1056).")
    for name, count in counts.items():
        if not _is_count(count):
            raise InputError(f"The usage {name} must be a number from 0 up, and not {count!r}.")

    totals = current_call().usage
    for name, count in _counts_in({**record, **counts}):
        totals[name] = totals.get(name, 0) + count


def _counts_in(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, float]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _counts_in(value, f"{prefix}{name}.")
        elif _is_count(value):
            yield f"{prefix}{name}", float(value)


def _is_count(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and 0 <= float(value) <= MOST_AMOUNT


@dataclass(frozen=True)
class Identity:
    """What can be known of a model without running it."""

    #: A hash, such as that of a function's code. It is empty if nothing is known.
    digest: str = ""
    #: Whether an equal hash shows that the model is the same. That of code does not, since its weights may differ.
    is_proof: bool = False


@dataclass(frozen=True)
class LoadedEditor:
    """A model that is ready to edit, and the further pictures that it takes."""

    #: It times itself, and finds a run's seed, through `current_call`.
    edit: EditFunction
    takes_references: bool
    takes_mask: bool


class Editor(typing.Protocol):
    """An editing model before it is loaded."""

    @property
    def record(self) -> dict[str, Any]:
        """The seed and the settings, which go onto the entry's page. They hold no address, key or path."""

    def identify(self) -> Identity:
        """Raises `EditorUnavailableError` if the model cannot be found."""

    def load(self) -> LoadedEditor:
        """Raises `EditorUnavailableError` if the model cannot be run."""
