"""What an address can narrow a page to. A value that makes no sense counts as not given."""

from datetime import UTC, datetime, time
from typing import Any

from django import forms
from django.utils.dateparse import parse_date

from leaderboard.models import Submission
from leaderboard.models.submissions import Paradigm
from leaderboard.standings.gallery import ORDERS


class Filter(forms.Form):
    q = forms.CharField(required=False, max_length=200, widget=forms.SearchInput)

    def given(self, name: str) -> Any:
        self.is_valid()
        return self.cleaned_data.get(name)

    def holds(self, name: str) -> bool:
        return (self.given("q") or "").casefold() in name.casefold()


class BoardFilter(Filter):
    paradigm = forms.ChoiceField(required=False, choices=[("", "Any paradigm"), *Paradigm.choices])
    open = forms.BooleanField(required=False, label="Open weights")
    verified = forms.BooleanField(required=False)

    def keeps(self, submission: Submission) -> bool:
        return (
            self.holds(submission.editor.name)
            and self.given("paradigm") in (None, "", submission.paradigm)
            and (bool(submission.weights_url) or not self.given("open"))
            and (submission.verified or not self.given("verified"))
        )

    def keeps_name(self, name: str) -> bool:
        """For a row of which only the name is known, so that any other filter leaves it out."""
        return self.holds(name) and not any(map(self.given, ("paradigm", "open", "verified")))


class CaseFilter(Filter):
    least = forms.FloatField(required=False, label="Score from")
    most = forms.FloatField(required=False, label="to")
    order = forms.ChoiceField(required=False, choices=ORDERS.items())


def moment(text: str) -> datetime:
    """A date means its end. Raises ValueError."""
    if day := parse_date(text):
        return datetime.combine(day, time.max, UTC)
    found = datetime.fromisoformat(text)
    return found.astimezone(UTC) if found.tzinfo else found.replace(tzinfo=UTC)
