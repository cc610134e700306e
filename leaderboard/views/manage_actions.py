"""What each button on an entry's management page does. The services check who may press it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from django import forms

from leaderboard.accounts import invitations
from leaderboard.forms.entries import AdditionForm, DecisionForm, InvitationForm, NameForm, OwnerForm
from leaderboard.lifecycle import additions, cancelling, deleting, moderation, owners, publishing
from leaderboard.models import Entry, User
from leaderboard.submissions import model_names

#: The cleaned data of a button's form.
FormData = dict[str, Any]


@dataclass(frozen=True)
class Button:
    #: Calls the service, and returns what to tell the user. It may raise a `RefusalError`.
    perform: Callable[[Entry, User, FormData], str]
    form_class: type[forms.Form] = forms.Form
    #: For a form that people type into, its key in the page's context. After a refusal it is shown again as typed.
    context_key: str | None = None


def _cancel(entry: Entry, user: User, data: FormData) -> str:
    cancelling.cancel_as(entry.submission, user)
    return "The judging is cancelled, and does not count against the quota."


def _delete(entry: Entry, user: User, data: FormData) -> str:
    deleting.delete_as(entry.submission, user)
    return "The entry is deleted."


def _withdraw(entry: Entry, user: User, data: FormData) -> str:
    publishing.withdraw(entry.submission, user)
    return "The entry is private again."


def _make_review_link(entry: Entry, user: User, data: FormData) -> str:
    publishing.set_review_link(entry.submission, user, on=True)
    return "The link is ready."


def _end_review_link(entry: Entry, user: User, data: FormData) -> str:
    publishing.set_review_link(entry.submission, user, on=False)
    return "The link no longer works."


def _remove_addition(entry: Entry, user: User, data: FormData) -> str:
    additions.remove_addition(entry.submission, data["upload"], user)
    return "Those outputs are gone."


def _rename(entry: Entry, user: User, data: FormData) -> str:
    # Consent to a merge holds only for the name that the page asked about.
    agrees_to_merge = data["merge"] == data["name"]
    model_names.rename(entry.submission.editor, data["name"], user, merge=agrees_to_merge)
    return "The model is renamed."


def _invite_owner(entry: Entry, user: User, data: FormData) -> str:
    invitation = owners.invite_owner(entry.submission.editor, data["username"], user)
    return f"{invitation.user} is invited, and can accept under My models."


def _revoke_invitation(entry: Entry, user: User, data: FormData) -> str:
    invitations.revoke(entry.submission.editor, data["invitation"], user)
    return "The invitation is revoked."


def _remove_owner(entry: Entry, user: User, data: FormData) -> str:
    owners.remove_owner(entry.submission.editor, data["username"], user)
    return "The owner is removed. A reviewers' link that they know works until an owner ends it."


def _decide(entry: Entry, user: User, data: FormData) -> str:
    moderation.decide(entry, user, **data)
    return "The decision is on record."


#: By the name that each one's button sends.
BUTTONS = {
    "cancel": Button(_cancel),
    "delete": Button(_delete),
    "withdraw": Button(_withdraw),
    "share": Button(_make_review_link),
    "unshare": Button(_end_review_link),
    "take_back": Button(_remove_addition, AdditionForm),
    "rename": Button(_rename, NameForm, context_key="name_form"),
    "add_owner": Button(_invite_owner, OwnerForm, context_key="owner_form"),
    "revoke": Button(_revoke_invitation, InvitationForm),
    "remove_owner": Button(_remove_owner, OwnerForm),
    "decide": Button(_decide, DecisionForm, context_key="decision_form"),
}
