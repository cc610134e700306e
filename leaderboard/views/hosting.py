"""Hosting a benchmark, answering an invitation, and taking part in a challenge as a team."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.contrib.auth.views import redirect_to_login
from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark
from editrank.cases.languages import DEFAULT_LANGUAGE
from leaderboard.accounts import roles
from leaderboard.boards.default_boards import default_boards
from leaderboard.challenges import final_results, rules, teams
from leaderboard.models import Challenge, Invitation, Team
from leaderboard.views.access import check_visible, visible_benchmark
from leaderboard.views.common import parse_id, posted_data, refusals_as_errors, signed_in_user


class HostForm(forms.ModelForm[Benchmark]):
    class Meta:
        model = Benchmark
        fields = ["name", "slug", "private"]
        labels = {"slug": "Short name", "private": "Keep it private"}
        help_texts = {
            "slug": "For addresses and commands, such as product-photos.",
            "private": "Only you, the people you invite and the site's curators see it. You can change that later.",
        }


def host(request: HttpRequest) -> HttpResponse:
    """Explain hosting, and start a benchmark for someone who may."""
    form = HostForm(posted_data(request)) if roles.may_host(request.user) else None
    if form and form.is_valid():
        with refusals_as_errors(form):
            roles.host_benchmark(form.instance, signed_in_user(request))
            return redirect("admin:curate", form.instance.pk)

    context = {"form": form, "hosted": Benchmark.objects.organised_by(request.user).filter(final_of=None)}
    return render(request, "benchmarks/host.html", context)


@login_required
def invitation(request: HttpRequest, key: str) -> HttpResponse:
    """Show an invitation that names the user, or a link for guests. A POST accepts or declines it."""
    user = signed_in_user(request)
    invitation = get_object_or_404(Invitation.objects.open().filter(Q(user=user) | Q(user=None)), key=key)
    if request.method != "POST":
        return render(request, "benchmarks/invitation.html", {"invitation": invitation})

    if "decline" in request.POST:
        roles.decline_invitation(invitation, user)
        return redirect("my-uploads")

    with showing_refusals(request):
        roles.accept_invitation(invitation, user)
        messages.info(request, f"You are now {invitation}.")
        return _first_page(invitation)
    return redirect("my-uploads")


def _first_page(accepted: Invitation) -> HttpResponse:
    benchmark = accepted.benchmark
    if benchmark is None:
        return redirect("my-uploads")
    if accepted.role == Invitation.Role.ORGANISER:
        return redirect("admin:curate", benchmark.pk)
    return redirect("leaderboard", benchmark.slug) if benchmark.latest_version() else redirect("leaderboards")


class JoinForm(forms.Form):
    consent = forms.BooleanField(
        label="The final results may show the team's name, and the name, scores and outputs of the entry that counts."
    )


class TeamForm(JoinForm):
    name = forms.CharField(label="Team's name", max_length=60, help_text="A team can be one person.")
    field_order = ["name", "consent"]


def challenge(request: HttpRequest, slug: str) -> HttpResponse:
    """Show the rules, and the visitor's team. A POST makes a team, or does what a member's button names."""
    benchmark = visible_benchmark(request, slug)
    challenge = get_object_or_404(Challenge, benchmark=benchmark)
    team = rules.team_of(request.user, challenge)

    if request.method == "POST" and not request.user.is_authenticated:
        return redirect_to_login(request.path)
    if request.method == "POST" and team:
        with showing_refusals(request):
            _press_button(request, team)
        return redirect(request.path)

    form = TeamForm(posted_data(request))
    if form.is_valid():
        with refusals_as_errors(form, "name"):
            teams.create_team(challenge, signed_in_user(request), form.cleaned_data["name"])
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
        submission = final_results.choose_finalist(team, submission_id)
        messages.info(request, f"{submission.name} now counts for {team}.")
    elif "renew" in request.POST:
        teams.renew_invitation(team)
        messages.info(request, "The team has a new link, and the old one no longer works.")
    elif "leave" in request.POST:
        teams.leave_team(team, signed_in_user(request))
        messages.info(request, f"You have left {team}.")


def _team_context(team: Team) -> dict[str, Any]:
    scores = final_results.public_scores(team)
    counting = final_results.counting_submissions(team)
    submissions = (
        final_results.eligible_submissions(team).select_related("editor").prefetch_related("entries").reverse()
    )

    rows = []
    for submission in submissions:
        newest_entry = max(submission.entries.all(), key=lambda entry: entry.pk)
        rows.append((submission, newest_entry, scores.get(submission.pk), submission in counting))

    return {
        "team": team,
        "members": team.members.select_related("user").order_by("pk"),
        "allowance": rules.allowance(team),
        "rows": rows,
        "is_left_out": bool(team.challenge.final_id) and not final_results.final_copies(team).exists(),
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
