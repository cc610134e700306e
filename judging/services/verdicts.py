"""The database as a verdict store, and the requests about stored cases whose keys it is asked for."""

from collections.abc import Collection, Iterable, Sequence
from functools import partial

from django.db import transaction

from benchmarks.models import Case
from benchmarks.services.assets import open_original
from editrank.judges import scoring
from editrank.judges.base import CalledServer, JudgeUnavailableError, Request, Scored
from editrank.judges.verdicts import Answer, check_same_model, is_new_address
from editrank.media.inputs import Medium
from judging.models import Job, Judge, Verdict
from judging.queue.processes import process_name

#: By fingerprint, the judges whose endpoint has answered as another model, each with the error to raise. This process
#: does not call them again, because that would only cost money.
swapped_judges: dict[str, JudgeUnavailableError] = {}


class DatabaseStore:
    """One judge's verdicts on this site. `VerdictStore` says what each method is for.

    The verdicts that it adds are this process's, unless a remote worker's name and token are given.
    """

    def __init__(self, judge: Judge, worker: str = "", token_id: int | None = None) -> None:
        self._judge = judge
        self._worker = worker or process_name()
        self._token_id = token_id

    @property
    def served_by(self) -> str:
        return Judge.objects.values_list("served_by", flat=True).get(pk=self._judge.pk)

    def find(self, keys: Collection[str]) -> dict[str, Scored]:
        verdicts = Verdict.objects.only("scores", "reply", "score_std").in_bulk(list(keys))
        return {key: Scored(verdict.scores, verdict.reply, verdict.score_std) for key, verdict in verdicts.items()}

    def add(self, answers: Sequence[Answer], seconds: float) -> None:
        verdicts = []
        # Every writer inserts in the order of the keys, so that two writers cannot deadlock.
        for key, question, scored in sorted(answers, key=lambda answer: answer.key):
            verdict = Verdict(
                key=key,
                judge=self._judge,
                question=question,
                scores=scored.scores,
                score_std=scored.score_std,
                reply=scored.reply.replace("\0", ""),  # PostgreSQL refuses this character
                seconds=seconds,
                worker=self._worker,
                token_id=self._token_id,
            )
            verdicts.append(verdict)
        Verdict.objects.bulk_create(verdicts, ignore_conflicts=True)

    def check_not_swapped(self) -> None:
        """Refuse a judge whose endpoint has answered this process as another model."""
        if self._judge.fingerprint in swapped_judges:
            raise swapped_judges[self._judge.fingerprint]

    def check_address(self, server: CalledServer) -> None:
        """A refused address is recorded, so that an admin can accept it."""
        if is_new_address(server, self._accepted_addresses()):
            address, _ = self._judge.addresses.get_or_create(digest=server.address_digest)
            prefix = server.settings_prefix
            raise JudgeUnavailableError(
                f"{self._judge.name}'s stored verdicts came from another address than this one ({address}). If the "
                f"same model answers there, set {prefix}ACCEPT_ADDRESS=true, or accept it in the admin under Server "
                f"addresses. If it is another model, set {prefix}REVISION to start a new board."
            )

    def record_host(self, model_names: Collection[str], server: CalledServer | None) -> None:
        if not model_names:  # Nothing has answered, and a mistyped address must never become the judge's first.
            return
        if server is not None:
            self._record_address(server)

        judge = self._judge
        Judge.objects.filter(pk=judge.pk, served_by="").update(served_by=min(model_names))
        try:
            check_same_model(judge.name, self.served_by, model_names)
        except JudgeUnavailableError as error:
            if self._token_id is None:
                swapped_judges[judge.fingerprint] = error
            raise

    def _record_address(self, server: CalledServer) -> None:
        """Store the address as accepted, unless it needs a person's approval."""
        if server.address_digest in self._accepted_addresses():
            return

        with transaction.atomic():
            # Without this lock, two workers could each store their own address as the first.
            Judge.objects.select_for_update(no_key=True).get(pk=self._judge.pk)
            if not is_new_address(server, self._accepted_addresses()):
                self._judge.addresses.update_or_create(digest=server.address_digest, defaults={"accepted": True})

        self.check_address(server)

    def _accepted_addresses(self) -> set[str]:
        return set(self._judge.addresses.filter(accepted=True).values_list("digest", flat=True))


def stored_medium(judge: Judge, sha256: str) -> Medium:
    """Wrap a stored picture or video for a judge. The file is opened only when a backend wants its pixels."""
    return Medium.of_file(sha256, judge.protocol.medium, partial(open_original, sha256))


def requests_for_stored_case(judge: Judge, case: Case, outputs: Iterable[Medium]) -> list[Request]:
    """Make every request that the judge must answer to score these outputs of a stored case."""
    source = stored_medium(judge, case.source_id)
    details = case.details.converted(partial(stored_medium, judge))
    return scoring.requests_for_case(judge.protocol, case.instruction, case.extras, source, outputs, details)


def job_request(judge: Judge, job: Job) -> Request:
    """Rebuild the request that a queued job stands for."""
    outputs = [stored_medium(judge, sha256) for sha256 in job.outputs]
    requests = requests_for_stored_case(judge, job.case, outputs)
    return [request for request in requests if request.question.key == job.question][job.part]


def is_outdated(judge: Judge, job: Job) -> bool:
    """Tell whether a job's case has been edited since it was queued. That can happen only in a draft."""
    if job.repeats_id:  # Its key is not that of its content, and its case is frozen.
        return False

    try:
        return verdict_key(judge, job_request(judge, job)) != job.key
    except IndexError:
        return True


def verdict_key(judge: Judge, request: Request) -> str:
    """Return the primary key of the verdict that answers this request."""
    return scoring.request_key(judge.fingerprint, request)
