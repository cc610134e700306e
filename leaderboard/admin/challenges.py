"""The organiser's page of a challenge: its rules, its teams, and its final results."""

from typing import Any

from django import forms
from django.contrib import admin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern

from benchmarks.admin.base import ReadOnlyAdmin, benchmark_by_pk, log, page, route
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.accounts.rights import BENCHMARK_PERMISSIONS, Action
from leaderboard.admin import hosting, review
from leaderboard.boards.opening import live_boards
from leaderboard.challenges import final_results, rules
from leaderboard.models import Challenge, User
from leaderboard.operations.benchmark_removal import remove_benchmark
from leaderboard.views.common import signed_in_user

_TIME = forms.DateTimeInput(attrs={"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")


class ChallengeForm(forms.ModelForm[Challenge]):
    class Meta:
        model = Challenge
        fields = rules.RULES
        widgets = {
            "opens_at": _TIME,
            "closes_at": _TIME,
            "rules": forms.Textarea(attrs={"rows": 4, "class": "vLargeTextField"}),
        }

    def clean(self) -> dict[str, Any]:
        super().clean()
        opens_at = self.cleaned_data.get("opens_at")
        closes_at = self.cleaned_data.get("closes_at")
        if opens_at and closes_at and closes_at <= opens_at:
            self.add_error("closes_at", "It must close after it opens.")
        return self.cleaned_data


@admin.register(Challenge)
class ChallengeAdmin(ReadOnlyAdmin):
    """The list of challenges. It also serves the other pages with which an organiser runs a benchmark."""

    list_display = ["benchmark", "opens_at", "closes_at", "revealed_at"]

    def get_urls(self) -> list[URLPattern]:
        add_baselines = BENCHMARK_PERMISSIONS[Action.ADD_BASELINES]
        change_people = BENCHMARK_PERMISSIONS[Action.CHANGE_PEOPLE]
        change_draft = "benchmarks.change_version"
        return [
            route("of/<int:pk>/", manage_challenge, "challenge", "leaderboard.change_challenge", benchmark_by_pk),
            route("baselines/<int:pk>/", hosting.add_baselines, "add-baselines", add_baselines, benchmark_by_pk),
            route("people/<int:pk>/", hosting.people, "people", change_people, benchmark_by_pk),
            route("trial/<int:pk>/", review.trial, "trial", change_draft, benchmark_by_pk),
            route(
                "trial/<int:pk>/<slug:sha256>.jpg", review.tried_output, "trial-output", change_draft, benchmark_by_pk
            ),
            *super().get_urls(),
        ]


def manage_challenge(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    challenge = rules.challenge_of(benchmark)
    if challenge and "action" in request.POST:
        with showing_refusals(request):
            log(request, benchmark, _press_button(challenge, request.POST["action"], signed_in_user(request)))
        return redirect(request.path)

    # A model form writes into its instance as it validates, so it gets a copy of its own.
    instance = rules.challenge_of(benchmark) or Challenge(benchmark=benchmark)
    form = ChallengeForm(request.POST if "save" in request.POST else None, instance=instance)
    if form.is_valid():
        changes = "; ".join(f"{form[name].label}: {form.cleaned_data[name]}" for name in form.changed_data)
        with showing_refusals(request):
            rules.save_rules(instance)
            log(request, benchmark, "Saved the challenge.", changes)
        return redirect(request.path)

    context = _challenge_context(challenge) if challenge else {}
    version = instance.scored_version() or benchmark.latest_version()
    hidden_count = version.cases.filter(hidden=True).count() if version else 0
    return page(request, "challenge", "Challenge", benchmark, form=form, hidden_count=hidden_count, **context)


@transaction.atomic
def _press_button(challenge: Challenge, action: str, user: User) -> str:
    """Do what the button asks, and return a line for the benchmark's history."""
    challenge.refresh_from_db(from_queryset=Challenge.objects.select_for_update())  # A discard must not cross a reveal.

    if action == "score":
        final_results.start_final_scoring(challenge)
        return "Started the final scoring."
    if action == "reveal":
        final_results.reveal(challenge)
        return "Revealed the final results."
    if action == "discard" and challenge.final:
        final_results.check_may_discard(challenge, user)
        remove_benchmark(challenge.final)
        return "Discarded the final scoring."

    has_entries = challenge.teams.filter(attempts__isnull=False).exists()
    if action == "delete" and not has_entries and not challenge.scoring_began_at:
        challenge.delete()
        return "Removed the challenge. The benchmark takes entries from anyone again."
    raise RefusalError("That is no longer possible, because the challenge has moved on.")


def _challenge_context(challenge: Challenge) -> dict[str, Any]:
    teams = challenge.teams.prefetch_related("members__user").order_by("name")
    counting = final_results.final_copies if challenge.is_revealed else final_results.counting_submissions
    rows = [(team, team.attempts.count(), counting(team)) for team in teams]
    being_scored = challenge.final or challenge.benchmark
    return {
        "challenge": challenge,
        "board": live_boards(being_scored).first(),
        "teams": rows,
        "has_entries": any(attempts for _, attempts, _ in rows),
        "progress": final_results.final_progress(challenge) if challenge.final_id else None,
    }
