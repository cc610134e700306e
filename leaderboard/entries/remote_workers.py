"""What remote workers mean for entries: whose outputs a token may see, and what revoking it does to their scores."""

from dataclasses import dataclass

from django.db import transaction
from django.db.models import Q, QuerySet

from benchmarks.models import Benchmark, Version
from judging.models import WorkerToken
from judging.queue import remote, runs
from judging.services import voiding
from leaderboard.models import Board, Entry, Submission
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings.results import take_back_standing


@dataclass(frozen=True)
class Voiding:
    """What voiding a token's verdicts touches."""

    verdicts: int = 0
    #: The entries that have a voided verdict. They have no rank until they have been judged again.
    entries: int = 0
    #: The verdicts that sealed final results go on using.
    kept: int = 0


def versions_in_scope(token: WorkerToken) -> QuerySet[Version]:
    """The versions whose jobs a token may take. Final results count as hidden cases of their challenge's benchmark."""
    benchmarks = Benchmark.objects.filter(sealed=False)
    if not token.all_benchmarks:
        benchmarks = benchmarks.filter(pk__in=token.benchmarks.values("pk"))
    if not token.private:
        benchmarks = benchmarks.filter(private=False)

    if token.hidden:
        return Version.objects.filter(Q(benchmark__in=benchmarks) | Q(benchmark__final_of__benchmark__in=benchmarks))
    return Version.objects.filter(benchmark__in=benchmarks, frozen_at__isnull=False)


def version_ids_in_scope(token: WorkerToken) -> list[int]:
    return list(versions_in_scope(token).order_by("pk").values_list("pk", flat=True))


def judges_of_boards(version_ids: list[int]) -> set[int]:
    """The ids of the judges that an upload for one of these versions could need."""
    boards = Board.with_second.filter(version__in=version_ids).exclude(state=Board.State.RETIRED)
    return set(boards.values_list("judge", flat=True))


def tokens_serving(benchmark: Benchmark) -> QuerySet[WorkerToken]:
    """The tokens with which outside machines see the outputs that are uploaded for this benchmark."""
    tokens = WorkerToken.objects.valid().filter(Q(all_benchmarks=True) | Q(benchmarks=benchmark)).distinct()
    return tokens.filter(private=True) if benchmark.private else tokens


def voiding_of(token: WorkerToken) -> Voiding:
    """Count what voiding would touch now."""
    return Voiding(
        verdicts=voiding.voidable_verdicts(token).count(),
        entries=_affected_entries(token).filter(follows=None).count(),
        kept=voiding.kept_verdicts(token).count(),
    )


def _affected_entries(token: WorkerToken) -> QuerySet[Entry]:
    return Entry.with_second.filter(run__in=voiding.affected_jobs(token).values("run"))


def revoke(token: WorkerToken, *, void: bool = False) -> Voiding:
    """Revoke a token, which ends its leases at once. With `void`, all that it has judged is judged again.

    A token that is revoked already can still be voided.
    """
    remote.revoke(token)
    return _void(token) if void else Voiding()


@transaction.atomic
def _void(token: WorkerToken) -> Voiding:
    submissions = Submission.objects.filter(pk__in=_affected_entries(token).values("submission"))
    list(submissions.select_for_update(no_key=True).order_by("pk").values_list("pk"))  # before their runs
    voiding.lock_runs_to_void(token)

    counts = voiding_of(token)
    entries = list(_affected_entries(token))
    for entry in entries:
        take_back_standing(entry)
    voiding.void_verdicts(token)

    # These would wait for ever: for pictures that have gone, or for a judge that no worker runs any more.
    is_past = Q(submission__pictures_deleted=True) | Q(board__state=Board.State.RETIRED)
    past_entries = Entry.with_second.filter(is_past, pk__in=[entry.pk for entry in entries])
    runs.cancel_runs(past_entries.values_list("run", flat=True))

    mark_boards_changed()  # Their pages also show explanations, which may be about other workers' verdicts.
    return counts
