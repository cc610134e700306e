"""The filters that a page reads from its address. A value that makes no sense counts as not given."""

from datetime import UTC, datetime, time
from typing import Any

from django import forms
from django.utils.dateparse import parse_date

from leaderboard.models import Submission
from leaderboard.models.submissions import Paradigm
from leaderboard.standings.gallery import ORDERS


class Filter(forms.Form):
    """A search box. Subclasses add further filters."""

    q = forms.CharField(required=False, max_length=200, widget=forms.SearchInput)

    def value(self, name: str) -> Any:
        """Return a field's cleaned value, or None if it is invalid."""
        # Validating fills `cleaned_data` with the valid fields, even if others are invalid.
        self.is_valid()
        return self.cleaned_data.get(name)

    def matches_search(self, name: str) -> bool:
        """Tell whether a name contains the search text, in any case."""
        search_text = self.value("q") or ""
        return search_text.casefold() in name.casefold()


class BoardFilter(Filter):
    """Narrows the rows of a board."""

    paradigm = forms.ChoiceField(
        required=False, label="Model type", choices=[("", "Any model type"), *Paradigm.choices]
    )
    open = forms.BooleanField(required=False, label="Open weights")
    verified = forms.BooleanField(required=False)

    def keeps(self, submission: Submission) -> bool:
        """Tell whether a submission passes every filter."""
        if self.value("paradigm") and submission.paradigm != self.value("paradigm"):
            return False
        if self.value("open") and not submission.weights_url:
            return False
        if self.value("verified") and not submission.verified:
            return False
        return self.matches_search(submission.name) or self.matches_search(submission.organisation)

    def keeps_name(self, name: str) -> bool:
        """Tell whether to keep a row of which only the name is known. Any filter but the search leaves it out."""
        if self.value("paradigm") or self.value("open") or self.value("verified"):
            return False
        return self.matches_search(name)


class CaseFilter(Filter):
    """Narrows and orders the gallery's cases. The bounds apply to the models' mean score on a case."""

    least = forms.FloatField(required=False, label="Score from")
    most = forms.FloatField(required=False, label="to")
    order = forms.ChoiceField(required=False, choices=ORDERS.items())


def parse_time(text: str) -> datetime:
    """Read an ISO date or time, or raise ValueError. A date means the end of that day, and the default zone is UTC."""
    if day := parse_date(text):
        return datetime.combine(day, time.max, UTC)

    moment = datetime.fromisoformat(text)
    if moment.tzinfo is None:
        return moment.replace(tzinfo=UTC)
    return moment.astimezone(UTC)
