"""Getting a judge: by its name for this process, or by the address at which `editrank serve_judge` offers it."""

import logging
import os
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import takewhile

from editrank import judges
from editrank.cases.about import find_protocol
from editrank.cases.benchmark import Benchmark
from editrank.errors import InputError
from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge, Score, name_in_paper
from editrank.folders import working_folder
from editrank.hashing import digest
from editrank.judges import scoring
from editrank.judges.base import (
    Backend,
    Bill,
    Failed,
    JudgeFacts,
    JudgeKind,
    JudgeSpec,
    Metered,
    Options,
    Outcome,
    Remote,
    Request,
    Unreadable,
    asked_model,
)
from editrank.judges.card import assess, shipped_entries
from editrank.judges.endpoint.settings import Address, EndpointSettings
from editrank.judges.feeding import calls_at_once
from editrank.judges.sentinels import DriftWatch
from editrank.judges.threads import Threads
from editrank.judges.variables import warn_of_unused
from editrank.judges.verdicts import MemoryStore, VerdictStore, check_same_model
from editrank.progress import stage_bars
from editrank.protocols.base import Protocol

logger = logging.getLogger(__name__)


def load_judge(
    name: str = "lite",
    protocol: str | os.PathLike[str] | Protocol | None = None,
    *,
    device: object = None,
    batch_size: int | None = None,
    settings: Mapping[str, object] | None = None,
    token: str | None = None,
) -> Judge:
    """Load a judge, downloading its weights if need be. `name` may also be the address of a served judge.

    Without a `protocol` it scores under "unieditbench-image", or under its own if it has only that. In `evaluate` it
    then takes the benchmark's protocol, where it can. `protocol` is a key, or the path of a protocol's file.

    `device` is such as "cuda:1" or a `torch.device`. `settings` overrides `EDITRANK_*` environment variables for this
    judge alone. `token` is for a served judge. An argument that this judge has no use for is named in a warning.
    """
    wanted_protocol = find_protocol(os.fspath(protocol)) if isinstance(protocol, str | os.PathLike) else protocol
    judge = _find_judge(name, wanted_protocol, _as_variables(device, batch_size, settings or {}), token)
    judge.load()
    return judge


def judge_for(benchmark: Benchmark, judge: Judge | str | None) -> Judge:
    """Find the judge if need be, under the benchmark's protocol where it can take that. Its model is not loaded."""
    wanted = benchmark.protocol
    if not judge:
        listed = os.environ.get("EDITRANK_JUDGE", "")
        judge = judges.preferred_judge(listed, wanted, judge_options({}), with_references=benchmark.has_references)
    if not isinstance(judge, Judge):
        judge = _find_judge_for(judge, wanted)

    judge = judge.for_benchmark(wanted)
    if judge.protocol == wanted:
        return judge

    if not benchmark.can_be_scored_under(judge.protocol):
        raise InputError(
            f"{judge.name} scores under {judge.protocol.key}, which cannot judge {benchmark.name}'s cases."
        )

    used = judge.protocol.key if judge.protocol.key != wanted.key else f"another form of {wanted.key}"
    logger.warning(
        "%s scores under %s, and not under %s's own protocol, %s.", judge.name, used, benchmark.name, wanted.key
    )

    asked_keys = {key for case in benchmark for key in judge.protocol.keys_for(case.fields, case.details)}
    for key in judge.protocol.keys:
        if key not in asked_keys:
            logger.warning("No case of %s is scored on '%s'.", benchmark.name, key)
    return judge


def _find_judge(name: str, wanted_protocol: Protocol | None, given: Mapping[str, str], token: str | None) -> Judge:
    """Find a judge without loading it. `given` holds the variables that the caller has set for it alone."""
    if not isinstance(name, str):
        raise InputError(f"The judge's name must be text, and is of the type {type(name).__name__}.")

    if _is_address(name):
        from editrank.evaluation.serving.client import RemoteJudge

        for variable in given:
            logger.warning("%s has no effect on the judge at %s, whose server decides that.", variable, name)
        return RemoteJudge(name, token, wanted_protocol)

    if token:
        logger.warning("The token is not used, since it is for a served judge. A hosted judge's key is a setting.")

    options = judge_options(given)
    kind = judges.get_judge(name, options)
    chosen_protocol = wanted_protocol or judges.usual_protocol(kind)
    judges.check_serves(name, chosen_protocol, options)

    name = kind.stands_for.get(chosen_protocol.key, name)
    kind = judges.get_judge(name, options)
    judges.check_installed(name, kind, chosen_protocol)
    warn_of_unused(name, kind, options, given)
    model = LocalModel(name, kind, kind.make(options))
    return LocalJudge(model, chosen_protocol, follows_benchmark=wanted_protocol is None)


def _find_judge_for(name: str, protocol: Protocol) -> Judge:
    """Find a judge under this protocol if it can take that, and otherwise under its own."""
    is_local = isinstance(name, str) and not _is_address(name)
    serves = is_local and judges.get_judge(name, judge_options({})).serves(protocol)
    return _find_judge(name, protocol if serves else None, {}, None)


def _is_address(name: str) -> bool:
    return name.startswith(("http://", "https://"))


def judge_options(settings: Mapping[str, object]) -> Options:
    """Read this process's environment, and let `settings` override it."""
    values = {
        key: value for key, value in os.environ.items() if key.startswith(("EDITRANK_", "OPENAI_", "GEMINI_")) and value
    }
    return Options(values | _as_variables(None, None, settings), working_folder() / "judges")


def _as_variables(device: object, batch_size: int | None, settings: Mapping[str, object]) -> dict[str, str]:
    arguments = {
        "EDITRANK_DEVICE": f"cuda:{device}" if isinstance(device, int) else device,
        "EDITRANK_BATCH_SIZE": batch_size,
    }

    variables = {key: str(value) for key, value in settings.items()}
    for key, value in arguments.items():
        if value is not None and variables.setdefault(key, str(value)) != str(value):
            raise InputError(f"{key} is {variables[key]} in the settings, and {value} as an argument. Give only one.")
    return variables


class LocalModel:
    """A backend, with what must be watched across its calls. Judges under several protocols may share one."""

    def __init__(self, name: str, kind: JudgeKind, spec: JudgeSpec) -> None:
        self.name = name
        self.kind = kind
        self.spec = spec
        #: It is None until it is loaded.
        self.backend: Backend | None = None
        #: What a served model has cost since it was loaded.
        self.spent = Bill()
        #: The model that its host first answered as. It is None unless it is loaded and hosted.
        self.served_by: str | None = None
        self._threads: Threads | None = None
        self._lock = threading.Lock()

    @property
    def server(self) -> Remote | None:
        """The backend, if it is loaded and calls a server."""
        return self.backend if isinstance(self.backend, Remote) else None

    def load(self) -> Backend:
        """Return the backend. The first call downloads and loads it."""
        if self.backend is None:
            with stage_bars() as progress:
                self.backend = self.spec.load(progress)
            self.served_by = "" if isinstance(self.backend, Metered) else None
        return self.backend

    def judge(
        self,
        work: scoring.Workload,
        watch: DriftWatch | None,
        progress: scoring.CountProgress | None,
        more: Iterable[Sequence[Request]] = (),
    ) -> None:
        """Judge what is waiting, on threads that all callers share. A model on this machine has just one.

        Torch's modes belong to a thread, so there a training loop's autocast cannot change a score. So do cuDNN's
        plans, which a new thread would make again and never free.
        """
        backend = self.load()
        with self._lock:
            self._threads = self._threads or Threads(calls_at_once(backend))

        judge = partial(watch.judge, work) if watch else work.judge
        judge(backend, partial(scoring.judge_batch, self._call), progress, more=more, threads=self._threads)

    def _call(self, requests: Sequence[Request]) -> list[Outcome]:
        """A file that cannot be decoded fails only its own request."""
        try:
            return self._metered_call(requests)
        except InputError as error:
            # In a batch it is not known whose file it was. Each request is then tried again alone.
            return [Unreadable(str(error), final=len(requests) == 1)] * len(requests)

    def _metered_call(self, requests: Sequence[Request]) -> list[Outcome]:
        backend = self.load()
        if not isinstance(backend, Metered):
            return backend.judge(requests)

        backend.check_cap(self.spent)
        try:
            outcomes: list[Outcome] = backend.judge(requests)
        finally:
            with self._lock:
                self.spent += backend.take_bill()

        with self._lock:
            self.served_by = self.served_by or min(backend.served_by, default="")
        check_same_model(self.name, self.served_by, backend.served_by)
        return outcomes


class LocalJudge(Judge):
    """A model of this process, under one protocol."""

    def __init__(self, model: LocalModel, protocol: Protocol, *, follows_benchmark: bool = False) -> None:
        kind = model.kind
        description = judges.describe(model.name, model.spec, protocol)
        fingerprint = digest(description)
        trust = assess(shipped_entries(kind, fingerprint), demonstration=kind.demonstration)
        facts = JudgeFacts(
            name=model.name,
            fingerprint=fingerprint,
            protocol=protocol,
            trust=trust.summary,
            trained_on=kind.trained_on,
            model=asked_model(description),
            published_as=name_in_paper(description),
            description=description,
        )
        super().__init__(facts)

        self.model = model
        self.sees_pictures = kind.sees_pictures_in(protocol)
        self._follows_benchmark = follows_benchmark

        self._watch = DriftWatch.of(facts, model.spec)
        if isinstance(model.spec, EndpointSettings):
            self.address_digest = Address.parse(model.spec.url).digest

    @property
    def served_by(self) -> str | None:
        return self.model.served_by

    @property
    def concurrency(self) -> int:
        return calls_at_once(self.model.backend)

    @property
    def spec(self) -> JudgeSpec:
        return self.model.spec

    def drift_check_calls(self, calls: int) -> int:
        return self._watch.expected_calls(calls) if self._watch else 0

    def count_in_doubt(self, edits: Iterable[Edit]) -> int:
        return self._watch.count_in_doubt(edit.requests(self.protocol) for edit in edits) if self._watch else 0

    def load(self) -> None:
        self.model.load()

    def for_benchmark(self, protocol: Protocol) -> Judge:
        kind = self.model.kind
        if self._follows_benchmark and kind.serves(protocol) and protocol.key not in kind.stands_for:
            judges.check_installed(self.name, kind, protocol)
            return LocalJudge(self.model, protocol, follows_benchmark=True)
        return self

    def outcomes_of(
        self, edits: Sequence[Edit], store: VerdictStore, progress: scoring.CountProgress | None = None
    ) -> list[Outcome]:
        work = self.workload(edits, store)
        is_needed = bool(work.waiting())
        if is_needed:
            self.model.load()
        if server := self.model.server:
            store.check_address(server)

        if is_needed:
            self.model.judge(work, self._watch, progress)
            self.calls_made += work.calls_made
        return work.outcomes()

    def _judge_in_order(
        self, edits: Iterator[Edit], store: VerdictStore | None, *, until_failure: bool
    ) -> Iterator[Score | Failed]:
        """A hosted judge would wait for the slowest call of each chunk, so it gets each edit when it has room."""
        if self.concurrency == 1:
            return super()._judge_in_order(edits, store, until_failure=until_failure)

        work = self.workload([], store or MemoryStore())
        wanted = takewhile(lambda _: not (until_failure and work.has_failure), edits)
        self.model.judge(work, self._watch, None, more=(edit.requests(self.protocol) for edit in wanted))
        return iter(self._as_scores(work.outcomes()))
