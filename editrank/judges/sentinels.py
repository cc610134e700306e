"""Watching a hosted judge for drift without a site. `drift` has the test and the schedule, and a folder has the rest.

The folder holds copies of the sentinels' pictures, so that they can be asked again whatever has become of the user's
files. Only its owner can read it. It belongs to one address, so a picture goes only to a server that has seen it.
"""

import json
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any

from filelock import FileLock

from editrank.errors import RefusalError
from editrank.folders import working_folder
from editrank.judges import drift
from editrank.judges.base import Backend, JudgeFacts, JudgeSpec, JudgeUnavailableError, Outcome, Request, Scored
from editrank.judges.endpoint.settings import Address, EndpointSettings
from editrank.judges.feeding import Call, answering_models, keep_fed
from editrank.judges.scoring import CallJudge, CountProgress, Meter, Workload, count_calls, request_key
from editrank.judges.threads import Threads
from editrank.media.facts import Kind
from editrank.media.inputs import Medium, as_png, file_media
from editrank.media.sending import exact_picture_file
from editrank.protocols.base import Protocol

logger = logging.getLogger(__name__)

#: A request whose files are larger than this together is not kept.
MAX_REQUEST_BYTES = 20_000_000
#: After a check whose calls have failed, the next one waits this long.
_RETRY_SECONDS = 600
#: So much of a key tells the answers apart, and keeps the state small enough to save after every call.
_KEY_LENGTH = 12

#: Asks each request once, and gives the outcomes in order.
_AskOnce = Callable[[Sequence[Request]], Sequence[Outcome]]


@dataclass
class _Kept:
    """A sentinel as it is saved. Its pictures are named by their hashes."""

    question: str
    instruction: str
    context: dict[str, Any]
    source: str
    outputs: list[str]
    pictures: list[tuple[str, str]]
    earlier: list[str]
    reference: list[drift.Scores]

    @classmethod
    def of(cls, request: Request, scores: drift.Scores) -> "_Kept":
        return cls(
            question=request.question.key,
            instruction=request.instruction,
            context=dict(request.context),
            source=request.shown[0].sha256,  # A source that the question does not see is not copied.
            outputs=[output.sha256 for output in request.outputs],
            pictures=[(role, medium.sha256) for role, medium in request.pictures],
            earlier=list(request.earlier),
            reference=[scores],
        )

    @property
    def file_names(self) -> set[str]:
        return {self.source, *self.outputs, *(name for _, name in self.pictures)}

    def request(self, protocol: Protocol, folder: Path) -> Request:
        def medium(name: str, kind: Kind = protocol.medium) -> Medium:
            return file_media(lambda: (folder / name).open("rb"), str(folder / name), kind, name)

        return Request(
            protocol,
            protocol.question(self.question),
            self.instruction,
            self.context,
            medium(self.source),
            tuple(map(medium, self.outputs)),
            tuple((role, medium(name, Kind.IMAGE)) for role, name in self.pictures),
            tuple(self.earlier),
        )


@dataclass
class _State:
    #: By their requests' keys.
    kept: dict[str, _Kept] = field(default_factory=dict)
    #: The answers since the last check, and its time. Before the first check, both count from the first answer.
    calls_since: int = 0
    checked_at: float = field(default_factory=time.time)
    #: The starts of those answers' keys.
    unchecked: list[str] = field(default_factory=list)
    #: The fields of the `Finding`, once the judge has drifted.
    drift: dict[str, Any] | None = None

    @property
    def time_since(self) -> timedelta:
        return timedelta(seconds=time.time() - self.checked_at)

    @property
    def knows_noise(self) -> bool:
        full = [kept for kept in self.kept.values() if len(kept.reference) >= drift.ROUNDS]
        return 2 * len(full) > len(self.kept)

    def is_due(self, calls_waiting: int) -> bool:
        if not self.kept:
            return False
        if not self.knows_noise and drift.is_due(self.calls_since, calls_waiting, None):
            return True
        return drift.is_due(self.calls_since, calls_waiting, self.time_since)


class _NotingAnswers:
    """Calls a judge, notes the keys of its answers, and holds on to those that would be chosen as sentinels."""

    def __init__(self, call_judge: CallJudge, fingerprint: str) -> None:
        self._call_judge = call_judge
        self.keys: list[str] = []
        self.candidates: dict[str, tuple[Request, drift.Scores]] = {}
        self._fingerprint = fingerprint
        self._lock = threading.Lock()

    def __call__(self, requests: Sequence[Request]) -> Sequence[Outcome]:
        outcomes = self._call_judge(requests)
        with self._lock:
            for request, outcome in zip(requests, outcomes, strict=True):
                if isinstance(outcome, Scored) and not request.question.metric:
                    key = request_key(self._fingerprint, request)
                    self.keys.append(key)
                    self.candidates[key] = (request, outcome.scores)

            questions = {key: held.question.key for key, (held, _) in self.candidates.items()}
            chosen = drift.choose_sentinels(questions, drift.SENTINELS)
            self.candidates = {key: self.candidates[key] for key in chosen}
        return outcomes


class DriftWatch:
    """One hosted judge's sentinels at one address. While a thread or process checks, the others wait for it."""

    def __init__(self, judge: JudgeFacts, settings: EndpointSettings) -> None:
        address_digest = Address.parse(settings.url).digest
        self._judge = judge
        self._prefix = settings.prefix
        self._folder = working_folder() / "sentinels" / f"{judge.fingerprint[:32]}-{address_digest[:16]}"
        self._lock = threading.Lock()
        self._retry_at = 0.0
        self._has_warned = False

    @classmethod
    def of(cls, judge: JudgeFacts, spec: JudgeSpec) -> "DriftWatch | None":
        """There is none for a judge that is not hosted, or whose user has turned the checks off."""
        return cls(judge, spec) if isinstance(spec, EndpointSettings) and spec.check_drift else None

    def expected_calls(self, calls: int) -> int:
        """Say how many calls the checks will likely add to a run of so many. Nothing is written."""
        state = self._read()
        if state.drift:
            if calls:
                logger.warning("%s", self._drift_message(state, drift.Finding(**state.drift)))
            return 0
        return drift.expected_calls(state.calls_since, calls, state.time_since if state.knows_noise else None)

    def count_in_doubt(self, asked: Iterable[Sequence[Request]]) -> int:
        """Count the outputs with an answer from between the last steady check and one that found a drift.

        `asked` holds the requests about each output.
        """
        state = self._read()
        if not state.drift:
            return 0

        unchecked = set(state.unchecked)
        return sum(
            any(request_key(self._judge.fingerprint, request)[:_KEY_LENGTH] in unchecked for request in requests)
            for requests in asked
        )

    def judge(
        self,
        work: Workload,
        backend: Backend,
        call_judge: CallJudge,
        progress: CountProgress | None = None,
        *,
        more: Iterable[Sequence[Request]] = (),
        meter: Meter | None = None,
        threads: Threads | None = None,
    ) -> None:
        """Do what `work.judge` does, in stretches with a check between them. Raises `JudgeDriftedError`."""

        def ask(requests: Sequence[Request]) -> list[Outcome]:
            work.calls_made += len(requests)
            return _ask_once(backend, call_judge, meter or Meter(), threads, requests)

        more = iter(more)
        while (upcoming := list(islice(more, 1))) or work.waiting():
            more = chain(upcoming, more)
            # The length of `more` is not known, so it counts as a long run.
            calls_waiting = drift.LONG_RUN if upcoming else count_calls(work.waiting().values())
            limit = self._check(calls_waiting, ask) if calls_waiting else math.inf

            noting = _NotingAnswers(call_judge, self._judge.fingerprint)
            try:
                work.judge(backend, noting, progress, more=more, meter=meter, threads=threads, limit=limit)
            finally:
                self._record(noting)

        # The first check comes due only now. The run has all its answers, so a fault must not take them away.
        try:
            self._check(0, ask)
        except JudgeUnavailableError as error:
            logger.warning("The check for drift after the run has ended with a fault. %s", error)

    def _check(self, calls_waiting: int, ask: _AskOnce) -> int:
        """Check the judge if that is due, and refuse one that has drifted. Return how many calls may follow."""
        state = self._read()
        if state.is_due(calls_waiting):
            with self._changing() as state:
                # Another thread or process may have made the check meanwhile.
                if state.is_due(calls_waiting) and time.monotonic() >= self._retry_at:
                    self._ask_again(state, ask)

        if state.drift:
            finding = drift.Finding(**state.drift)
            raise drift.JudgeDriftedError(self._drift_message(state, finding), finding)
        return drift.CHECK_EVERY - state.calls_since % drift.CHECK_EVERY

    def _drift_message(self, state: _State, finding: drift.Finding) -> str:
        sentences = [
            f"{self._judge.name} has drifted, so it judges nothing more as {self._judge.fingerprint[:12]}.",
            finding.describe(),
        ]
        if state.calls_since:
            last_check = time.strftime("%Y-%m-%d", time.localtime(state.checked_at))
            sentences.append(f"Its last {state.calls_since:,} answers, given since {last_check}, may be affected.")
        sentences += [
            "Stored scores can still be read.",
            f"To start a new series under a new fingerprint, set {self._prefix}REVISION to a new text, such as a date.",
        ]
        return " ".join(sentences)

    def _record(self, noted: _NotingAnswers) -> None:
        """Count some answers, and keep their requests while there is room."""
        with self._changing() as state:
            state.calls_since += len(noted.keys)
            state.unchecked += [key[:_KEY_LENGTH] for key in noted.keys]
            for key, (request, scores) in noted.candidates.items():
                has_room = len(state.kept) < drift.SENTINELS and not state.drift
                if has_room and key not in state.kept and self._copy_files(request):
                    state.kept[key] = _Kept.of(request, scores)

    def _ask_again(self, state: _State, ask: _AskOnce) -> None:
        protocol = self._judge.protocol
        requests = [kept.request(protocol, self._folder) for kept in state.kept.values()]
        answers: list[list[drift.Scores]] = [[] for _ in requests]
        sentinels = [
            drift.Sentinel(kept.reference, new) for kept, new in zip(state.kept.values(), answers, strict=True)
        ]

        rounds = 0
        while (finding := drift.assess(protocol.scale, sentinels, rounds)).state == "ask again":
            for new, outcome in zip(answers, ask(requests), strict=True):
                if isinstance(outcome, Scored):
                    new.append(outcome.scores)
            rounds += 1

        if finding.state == "unknown":
            logger.warning("%s could not be checked for drift, because most calls failed.", self._judge.name)
            self._retry_at = time.monotonic() + _RETRY_SECONDS
        elif finding.state == "drifted":
            state.drift = asdict(finding)
            self._drop_sentinels(state)
        else:
            calls = rounds * len(requests)
            if state.knows_noise:
                logger.info("%s answers as it did. Checking that took %s calls.", self._judge.name, calls)
            else:
                logger.info("%s took %s more calls, once, to learn its noise.", self._judge.name, calls)

            for kept, sentinel in zip(state.kept.values(), sentinels, strict=True):
                kept.reference = sentinel.extended_reference()
            state.calls_since = 0
            state.unchecked = []
            state.checked_at = time.time()

    def _drop_sentinels(self, state: _State) -> None:
        for kept in state.kept.values():
            for name in kept.file_names:
                (self._folder / name).unlink(missing_ok=True)
        state.kept = {}

    def _copy_files(self, request: Request) -> bool:
        try:
            files = {medium.sha256: _exact_file(medium) for medium in request.shown_in_full}
        except RefusalError:  # The user's file has gone since it was judged.
            return False

        if sum(map(len, files.values())) > MAX_REQUEST_BYTES:
            self._warn_once(f"A request of over {MAX_REQUEST_BYTES // 10**6} MB is not kept for noticing drift.")
            return False

        for name, content in files.items():
            self._write(name, content)
        return True

    @contextmanager
    def _changing(self) -> Iterator[_State]:
        """Lock, read and then save the state. A folder that cannot be written does not stop the judging."""
        with self._lock, ExitStack() as held:
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                held.enter_context(FileLock(self._folder / "lock"))
            except OSError as error:
                self._warn_of_disk(error)

            state = self._read()
            yield state
            self._write("state.json", json.dumps(asdict(state)).encode())

    def _read(self) -> _State:
        path = self._folder / "state.json"
        try:
            state = _State(**json.loads(path.read_bytes()))
            saved: dict[str, Any] = state.kept
            kept = {key: _Kept(**fields) for key, fields in saved.items()}
        except OSError:
            return _State()
        except (ValueError, TypeError, AttributeError):
            self._warn_once(f"{path} is damaged, so drift before now cannot be noticed.")
            return _State()

        # A cleaner of caches may have taken some of the files.
        present = {file.name for file in self._folder.iterdir()}
        state.kept = {key: sentinel for key, sentinel in kept.items() if sentinel.file_names <= present}
        return state

    def _write(self, name: str, content: bytes) -> None:
        draft = self._folder / "draft"
        try:
            draft.touch(mode=0o600)
            draft.write_bytes(content)
            draft.replace(self._folder / name)
        except OSError as error:
            self._warn_of_disk(error)
            # Without a record of the last check, every call would begin with another.
            self._retry_at = time.monotonic() + _RETRY_SECONDS

    def _warn_of_disk(self, error: OSError) -> None:
        self._warn_once(f"Drift may go unnoticed, because {self._folder} cannot be written: {error.strerror}.")

    def _warn_once(self, warning: str) -> None:
        if not self._has_warned:
            self._has_warned = True
            logger.warning("%s", warning)


def _ask_once(
    backend: Backend, call_judge: CallJudge, meter: Meter, threads: Threads | None, requests: Sequence[Request]
) -> list[Outcome]:
    """Ask each request, whatever is stored about it. No answer is stored, and no failure is tried again."""
    untaken = iter(range(len(requests)))
    outcomes: dict[int, Outcome] = {}

    def take(room: int) -> list[int]:
        indices = list(islice(untaken, 1))
        if indices:
            meter.before_calls()
        return indices

    def ask(index: int) -> Outcome:
        [outcomes[index]] = call_judge([requests[index]])
        return outcomes[index]

    def hand_over(calls: list[Call[int, Outcome]]) -> None:
        meter.after_calls(answering_models(calls))

    keep_fed(backend, take, ask, hand_over, threads=threads)
    return [outcomes[index] for index in range(len(requests))]


def _exact_file(medium: Medium) -> bytes:
    """A file without metadata, from which the judge is sent what it was sent from the medium's own."""
    if medium.clip:
        from editrank.media.sending_clips import exact_clip_file  # this imports av, which the light install lacks

        return exact_clip_file(medium.clip)
    return exact_picture_file(medium) if medium.open_file else as_png(medium.load())
