"""The page on which owners and moderators manage an entry. `manage_actions.py` has what its buttons do."""

from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from benchmarks.flash import showing_refusals
from editrank.errors import RefusalError
from leaderboard.accounts.rights import Rights
from leaderboard.forms.entries import DecisionForm, NameForm, OwnerForm
from leaderboard.lifecycle import additions, cancelling, deleting
from leaderboard.models import Entry, Invitation, Submission
from leaderboard.submissions import model_names
from leaderboard.views.access import managed_entry, visible_entry
from leaderboard.views.common import signed_in_user
from leaderboard.views.manage_actions import BUTTONS


@login_required
def manage(request: HttpRequest, pk: int) -> HttpResponse:
    """Show the page. A POST performs the action that its `action` field names."""
    entry, rights = managed_entry(request, pk)
    if request.method != "POST":
        return render(request, "entries/manage.html", _context(request, entry, rights))

    action = BUTTONS.get(request.POST.get("action", ""))
    if action is None:
        raise Http404

    form = action.form_class(request.POST)
    try:
        confirmation = action.perform(entry, signed_in_user(request), _cleaned_data(form))
    except RefusalError as error:
        messages.error(request, str(error))
        if action.context_key:
            # The refused action may have changed the entry in memory, so it is loaded afresh.
            context = _context(request, visible_entry(request, pk), rights)
            context[action.context_key] = form
            context["asks_merge"] = isinstance(error, model_names.MergeNeedsConsentError)
            return render(request, "entries/manage.html", context)
    else:
        messages.info(request, confirmation)

    # The action may have deleted the entry, or removed this user from its owners.
    still_manages = Submission.objects.managed_by(request.user).filter(entries=pk).exists()
    return redirect(request.path if still_manages else "my-uploads")


def _cleaned_data(form: forms.Form) -> dict[str, Any]:
    """Return a valid form's data. An invalid form is refused, with the first error of each field."""
    if not form.is_valid():
        problems = [f"{form[name].label}: {errors[0]}" for name, errors in form.errors.items()]
        raise RefusalError(" ".join(problems))
    return form.cleaned_data


def _context(request: HttpRequest, entry: Entry, rights: Rights) -> dict[str, Any]:
    submission = entry.submission
    return {
        "entry": entry,
        "submission": submission,
        "rights": rights,
        "can_cancel": cancelling.can_cancel(submission),
        "why_kept": deleting.why_kept(submission, signed_in_user(request)),
        "owners": submission.editor.owners.order_by("username"),
        "invitations": Invitation.objects.open().filter(editor=submission.editor),
        "reveals_owner": model_names.reveals_owner(submission.editor),
        "additions": additions.additions_to(submission),
        "asks_merge": False,
        "name_form": NameForm(initial={"name": submission.editor.name}),
        "owner_form": OwnerForm(),
        "decision_form": DecisionForm(initial=request.GET.dict()),
    }


@login_required
@require_POST
def retry(request: HttpRequest, pk: int) -> HttpResponse:
    """Resume a cancelled entry, or try the judge's failures again."""
    entry, _ = managed_entry(request, pk)
    with showing_refusals(request):
        cancelling.retry(entry, signed_in_user(request))
    return redirect(entry)
