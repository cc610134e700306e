"""The page on which a benchmark's organisers and guests are invited, and claims to its baselines are decided."""

from django import forms
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import log, page
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Membership
from leaderboard.accounts import hosting, invitations
from leaderboard.accounts.rights import Action, may
from leaderboard.lifecycle import claims
from leaderboard.models import Invitation
from leaderboard.views.common import parse_id, signed_in_user


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150)
    role = forms.ChoiceField(choices=Membership.Role.choices, initial=Membership.Role.GUEST)


def people(request: HttpRequest, pk: int) -> HttpResponse:
    benchmark = get_object_or_404(Benchmark, pk=pk)
    form = MemberForm(request.POST if "add" in request.POST else None)
    if request.method == "POST" and (form.is_valid() or not form.is_bound):
        with showing_refusals(request):
            log(request, benchmark, _change_people(request, benchmark, form))

        # An organiser may just have taken themselves out.
        may_stay = may(request.user, Action.CHANGE_PEOPLE, benchmark)
        return redirect(request.path if may_stay else "home")

    open_invitations = Invitation.objects.open().filter(benchmark=benchmark)
    return page(
        request,
        "people",
        "People",
        benchmark,
        form=form,
        members=benchmark.memberships.select_related("user").order_by("-role", "user__username"),
        claims=claims.claims_on(benchmark),
        invitations=open_invitations.exclude(user=None),
        link=open_invitations.filter(user=None).first(),
    )


def _change_people(request: HttpRequest, benchmark: Benchmark, form: MemberForm) -> str:
    """Do what the button asks, and return a line for the benchmark's history."""
    organiser = signed_in_user(request)
    if form.is_bound:
        user = invitations.find_user(form.cleaned_data["username"])
        role = form.cleaned_data["role"]
        is_invited = hosting.offer_role(benchmark, user, role, organiser)
        return f"Invited {user} as {role}. They can accept under My models." if is_invited else f"Made {user} a guest."

    if "remove" in request.POST:
        username = request.POST["remove"].replace("\0", "")
        hosting.remove_member(benchmark, username, organiser)
        return f"Removed {username}. No earlier link for guests works any more."

    if "make_link" in request.POST:
        invitations.invite(benchmark, None, Invitation.Role.GUEST, organiser)
        return "Made a link for guests."

    if "revoke" in request.POST:
        invitations.revoke(benchmark, parse_id(request.POST["revoke"]) or 0, organiser)
        return "Revoked an invitation."

    claim_id = parse_id(request.POST.get("grant") or request.POST.get("decline", ""))
    claim = claims.decide(benchmark, claim_id or 0, organiser, grant="grant" in request.POST)
    if "grant" in request.POST:
        return f"Gave {claim.editor} to {claim.user}."
    return f"Declined the claim of {claim.user} to {claim.editor}."
