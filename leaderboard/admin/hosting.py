"""The pages on which an organiser runs a benchmark: its people, its baselines, and its removal."""

import tempfile
from pathlib import Path
from typing import Any

from django import forms
from django.conf import settings
from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from benchmarks.admin.base import log, page
from benchmarks.flash import showing_refusals
from benchmarks.models import Benchmark, Membership
from editrank.cases.tables.decoding import EncodingError
from editrank.cases.tables.trial import try_tables
from editrank.errors import RefusalError
from leaderboard.accounts import rights, roles
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import Action, may
from leaderboard.boards.opening import live_boards
from leaderboard.entries import baselines, owners
from leaderboard.models import Entry, Invitation
from leaderboard.operations.benchmark_removal import PERMISSION, benchmark_contents, remove_as, why_kept
from leaderboard.uploads import receiving
from leaderboard.views.common import parse_id, refusals_as_errors, signed_in_user
from leaderboard.views.uploads import UploadForm

_TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".json", ".jsonl")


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
        claims=owners.claims_on(benchmark),
        invitations=open_invitations.exclude(user=None),
        link=open_invitations.filter(user=None).first(),
    )


def _change_people(request: HttpRequest, benchmark: Benchmark, form: MemberForm) -> str:
    """Do what the button asks, and return a line for the benchmark's history."""
    organiser = signed_in_user(request)
    if form.is_bound:
        user = roles.find_user(form.cleaned_data["username"])
        role = form.cleaned_data["role"]
        is_invited = roles.offer_role(benchmark, user, role, organiser)
        return f"Invited {user} as {role}. They can accept under My models." if is_invited else f"Made {user} a guest."

    if "remove" in request.POST:
        username = request.POST["remove"].replace("\0", "")
        roles.remove_member(benchmark, username, organiser)
        return f"Removed {username}. No earlier link for guests works any more."

    if "make_link" in request.POST:
        roles.invite(benchmark, None, Invitation.Role.GUEST, organiser)
        return "Made a link for guests."

    if "revoke" in request.POST:
        roles.revoke_invitation(benchmark, parse_id(request.POST["revoke"]) or 0, organiser)
        return "Revoked an invitation."

    claim_id = parse_id(request.POST.get("grant") or request.POST.get("decline", ""))
    claim = owners.decide_claim(benchmark, claim_id or 0, organiser, grant="grant" in request.POST)
    if "grant" in request.POST:
        return f"Gave {claim.editor} to {claim.user}."
    return f"Declined the claim of {claim.user} to {claim.editor}."


class BaselinesForm(UploadForm):
    table = forms.FileField(
        label="Table of details",
        required=False,
        widget=forms.FileInput(attrs={"accept": ",".join(_TABLE_SUFFIXES)}),
        help_text=f"Optional. It has a row for each model, and any of: {', '.join(baselines.COLUMNS)}.",
    )
    encoding = forms.CharField(
        required=False,
        max_length=40,
        help_text="Only for a table that is not UTF-8. Examples are windows-1252 and gbk.",
    )

    def clean(self) -> dict[str, Any]:
        """Add the table's `details`, and the `notices` about it, to the cleaned data."""
        file = self.cleaned_data.get("table")
        encoding = self.cleaned_data.get("encoding")
        if not file:
            if encoding:
                self.add_error("encoding", "Choose the table that has this encoding, or clear it.")
            return self.cleaned_data | {"details": {}, "notices": []}

        with tempfile.TemporaryDirectory(dir=settings.EDITRANK_DATA / "tmp") as scratch:
            path = Path(scratch, Path(file.name).name[-100:])
            with path.open("wb") as copy:
                copy.writelines(file.chunks())
            try:
                try_tables(path.name, [path])
                details, notices = baselines.read_details(path, encoding or None)
            except EncodingError as error:
                advice = "Or choose it again and fill in the field Encoding, for example with windows-1252."
                raise forms.ValidationError({"table": f"{error} {advice}"}) from error
            except RefusalError as error:
                raise forms.ValidationError({"table": str(error).splitlines()}) from error
        return self.cleaned_data | {"details": details, "notices": notices}


def add_baselines(request: HttpRequest, pk: int) -> HttpResponse:
    """Take the archive. It then gets the report and the confirmation that any upload gets."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    boards = list(live_boards(benchmark))
    form = BaselinesForm(boards, request.POST, request.FILES) if request.method == "POST" else BaselinesForm(boards)

    if form.is_valid():
        data = form.cleaned_data
        with refusals_as_errors(form, "file"):
            count_request(request, "upload")
            upload = receiving.receive(signed_in_user(request), data["board"], data["file"], baselines=data["details"])
            for notice in data["notices"]:
                messages.warning(request, notice)
            return redirect(upload)

    entries = Entry.objects.published().filter(board__in=boards, submission__by_organiser=True)
    incomplete = entries.filter(owed__gt=0).select_related("submission__editor").order_by("pk")
    return page(request, "baselines", "Add baselines", benchmark, form=form, boards=boards, incomplete=incomplete)


def remove(request: HttpRequest, pk: int) -> HttpResponse:
    """After a double click, the second request finds the benchmark gone, and its organiser may be none any more."""
    if request.method == "POST" and not Benchmark.objects.filter(pk=pk).exists():
        return _after_removal(request)
    return admin.site.admin_view(_confirm_removal)(request, pk)


def _confirm_removal(request: HttpRequest, pk: int) -> HttpResponse:
    """Show all that would go with a benchmark, and remove it once the user has typed its slug."""
    benchmark = get_object_or_404(Benchmark, pk=pk)
    user = signed_in_user(request)
    if not rights.may(user, rights.Action.REMOVE_BENCHMARK, benchmark):
        raise PermissionDenied

    if request.method == "POST":
        with showing_refusals(request):
            if request.POST.get("slug", "").strip() != benchmark.slug:
                raise RefusalError(f"Nothing was removed. Type {benchmark.slug} to confirm.")

            remove_as(benchmark, user)
            if user.has_perm(PERMISSION):
                admin.site.get_model_admin(Benchmark).log_deletions(request, [benchmark])  # type: ignore[arg-type]
            messages.success(request, f"Removed {benchmark.slug}. Backups that were made earlier still hold it.")
            return _after_removal(request)

    context = {"holdings": benchmark_contents(benchmark), "why_kept": why_kept(benchmark, user)}
    return page(request, "remove", f"Remove {benchmark.name}", benchmark, **context)


def _after_removal(request: HttpRequest) -> HttpResponse:
    return redirect("admin:benchmarks_benchmark_changelist" if request.user.is_staff else "/")
