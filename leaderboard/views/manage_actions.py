"""What each button on an entry's management page does, and who may press it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms

from leaderboard.accounts.rights import Rights
from leaderboard.forms.entries import AdditionForm, DecisionForm, NameForm, OwnerForm
from leaderboard.lifecycle import additions, cancelling, deleting, moderation, owners, publishing
from leaderboard.models import Entry, User
from leaderboard.submissions import model_names

#: The cleaned data of an action's form.
FormData = dict[str, Any]


@dataclass(frozen=True)
class Action:
    #: Calls the service, and returns what to tell the user. It may raise a `RefusalError`.
    perform: Callable[[Entry, User, FormData], str]
    form_class: type[forms.Form] = forms.Form
    #: For a form that people type into, its key in the page's context. After a refusal it is shown again as typed.
    context_key: str | None = None


def _cancel(entry: Entry, user: User, data: FormData) -> str:
    cancelling.cancel(entry.submission)
    return "The judging is cancelled, and does not count against the quota."


def _delete(entry: Entry, user: User, data: FormData) -> str:
    deleting.delete_as(entry.submission, user)
    return "The entry is deleted."


def _withdraw(entry: Entry, user: User, data: FormData) -> str:
    publishing.withdraw(entry.submission, user)
    return "The entry is private again."


def _make_review_link(entry: Entry, user: User, data: FormData) -> str:
    publishing.set_review_link(entry.submission, on=True)
    return "The link is ready."


def _end_review_link(entry: Entry, user: User, data: FormData) -> str:
    publishing.set_review_link(entry.submission, on=False)
    return "The link no longer works."


def _remove_addition(entry: Entry, user: User, data: FormData) -> str:
    additions.remove_addition(entry.submission, data["upload"], user)
    return "Those outputs are gone."


def _rename(entry: Entry, user: User, data: FormData) -> str:
    # Consent to a merge holds only for the name that the page asked about.
    agrees_to_merge = data["merge"] == data["name"]
    model_names.rename(entry.submission.editor, data["name"], user, merge=agrees_to_merge)
    return "The model is renamed."


def _add_owner(entry: Entry, user: User, data: FormData) -> str:
    owners.add_owner(entry.submission.editor, data["username"])
    return "The owner is added."


def _remove_owner(entry: Entry, user: User, data: FormData) -> str:
    owners.remove_owner(entry.submission.editor, data["username"])
    return "The owner is removed. A reviewers' link that they know works until an owner ends it."


def _decide(entry: Entry, user: User, data: FormData) -> str:
    moderation.decide(entry, user, **data)
    return "The decision is on record."


_SHARED_ACTIONS = {
    "cancel": Action(_cancel),
    "delete": Action(_delete),
}
_OWNER_ACTIONS = {
    "withdraw": Action(_withdraw),
    "share": Action(_make_review_link),
    "unshare": Action(_end_review_link),
    "take_back": Action(_remove_addition, AdditionForm),
    "rename": Action(_rename, NameForm, context_key="name_form"),
    "add_owner": Action(_add_owner, OwnerForm, context_key="owner_form"),
    "remove_owner": Action(_remove_owner, OwnerForm),
}
_MODERATOR_ACTIONS = {
    "decide": Action(_decide, DecisionForm, context_key="decision_form"),
}


def allowed_actions(rights: Rights) -> dict[str, Action]:
    """Return the actions that these rights allow, by the name that each one's button sends."""
    actions: dict[str, Action] = {}
    if rights.manages:
        actions |= _SHARED_ACTIONS
    if rights.owns:
        actions |= _OWNER_ACTIONS
    if rights.moderates:
        actions |= _MODERATOR_ACTIONS
    return actions
