"""The form with which an owner publishes an entry, or edits the details of a published one."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html

from editrank.errors import RefusalError
from leaderboard.accounts.rights import Action
from leaderboard.forms.entries import PublishForm
from leaderboard.lifecycle import publishing
from leaderboard.models import Entry, Submission, User
from leaderboard.standings import tables
from leaderboard.views.access import managed_entry
from leaderboard.views.common import posted_data, signed_in_user


@login_required
def publish(request: HttpRequest, pk: int) -> HttpResponse:
    entry, rights = managed_entry(request, pk)
    if Action.DESCRIBE not in rights.allows:
        raise Http404

    # The form says what it was opened for, so that a stale "Save" never publishes a withdrawn entry.
    is_published = bool(entry.submission.published_at)
    if request.method == "POST":
        only_details = "only_details" in request.POST
    else:
        only_details = is_published or "only_details" in request.GET

    # A model form writes into its instance as it validates, so it gets a copy of its own.
    submission_copy = get_object_or_404(Submission, pk=entry.submission_id)
    initial = publishing.suggested_details(entry.submission, signed_in_user(request))
    form = PublishForm(posted_data(request), initial=initial, instance=submission_copy)
    if only_details:
        del form.fields["consent"]

    if form.is_valid():
        save = _save_details if only_details else _publish
        try:
            confirmation = save(entry, signed_in_user(request), form.cleaned_data)
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            messages.info(request, confirmation)
            return redirect(entry)

    position = tables.position(entry, metric=entry.board.headline)
    context = {"entry": entry, "form": form, "only_details": only_details, "position": position}
    return render(request, "entries/publish.html", context)


def _publish(entry: Entry, user: User, details: dict[str, Any]) -> str:
    """Publish the entry, and return what to tell its owner."""
    publishing.publish(entry, user, details, consent=details["consent"])
    board_url = entry.board.get_absolute_url()
    return format_html('The entry is published. <a href="{}">See it on the leaderboard</a>.', board_url)


def _save_details(entry: Entry, user: User, details: dict[str, Any]) -> str:
    """Save the details without publishing, and return what to tell the owner."""
    publishing.update_details(entry.submission, user, details)
    if entry.submission.published_at:
        return "The details are saved."
    return "The details are saved. The entry stays private."
