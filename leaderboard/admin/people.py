"""The page on which a benchmark's organisers and guests are named, and claims to its baselines are decided."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from benchmarks.admin.base import benchmark_by_pk, log, page, route
from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Membership
from leaderboard.accounts import challenge_rules, hosting
from leaderboard.lifecycle import claims
from leaderboard.views.common import parse_id

PERMISSION = "benchmarks.change_membership"


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Membership.Role.choices, initial=Membership.Role.GUEST)


def people(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    if challenge_rules.is_final(benchmark):  # It has the people of its challenge.
        return redirect("admin:people", benchmark.final_of.benchmark_id)

    form = MemberForm(request.POST if "add" in request.POST else None)
    if request.method == "POST" and (form.is_valid() or not form.is_bound):
        with showing_refusals(request):
            log(request, benchmark, _press_button(request, benchmark, form))

        # An organiser may just have taken themselves out.
        may_stay = request.user.has_perm(PERMISSION) or benchmark.is_organised_by(request.user)
        return redirect(request.path if may_stay else "home")

    return page(
        request,
        "people",
        "People",
        benchmark,
        form=form,
        members=benchmark.memberships.select_related("user").order_by("-role", "user__username"),
        claims=claims.claims_on(benchmark),
        invitation=request.build_absolute_uri(reverse("invitation", args=[hosting.invitation_key(benchmark)])),
        invitation_days=hosting.INVITATION_LASTS.days,
    )


def _press_button(request: HttpRequest, benchmark: Benchmark, form: MemberForm) -> str:
    """Do what the button asks, and return a line for the benchmark's history."""
    if form.is_bound:
        user = hosting.set_role(benchmark, **form.cleaned_data)
        return f"Added {user} as {form.cleaned_data['role']}."
    if "remove" in request.POST:
        user = hosting.set_role(benchmark, request.POST["remove"].replace("\0", ""), "")
        return f"Removed {user}."

    claim_id = parse_id(request.POST.get("grant") or request.POST.get("decline", ""))
    claim = claims.claims_on(benchmark).filter(pk=claim_id or 0).first()
    if claim is None:
        raise RefusalError("That claim has been decided already.")

    if "grant" in request.POST:
        claims.grant(claim)
        return f"Gave {claim.editor} to {claim.user}."
    claim.delete()
    return f"Declined the claim of {claim.user} to {claim.editor}."


urlpatterns = [route("people/<int:pk>/", people, "people", PERMISSION, benchmark_by_pk)]
