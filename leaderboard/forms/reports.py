"""The form that reports a faulty case."""

from django import forms

from editrank.text import format_score
from leaderboard.models import CaseReport, Entry
from leaderboard.standings.results import CaseResult, Status


class ReportForm(forms.ModelForm[CaseReport]):
    class Meta:
        model = CaseReport
        fields = ["text"]
        help_texts = {
            "text": "Such as an unclear instruction, a wrong original or an unfair score. Only the curators read this."
        }
        widgets = {"text": forms.Textarea(attrs={"rows": 5})}

    def text_about(self, entry: Entry, result: CaseResult) -> str:
        """The visitor's text, followed by a line that says which output they saw, and with which scores.

        The line stays true if the entry gets another output later. It does not name a model that is not public.
        """
        subject = f"entry {entry.pk}"
        if entry.submission.visibility == "published":
            subject = f"{entry.submission.name} ({subject})"

        if result.status == Status.OK:
            dimensions = [item for item in entry.board.version.protocol.dimensions if item.key in result.scores]
            scores = [f"{dimension.label} {format_score(result.scores[dimension.key])}" for dimension in dimensions]
            outcome = f"It was scored: {', '.join(scores)}."
        elif result.scores:
            outcome = "It was missing or could not be used."
        else:
            outcome = "It had no score yet."

        return f"{self.cleaned_data['text']}\n\nAbout the output of {subject}. {outcome}"
