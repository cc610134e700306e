"""Which entry counts for each team in a challenge's final results."""

from django.db import transaction
from django.db.models import QuerySet

from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action, may
from leaderboard.boards.opening import live_boards
from leaderboard.models import Challenge, Entry, Submission, Team, Upload
from leaderboard.standings.figures import by_category


def eligible(team: Team) -> QuerySet[Submission]:
    """The team's submissions that could count, oldest first."""
    return team.submissions.filter(cancelled=False, hidden=False, pictures_deleted=False).order_by("pk")


@transaction.atomic
def choose(team: Team, submission_id: int) -> Submission:
    """Make a submission the one that counts in its language. That is possible until the final scoring starts."""
    challenge = Challenge.objects.select_for_update().get(pk=team.challenge_id)
    if challenge.scoring_began_at:
        raise RefusalError("The final scoring has started, so the choice cannot change.")

    submission = eligible(team).filter(pk=submission_id).first()
    if submission is None:
        raise RefusalError(f"That is no entry of {team} that can count.")

    team.submissions.filter(language=submission.language).update(chosen=False)
    team.submissions.filter(pk=submission.pk).update(chosen=True)
    return submission


def counting_submissions(team: Team) -> list[Submission]:
    """One submission in each language: the chosen one, or else the best on the public board, or else the newest.

    One that answers no hidden case would come last in the final results, so it counts only if chosen or alone.
    """
    if team.challenge.final_id:
        return list(team.submissions.filter(pk__in=final_copies(team).values("copy_of")).select_related("editor"))

    scores = public_scores(team)

    def preference(submission: Submission) -> tuple[bool, bool, float, int]:
        answers_hidden_cases = submission.outputs.filter(case__hidden=True, asset__isnull=False).exists()
        return submission.chosen, answers_hidden_cases, scores.get(submission.pk, float("-inf")), submission.pk

    preferred_last = sorted(eligible(team).select_related("editor"), key=preference)
    return list({submission.language: submission for submission in preferred_last}.values())


def final_copies(team: Team) -> QuerySet[Submission]:
    """The team's lines in the final results. They bear its name, and once revealed they outlast the entries sent."""
    challenge = team.challenge
    copies = Submission.objects.filter(version__benchmark=challenge.final_id, by_organiser=False, hidden=False)
    if not challenge.is_revealed:
        copies = copies.filter(copy_of__hidden=False)
    return copies.filter(organisation=team.name).select_related("editor")


def public_scores(team: Team) -> dict[int, float]:
    """The headline score of each of the team's submissions that has one, by the submission's id."""
    scores = {}
    for board in live_boards(team.challenge.benchmark):
        entries = Entry.objects.filter(board=board, submission__team=team, standing__isnull=False)
        submission_by_standing = dict(entries.values_list("standing", "submission"))
        figures = by_category(board.version.protocol, submission_by_standing, None)

        for standing_id, submission_id in submission_by_standing.items():
            scores[submission_id] = figures[standing_id, ""].scores[board.headline].value
    return scores


def claimants_additions(submission: Submission) -> list[Upload]:
    """The uploads with which someone other than the organiser added outputs to a baseline. Older sites have such."""
    if not submission.by_organiser:
        return []
    return [upload for upload in submission.additions.all() if not may(upload.owner, Action.ADD_OUTPUTS, submission)]


def finalists(challenge: Challenge) -> list[Submission]:
    """The submissions that are scored in the end: the organiser's baselines, and then those of the teams."""
    # The board's own table would leave out a baseline whose authors have published an entry in its place.
    baselines = Submission.objects.published().filter(
        by_organiser=True, entries__board__in=live_boards(challenge.benchmark), entries__standing__isnull=False
    )
    latest_baselines = {(one.editor_id, one.language): one for one in baselines.order_by("published_at", "pk")}

    submissions = list(latest_baselines.values())
    for team in challenge.teams.order_by("pk"):
        submissions += counting_submissions(team)
    return submissions
