"""What owners and admins do with an entry."""

from collections.abc import Callable
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from benchmarks.errors import RefusalError
from benchmarks.flash import showing_refusals
from leaderboard.accounts.rights import Rights, rights_over
from leaderboard.forms.entries import AdditionForm, DecisionForm, NameForm, OwnerForm, PublishForm
from leaderboard.lifecycle import additions, deleting, moderation, owners, publishing
from leaderboard.models import Entry, Submission, User
from leaderboard.standings import tables
from leaderboard.submissions import model_names
from leaderboard.views.common import posted_data, signed_in_user, visible_entry

#: The form that each action reads, if any.
_FORMS: dict[str, type[forms.Form]] = {
    "rename": NameForm,
    "add_owner": OwnerForm,
    "remove_owner": OwnerForm,
    "take_back": AdditionForm,
    "decide": DecisionForm,
}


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

    # The form says what it was opened for, so that a stale "Save" never publishes a withdrawn entry.
    is_published = bool(entry.submission.published_at)
    only_details = "only_details" in request.POST if request.method == "POST" else is_published
    initial = publishing.suggested_details(entry.submission) | {"consent": is_published}
    form = PublishForm(
        posted_data(request), initial=initial, instance=get_object_or_404(Submission, pk=entry.submission_id)
    )
    if form.is_valid():
        try:
            messages.info(
                request, _publish_or_describe(entry, signed_in_user(request), form.cleaned_data, only_details)
            )
            return redirect(entry)
        except RefusalError as error:
            form.add_error(None, str(error))

    context = {"entry": entry, "form": form, "only_details": only_details, "position": tables.position(entry)}
    return render(request, "entries/publish.html", context)


def _publish_or_describe(entry: Entry, user: User, details: dict[str, Any], only_details: bool) -> str:
    """Returns what to tell the owner."""
    if not only_details:
        publishing.publish(entry, user, details, consent=details["consent"])
        link = entry.board.get_absolute_url()
        return format_html('The entry is published. <a href="{}">See it on the board</a>.', link)

    publishing.update_details(entry.submission, user, details)
    if entry.submission.published_at:
        return "The details are saved."
    return "The details are saved. The entry has been withdrawn since you opened the form, and stays private."


@login_required
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    entry, _ = _managed(request, pk)
    with showing_refusals(request):
        deleting.retry(entry, signed_in_user(request))
    return redirect(entry)


@login_required
def manage(request: HttpRequest, pk: int) -> HttpResponse:
    entry, rights = _managed(request, pk)
    if request.method != "POST":
        return _manage_page(request, entry, rights)

    name = request.POST.get("action", "")
    form = _FORMS.get(name, forms.Form)(request.POST)
    given = form.cleaned_data if form.is_valid() else {}
    actions = _actions(entry, rights, signed_in_user(request), given)
    if name not in actions:
        raise Http404

    act, confirmation = actions[name]
    try:
        if form.errors:
            raise RefusalError(" ".join(f"{form[key].label}: {errors[0]}" for key, errors in form.errors.items()))
        act()
        messages.info(request, confirmation)
    except RefusalError as error:
        messages.error(request, str(error))
        if name in ("rename", "add_owner", "decide"):  # what was typed is kept
            asks_merge = isinstance(error, model_names.MergeNeedsConsentError)
            return _manage_page(request, visible_entry(request, pk), rights, **{name: form}, asks_merge=asks_merge)

    still_ours = Submission.objects.managed_by(request.user).filter(entries=pk).exists()
    return redirect(request.path if still_ours else "my-uploads")


def _manage_page(request: HttpRequest, entry: Entry, rights: Rights, **refused: Any) -> HttpResponse:
    """`refused` holds a form that is shown again, under its action's name."""
    submission = entry.submission
    context = {
        "entry": entry,
        "submission": submission,
        "rights": rights,
        "can_cancel": deleting.can_cancel(submission),
        "owners": submission.editor.owners.order_by("username"),
        "reveals_owner": model_names.reveals_owner(submission.editor),
        "additions": additions.additions_to(submission),
        "asks_merge": refused.get("asks_merge"),
        "name_form": refused.get("rename") or NameForm(initial={"name": submission.editor.name}),
        "owner_form": refused.get("add_owner") or OwnerForm(),
        "decision_form": refused.get("decide") or DecisionForm(initial=request.GET.dict()),
    }
    return render(request, "entries/manage.html", context)


def _actions(
    entry: Entry, rights: Rights, user: User, given: dict[str, Any]
) -> dict[str, tuple[Callable[[], object], str]]:
    """Those that this person may take, each with what to say afterwards. `given` is the content of its form."""
    submission = entry.submission
    editor = submission.editor
    actions: dict[str, tuple[Callable[[], object], str]] = {
        "cancel": (
            lambda: deleting.cancel(submission),
            "The judging is cancelled, and does not count against the quota.",
        ),
        "delete": (lambda: deleting.delete_as(submission, user), "The entry is deleted."),
    }
    if rights.owns:
        actions |= {
            "withdraw": (lambda: publishing.withdraw(submission, user), "The entry is private again."),
            "share": (lambda: publishing.set_review_link(submission, on=True), "The link is ready."),
            "unshare": (lambda: publishing.set_review_link(submission, on=False), "The link no longer works."),
            "take_back": (
                lambda: additions.remove_addition(submission, given["upload"], user),
                "Those outputs are gone.",
            ),
            "rename": (
                lambda: model_names.rename(editor, given["name"], user, merge=given["merge"] == given["name"]),
                "The model is renamed.",
            ),
            "add_owner": (lambda: owners.add_owner(editor, given["username"]), "The owner is added."),
            "remove_owner": (
                lambda: owners.remove_owner(editor, given["username"]),
                "The owner is removed. A reviewers' link that they know works until an owner ends it.",
            ),
        }
    if rights.moderates:
        actions["decide"] = (lambda: moderation.decide(entry, user, **given), "The decision is on record.")
    return actions
