"""The form that reports a faulty case."""

from django import forms

from leaderboard.models import CaseReport


class ReportForm(forms.ModelForm[CaseReport]):
    class Meta:
        model = CaseReport
        fields = ["text"]
        help_texts = {
            "text": "Such as an unclear instruction, a wrong source or an unfair score. Only the curators read this."
        }
        widgets = {"text": forms.Textarea(attrs={"rows": 5})}
