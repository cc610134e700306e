"""What owners and admins do with an entry."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from leaderboard.forms.entries import DecisionForm, NameForm, OwnerForm, PublishForm
from leaderboard.models import Entry, Submission, User
from leaderboard.services import editors, lifecycle, moderation, publishing, tables
from leaderboard.services.rights import Rights, rights_over
from leaderboard.views.common import posted, signed_in, visible_entry


def _managed(request: HttpRequest, pk: int) -> tuple[Entry, Rights]:
    entry = visible_entry(request, pk)
    if not (rights := rights_over(entry.submission, request.user)).manages:
        raise Http404
    return entry, rights


@login_required
def publish(request: HttpRequest, pk: int) -> HttpResponse:
    entry, rights = _managed(request, pk)
    if not rights.owns:
        raise Http404
    initial = publishing.suggested_details(entry.submission) | {"consent": bool(entry.submission.published_at)}
    form = PublishForm(posted(request), initial=initial, instance=get_object_or_404(Submission, pk=entry.submission_id))
    if form.is_valid():
        try:
            publishing.publish(entry, signed_in(request), form.cleaned_data, consent=form.cleaned_data["consent"])
            return redirect(entry)
        except RefusalError as error:
            form.add_error(None, str(error))
    return render(request, "entries/publish.html", {"entry": entry, "form": form, "position": tables.position(entry)})


@login_required
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    entry, _ = _managed(request, pk)
    with showing_refusals(request):
        lifecycle.retry(entry, signed_in(request))
    return redirect(entry)


@login_required
def manage(request: HttpRequest, pk: int) -> HttpResponse:
    entry, rights = _managed(request, pk)
    submission = entry.submission
    if request.method == "POST":
        if not (
            action := _actions(entry, rights, signed_in(request), request.POST).get(request.POST.get("action", ""))
        ):
            raise Http404
        with showing_refusals(request):
            action[0]()
            messages.info(request, action[1])
        still_ours = Submission.objects.managed_by(request.user).filter(entries=pk).exists()
        return redirect(request.path if still_ours else "my-uploads")
    context = {
        "entry": entry,
        "submission": submission,
        "rights": rights,
        "can_cancel": lifecycle.can_cancel(submission),
        "owners": submission.editor.owners.order_by("username"),
        "name_form": NameForm(initial={"name": submission.editor.name}),
        "owner_form": OwnerForm(),
        "decision_form": DecisionForm(initial=request.GET.dict()),
    }
    return render(request, "entries/manage.html", context)


def _actions(entry: Entry, rights: Rights, user: User, data: Any) -> dict[str, tuple[Callable[[], object], str]]:
    """Those that this person may take, each with what to say afterwards."""
    submission, editor = entry.submission, entry.submission.editor

    def given(kind: type[forms.Form]) -> dict[str, Any]:
        if not (form := kind(data)).is_valid():
            raise RefusalError(" ".join(f"{form[key].label}: {errors[0]}" for key, errors in form.errors.items()))
        return form.cleaned_data

    actions: dict[str, tuple[Callable[[], object], str]] = {
        "cancel": (
            lambda: lifecycle.cancel(submission),
            "The judging is cancelled, and does not count against the quota.",
        ),
        "delete": (lambda: lifecycle.delete(submission), "The entry is deleted."),
    }
    if rights.owns:
        actions |= {
            "withdraw": (lambda: publishing.withdraw(submission, user), "The entry is private again."),
            "share": (lambda: publishing.share(submission, on=True), "The link is ready."),
            "unshare": (lambda: publishing.share(submission, on=False), "The link no longer works."),
            "rename": (lambda: editors.rename(editor, given(NameForm)["name"], user), "The model is renamed."),
            "add_owner": (lambda: editors.add_owner(editor, given(OwnerForm)["username"]), "The owner is added."),
            "remove_owner": (
                lambda: editors.remove_owner(editor, given(OwnerForm)["username"]),
                "The owner is removed.",
            ),
        }
    if rights.moderates:
        actions["decide"] = (
            lambda: moderation.decide(entry, user, **given(DecisionForm)),
            "The decision is on record.",
        )
    return actions
