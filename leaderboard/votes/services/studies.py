"""Setting up a study, its link, and taking each rater through its items."""

import random
from collections import Counter
from collections.abc import Sequence
from itertools import combinations

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from benchmarks.models import Case
from benchmarks.services.versions import across_categories
from editrank.errors import RefusalError
from leaderboard.accounts.sign_in import require_confirmed_email
from leaderboard.models import Board, Output, Submission, User
from leaderboard.models.submissions import BASELINE_KEY
from leaderboard.votes.models import Rater, Study, Vote, Voter, link_expiry, new_key
from leaderboard.votes.services import voters
from leaderboard.votes.services.offering import OPEN_VOTES, has_one_result

#: The most that one rater is asked.
MAX_ITEMS = 300
MAX_STUDIES = 20
#: A case's id, and the ids of the two submissions. They are the same one in a rating.
Item = tuple[int, int, int]


def selectable(board: Board, user: User) -> QuerySet[Submission]:
    """The public entries, and the user's own private ones."""
    allowed = Q(pk__in=Submission.objects.published()) | Q(pk__in=Submission.objects.owned_by(user))
    on_the_board = Submission.objects.filter(allowed, entries__board=board, hidden=False, pictures_deleted=False)
    return on_the_board.exclude(editor__key=BASELINE_KEY).select_related("editor").order_by("editor__name", "pk")


def why_not_allowed(board: Board, user: User) -> str:
    """Say why the user cannot run a study here. It is empty if they can."""
    benchmark = board.version.benchmark
    if benchmark.is_curated_by(user):
        return ""
    if benchmark.private or not benchmark.shows_sources:
        return "Raters would see this benchmark's sources, which are not public. So only its organisers can run one."
    if not Submission.objects.owned_by(user).filter(entries__board=board).exists():
        return "A study is for the owner of an entry on this board, or for its organiser."
    return ""


@transaction.atomic
def create_study(study: Study, submissions: Sequence[Submission], case_count: int) -> None:
    """Save a study with cases that all of its entries have, spread evenly over the categories."""
    require_confirmed_email(study.owner)
    if reason := why_not_allowed(study.board, study.owner):
        raise RefusalError(reason)
    if Study.objects.filter(owner=study.owner).count() >= MAX_STUDIES:
        raise RefusalError(f"You have {MAX_STUDIES} studies, which is the limit. Delete one first.")

    per_case = len(_pairs(study.kind, [submission.pk for submission in submissions]))
    if not per_case:
        raise RefusalError("A comparison needs at least two entries.")
    if per_case * case_count > MAX_ITEMS:
        raise RefusalError(f"Each rater would get {per_case * case_count:,} items, and the limit is {MAX_ITEMS}.")

    cases = _shared_cases(study.board, submissions)
    if len(cases) < case_count:
        raise RefusalError(f"These entries all have an output for only {len(cases)} of the cases.")

    study.save()
    study.submissions.set(submissions)
    random.shuffle(cases)  # The owner cannot choose them.
    study.cases.set(across_categories(cases)[:case_count])


def _shared_cases(board: Board, submissions: Sequence[Submission]) -> list[Case]:
    outputs = Output.objects.filter(submission__in=submissions, case__version=board.version).exclude(asset=None)
    counts = Counter(outputs.values_list("case", "slot"))
    cases = board.version.cases_in(board.language)
    return [case for case in cases if has_one_result(case) and counts[case.pk, case.slots[-1]] == len(submissions)]


def _pairs(kind: str, submission_ids: Sequence[int]) -> list[tuple[int, int]]:
    if kind == Study.Kind.RATE:
        return [(pk, pk) for pk in submission_ids]
    return list(combinations(sorted(submission_ids), 2))


def shown_submissions(study: Study) -> QuerySet[Submission]:
    """Raters are no longer shown an entry that is hidden, or that someone else has withdrawn. Its answers stay."""
    return selectable(study.board, study.owner).filter(pk__in=study.submissions.all())


def takes_answers(study: Study) -> bool:
    return study.link_works and study.owner.is_active and not why_not_allowed(study.board, study.owner)


def close(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(is_open=False)


def renew_link(study: Study) -> None:
    Study.objects.filter(pk=study.pk).update(is_open=True, expires_at=link_expiry())


@transaction.atomic
def replace_link(study: Study) -> None:
    """End the link and make another, with which raters go on where they were."""
    study.votes.filter(answer="").delete()  # Their pictures' addresses came with the old link.
    Study.objects.filter(pk=study.pk).update(key=new_key())
    renew_link(study)


def items_of(study: Study) -> list[Item]:
    pairs = _pairs(study.kind, list(shown_submissions(study).values_list("pk", flat=True)))
    return [(case_id, *pair) for case_id in study.cases.values_list("pk", flat=True) for pair in pairs]


@transaction.atomic
def new_rater(study: Study, user: User | None = None) -> Rater:
    """A rater has a voter of their own, which no account ever joins."""
    return study.raters.create(voter=Voter.objects.create(), user=user)


@transaction.atomic
def set_counted(study: Study, rater_id: int, *, is_counted: bool) -> None:
    study.raters.filter(pk=rater_id).update(is_counted=is_counted)
    Study.objects.filter(pk=study.pk).update(changed_at=timezone.now())


@transaction.atomic
def answer_item(rater: Rater, vote: Vote, choice: str) -> None:
    voters.answer(vote, choice)
    open_items(rater)  # It notes whether that was their last.


@transaction.atomic
def open_items(rater: Rater) -> tuple[list[Vote], int, int]:
    """Return a rater's next items, how many they have answered, and how many there are.

    Each rater has an order of their own, and sees each entry of a pair on the left in half of the cases.
    """
    study = rater.study
    voter = Voter.objects.select_for_update().get(pk=rater.voter_id)
    items = items_of(study)
    rng = random.Random(rater.seed)
    rng.shuffle(items)

    times_shown = {pair: rng.randrange(2) for pair in sorted({item[1:] for item in items})}
    answered = set(study.votes.filter(voter=voter).exclude(answer="").values_list("case", "first", "second"))
    own_ids = set(voters.own_submissions(rater.user_id).values_list("pk", flat=True)) if rater.user_id else set()

    waiting: list[Vote] = []
    for case_id, first_id, second_id in items:
        times_shown[first_id, second_id] += 1
        if (case_id, first_id, second_id) not in answered and len(waiting) < OPEN_VOTES:
            item = {"case_id": case_id, "first_id": first_id, "second_id": second_id}
            details = {
                "first_is_left": times_shown[first_id, second_id] % 2 == 0,
                "is_own": first_id in own_ids or second_id in own_ids,
            }
            waiting.append(study.votes.get_or_create(defaults=details, voter=voter, **item)[0])

    if items and not waiting and study.raters.filter(pk=rater.pk, has_finished=False).update(has_finished=True):
        Study.objects.filter(pk=study.pk).update(changed_at=timezone.now())
    return waiting, len(answered), len(answered.union(items))
