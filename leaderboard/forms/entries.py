"""The forms with which an entry is published and managed."""

from typing import Any

from django import forms
from django.db.models import Field, URLField

from leaderboard.lifecycle import moderation
from leaderboard.models import Submission
from leaderboard.models.submissions import DETAILS
from leaderboard.submissions import model_names


def _form_field(field: "Field[Any, Any]", **options: Any) -> forms.Field | None:
    """Make the form field for one of a submission's details."""
    # These are declarations, so they must be answered. A checkbox that was overlooked would count as "No".
    if field.name in ("rewritten", "trained_on"):
        return forms.TypedChoiceField(
            label=field.verbose_name,
            choices=[("False", "No"), ("True", "Yes")],
            coerce=lambda choice: choice == "True",
            widget=forms.RadioSelect,
        )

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
