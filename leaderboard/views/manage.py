"""The pages on which owners and moderators publish and manage an entry, with their forms and buttons."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import BooleanField, Field, URLField
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.html import format_html
from django.views.decorators.http import require_POST

from benchmarks.flash import showing_refusals
from editrank.client.details import DETAILS, PER_EDIT_DETAILS
from editrank.errors import RefusalError
from leaderboard.accounts import roles
from leaderboard.accounts.rights import Action, Rights
from leaderboard.declarations import ANSWERS, DECLARATIONS
from leaderboard.entries import cancelling, deleting, model_names, moderation, overlaps, owners, publishing
from leaderboard.models import Entry, Invitation, Submission, User
from leaderboard.standings import tables
from leaderboard.views.access import managed_entry, visible_entry
from leaderboard.views.common import posted_data, refusals_as_errors, signed_in_user

#: The cleaned data of a button's form.
FormData = dict[str, Any]


class NameForm(forms.Form):
    """Renames a model."""

    name = forms.CharField(
        label="Model's name", max_length=model_names.MAX_NAME, help_text="All of the model's entries take the new name."
    )
    #: The name of the model that its owner agrees to merge it into. The page asks only where that would happen.
    merge = forms.CharField(required=False, widget=forms.HiddenInput)


class AdditionForm(forms.Form):
    """Names an upload whose added outputs are to be removed again."""

    upload = forms.UUIDField()


class InvitationForm(forms.Form):
    invitation = forms.IntegerField(min_value=1, max_value=2**62)


class OwnerForm(forms.Form):
    """Names an owner to add or remove."""

    username = forms.CharField(
        label="Username of a co-owner", max_length=150, help_text="Once they accept, they can do all that you can."
    )


class DecisionForm(forms.Form):
    """A moderator's decision about an entry."""

    decision = forms.ChoiceField(choices=moderation.DECISIONS.items())
    case = forms.CharField(required=False, max_length=201, help_text="To rule an output unreadable: its category/id.")
    reason = forms.CharField(
        label="Public reason", max_length=moderation.MAX_REASON, widget=forms.Textarea(attrs={"rows": 2})
    )


@dataclass(frozen=True)
class Button:
    #: Calls the service, and returns what to tell the user. It may raise a `RefusalError`.
    perform: Callable[[Entry, User, FormData], str]
    form_class: type[forms.Form] = forms.Form
    #: For a form that people type into, its key in the page's context. After a refusal it is shown again as typed.
    context_key: str | None = None


def _plain_button(service: Callable[[Submission, User], object], confirmation: str) -> Button:
    """A button without a form, which calls a service on the entry's submission."""

    def perform(entry: Entry, user: User, data: FormData) -> str:
        service(entry.submission, user)
        return confirmation

    return Button(perform)


def _remove_addition(entry: Entry, user: User, data: FormData) -> str:
    cancelling.remove_addition(entry.submission, data["upload"], user)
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
    roles.revoke_invitation(entry.submission.editor, data["invitation"], user)
    return "The invitation is revoked."


def _remove_owner(entry: Entry, user: User, data: FormData) -> str:
    owners.remove_owner(entry.submission.editor, data["username"], user)
    return "The owner is removed. A reviewers' link that they know works until an owner ends it."


def _decide(entry: Entry, user: User, data: FormData) -> str:
    moderation.decide(entry, user, **data)
    return "The decision is on record."


#: By the name that each one's button sends. The services check who may press it.
BUTTONS = {
    "cancel": _plain_button(cancelling.cancel_as, "The judging is cancelled, and does not count against the quota."),
    "delete": _plain_button(deleting.delete_as, "The entry is deleted."),
    "withdraw": _plain_button(publishing.withdraw, "The entry is private again."),
    "share": _plain_button(partial(publishing.set_review_link, on=True), "The link is ready."),
    "unshare": _plain_button(partial(publishing.set_review_link, on=False), "The link no longer works."),
    "take_back": Button(_remove_addition, AdditionForm),
    "rename": Button(_rename, NameForm, context_key="name_form"),
    "add_owner": Button(_invite_owner, OwnerForm, context_key="owner_form"),
    "revoke": Button(_revoke_invitation, InvitationForm),
    "remove_owner": Button(_remove_owner, OwnerForm),
    "decide": Button(_decide, DecisionForm, context_key="decision_form"),
}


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
        "additions": cancelling.additions_to(submission),
        "matches": [(origin, overlaps.matching_cases(origin)) for origin in overlaps.origins(submission)],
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


class PerEditField(forms.CharField):
    """A time or a cost. It is a text box, since a browser's box for numbers drops a text such as "$0.04"."""

    def __init__(self, read: Callable[[str], float], **options: Any) -> None:
        super().__init__(required=False, max_length=40, widget=forms.TextInput({"inputmode": "decimal"}), **options)
        self._read = read

    def clean(self, value: Any) -> float | None:
        text = super().clean(value)
        try:
            return self._read(text) if text else None
        except RefusalError as error:
            raise forms.ValidationError(str(error)) from error


def _form_field(field: "Field[Any, Any]", **options: Any) -> forms.Field | None:
    """Make the form field for one of a submission's details."""
    # A checkbox that was overlooked would count as "No".
    if isinstance(field, BooleanField):
        return forms.TypedChoiceField(
            label=field.verbose_name,
            help_text=field.help_text,
            choices=[("False", ANSWERS[False]), ("True", ANSWERS[True]), ("", ANSWERS[None])],
            coerce=lambda choice: choice == "True",
            empty_value=None,
            required=False,
            widget=forms.RadioSelect,
        )

    if field.name in PER_EDIT_DETAILS:
        return PerEditField(PER_EDIT_DETAILS[field.name], label=field.verbose_name, help_text=field.help_text)

    if isinstance(field, URLField):
        options["assume_scheme"] = "https"
        options["help_text"] = "A web address, starting with https://"
    return field.formfield(**options)


class PublishForm(forms.ModelForm[Submission]):
    """A submission's details, and its owner's consent to publish it."""

    consent = forms.BooleanField(
        label="Anyone may see and download these outputs, with the model's name, its scores and these details.",
        help_text="Your consent is required to publish, because the outputs are the proof of the score.",
    )

    class Meta:
        model = Submission
        fields = DETAILS
        labels = {"paradigm": "Model type"}
        formfield_callback = _form_field
        widgets = {"settings": forms.Textarea(attrs={"rows": 3})}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # An organiser who ran a model need not know the answers, and must not be made to guess.
        for declaration in DECLARATIONS:
            if declaration.required and not self.instance.by_organiser:
                field: Any = self.fields[declaration.key]
                field.required = field.widget.is_required = True
                field.choices = [(value, words) for value, words in field.choices if value]

    @property
    def folded_fields(self) -> list[forms.BoundField]:
        """The fields for the time and the cost, which most owners leave empty."""
        return [self[key] for key in (*PER_EDIT_DETAILS, "hardware")]

    @property
    def is_unfolded(self) -> bool:
        """Whether any of those has a value. One that came from a run's record must be seen before it is public."""
        return any(field.value() not in (None, "") for field in self.folded_fields)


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
        with refusals_as_errors(form):
            confirmation = save(entry, signed_in_user(request), form.cleaned_data)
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
