"""A challenge's page, on which people form teams and choose the entry that counts."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.flash import showing_refusals
from editrank.cases.languages import DEFAULT_LANGUAGE
from editrank.errors import RefusalError
from leaderboard.accounts import challenge_rules, teams
from leaderboard.boards.default_boards import default_boards
from leaderboard.forms.challenges import JoinForm, TeamForm
from leaderboard.lifecycle import finalists
from leaderboard.models import Challenge, Team
from leaderboard.views.access import check_visible, visible_benchmark
from leaderboard.views.common import parse_id, posted_data, signed_in_user


def challenge(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the rules, and the visitor's team. A POST makes a team, or does what a member's button names."""
    benchmark = visible_benchmark(request, slug)
    challenge = get_object_or_404(Challenge, benchmark=benchmark)
    team = challenge_rules.team_of(request.user, challenge)

    if request.method == "POST" and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    if request.method == "POST" and team:
        with showing_refusals(request):
            _press_button(request, team)
        return redirect(request.path)

    form = TeamForm(posted_data(request))
    if form.is_valid():
        try:
            teams.create_team(challenge, signed_in_user(request), form.cleaned_data["name"])
        except RefusalError as error:
            form.add_error("name", str(error))
        else:
            return redirect(request.path)

    board = next(iter(default_boards(slug).values()), None)
    version = challenge.scored_version() or (board.version if board else None)
    language = board.language if board else DEFAULT_LANGUAGE
    context = {
        "benchmark": benchmark,
        "challenge": challenge,
        "board": board,
        "language": language,
        "hidden_count": version.cases_to_answer(language).filter(hidden=True).count() if version else 0,
        "team_count": challenge.teams.count(),
        "form": form,
    }
    return render(request, "challenges/detail.html", context | (_team_context(team) if team else {}))


def _press_button(request: HttpRequest, team: Team) -> None:
    if submission_id := parse_id(request.POST.get("choose", "")):
        submission = finalists.choose(team, submission_id)
        messages.info(request, f"{submission.name} now counts for {team}.")
    elif "renew" in request.POST:
        teams.renew_invitation(team)
        messages.info(request, "The team has a new link, and the old one no longer works.")
    elif "leave" in request.POST:
        teams.leave_team(team, signed_in_user(request))
        messages.info(request, f"You have left {team}.")


def _team_context(team: Team) -> dict[str, Any]:
    scores = finalists.public_scores(team)
    counting = finalists.counting_submissions(team)
    submissions = finalists.eligible(team).select_related("editor").prefetch_related("entries").reverse()

    rows = []
    for submission in submissions:
        newest_entry = max(submission.entries.all(), key=lambda entry: entry.pk)
        rows.append((submission, newest_entry, scores.get(submission.pk), submission in counting))

    return {
        "team": team,
        "members": team.members.select_related("user").order_by("pk"),
        "allowance": challenge_rules.allowance(team),
        "rows": rows,
        "is_left_out": bool(team.challenge.final_id) and not finalists.final_copies(team).exists(),
    }


@login_required
def join(request: HttpRequest, key: str) -> HttpResponse:
    """Join the team whose link this is."""
    team = get_object_or_404(Team, invitation_key=key)
    check_visible(request, team.challenge.benchmark)

    form = JoinForm(posted_data(request))
    if form.is_valid():
        with showing_refusals(request):
            teams.join_team(team, signed_in_user(request))
        return redirect(team.challenge)
    return render(request, "challenges/join.html", {"team": team, "form": form})
