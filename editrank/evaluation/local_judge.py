"""A judge that is loaded in this process. It takes the same steps as the site's workers."""

import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from editrank import judges
from editrank.errors import InputError
from editrank.evaluation.edits import Edit
from editrank.evaluation.judge import Judge
from editrank.evaluation.scores import Score
from editrank.hub import Progress
from editrank.judges import scoring
from editrank.judges.base import (
    Bill,
    Failed,
    JudgeFacts,
    JudgeKind,
    JudgeSpec,
    Metered,
    Outcome,
    Remote,
    Request,
    Scored,
    Unreadable,
)
from editrank.judges.card import assess, shipped_entries
from editrank.protocols.base import Protocol


class LoadedModel:
    """A backend, with what must be watched across its calls. Judges under several protocols may share one."""

    def __init__(self, name: str, kind: JudgeKind, spec: JudgeSpec, progress: Progress) -> None:
        self.name = name
        self.kind = kind
        self.spec = spec
        self.backend = spec.load(progress)
        #: What a served model has cost since it was loaded.
        self.spent = Bill()
        #: The model that its host first answered as. It is None unless it is hosted.
        self.served_by = "" if isinstance(self.backend, Metered) else None
        self._lock = threading.Lock()

    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        """Call the backend, one batch at a time. A file that cannot be decoded fails only its own request."""
        with self._lock:
            try:
                return self._metered_call(requests)
            except InputError as error:
                # In a batch it is not known whose file it was. Each request is then tried again alone.
                return [Unreadable(str(error), final=len(requests) == 1)] * len(requests)

    def _metered_call(self, requests: Sequence[Request]) -> list[Outcome]:
        backend = self.backend
        if not isinstance(backend, Metered):
            return backend.judge(requests)

        backend.check_cap(self.spent)
        try:
            outcomes: list[Outcome] = backend.judge(requests)
        finally:
            self.spent += backend.take_bill()

        self.served_by = self.served_by or min(backend.served_by, default="")
        scoring.check_same_model(self.name, self.served_by, backend.served_by)
        return outcomes


class LocalJudge(Judge):
    """A loaded model under one protocol."""

    def __init__(self, model: LoadedModel, protocol: Protocol, *, follows_benchmark: bool = False) -> None:
        fingerprint = judges.fingerprint(model.name, model.spec, protocol)
        trust = assess(shipped_entries(model.kind, fingerprint), demonstration=model.kind.demonstration)
        super().__init__(JudgeFacts(model.name, fingerprint, protocol, trust.summary, model.kind.trained_on))

        self.model = model
        self.sees_pictures = model.kind.sees_pictures
        self.served_by = model.served_by
        self.remote = model.backend if isinstance(model.backend, Remote) else None
        self._follows_benchmark = follows_benchmark

    def for_benchmark(self, protocol: Protocol) -> Judge:
        kind = self.model.kind
        if self._follows_benchmark and kind.serves(protocol) and protocol.key not in kind.stands_for:
            return LocalJudge(self.model, protocol, follows_benchmark=True)
        return self

    def judge_edits(self, edits: Sequence[Edit]) -> list[Score | Failed]:
        requests_by_edit = []
        all_requests: dict[str, Request] = {}
        for edit in edits:
            self.check_pictures(edit.fields, edit.details)
            keyed = [
                (scoring.request_key(self.fingerprint, request), request) for request in edit.requests(self.protocol)
            ]
            requests_by_edit.append(keyed)
            all_requests.update(keyed)

        outcomes: dict[str, Outcome] = {}
        for batch_outcomes in scoring.judge_in_batches(all_requests, self.model.backend.batch_size, self._judge_batch):
            outcomes |= batch_outcomes
        self.served_by = self.model.served_by

        return [self._combine(requests, outcomes) for requests in requests_by_edit]

    def _judge_batch(self, batch: Mapping[str, Request]) -> dict[str, Outcome]:
        # Torch's modes belong to a thread. In a fresh one, a training loop's autocast cannot change a score.
        with ThreadPoolExecutor(1) as thread:
            outcomes = thread.submit(scoring.judge_batch, self.model.judge, list(batch.values())).result()
        return dict(zip(batch, outcomes, strict=True))

    def _combine(self, requests: Sequence[tuple[str, Request]], outcomes: Mapping[str, Outcome]) -> Score | Failed:
        """Make one edit's score from the answers to its requests. If any of them failed, it has none."""
        answered = []
        score_std: dict[str, float] = {}
        for key, request in requests:
            outcome = outcomes[key]
            if not isinstance(outcome, Scored):
                return outcome
            answered.append((request, outcome.scores))
            score_std |= outcome.doubt

        # A mean over turns, or over a checklist, has no standard deviation of the judge's own.
        for _, request in requests:
            if request.part and (request.part.number or request.part.item):
                score_std = {key: value for key, value in score_std.items() if key not in request.question.keys}

        return Score.of(self.protocol, scoring.scores_from(answered), score_std)
