"""A judge that is loaded in this process. It takes the same steps as the site's workers."""

import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from editrank import judges
from editrank.errors import InputError
from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge, name_in_paper
from editrank.hashing import digest
from editrank.judges import scoring
from editrank.judges.base import (
    Backend,
    Bill,
    JudgeFacts,
    JudgeKind,
    JudgeSpec,
    Metered,
    Outcome,
    Remote,
    Request,
    Unreadable,
    asked_model,
)
from editrank.judges.card import assess, shipped_entries
from editrank.judges.verdicts import VerdictStore, check_same_model
from editrank.progress import stage_bars
from editrank.protocols.base import Protocol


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

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        """Call the backend, one batch at a time. A file that cannot be decoded fails only its own request."""
        with self._lock:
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
            self.spent += backend.take_bill()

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
        )
        super().__init__(facts)

        self.model = model
        self.sees_pictures = kind.sees_pictures
        self._follows_benchmark = follows_benchmark

    @property
    def served_by(self) -> str | None:
        return self.model.served_by

    @property
    def spec(self) -> JudgeSpec:
        return self.model.spec

    def load(self) -> None:
        self.model.load()

    def for_benchmark(self, protocol: Protocol) -> Judge:
        kind = self.model.kind
        if self._follows_benchmark and kind.serves(protocol) and protocol.key not in kind.stands_for:
            return LocalJudge(self.model, protocol, follows_benchmark=True)
        return self

    def outcomes_of(
        self, edits: Sequence[Edit], store: VerdictStore, progress: scoring.CountProgress | None = None
    ) -> list[Outcome]:
        work = self.workload(edits, store)
        backend = self.model.load() if work.waiting() else None
        if server := self.model.server:
            store.check_address(server)

        if backend is not None:
            work.judge(partial(self._judge_batch, store), backend.batch_size, progress)
        return work.outcomes()

    def _judge_batch(self, store: VerdictStore, requests: Sequence[Request]) -> list[Outcome]:
        # Torch's modes belong to a thread. In a fresh one, a training loop's autocast cannot change a score.
        with ThreadPoolExecutor(1) as thread:
            outcomes = thread.submit(scoring.judge_batch, self.model.judge, requests).result()

        store.record_host([self.served_by] if self.served_by else [], self.model.server)
        return outcomes
