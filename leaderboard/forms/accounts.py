"""The form on the account page that makes an API token."""

from django import forms

from leaderboard.models import ApiToken


class TokenForm(forms.ModelForm[ApiToken]):
    class Meta:
        model = ApiToken
        fields = ["name"]
        labels = {"name": "Name of a new token"}
