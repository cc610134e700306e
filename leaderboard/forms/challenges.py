"""The forms with which people host a benchmark, take part in a challenge, and claim a model."""

from django import forms

from benchmarks.models import Benchmark


class HostForm(forms.ModelForm[Benchmark]):
    class Meta:
        model = Benchmark
        fields = ["name", "slug", "private"]
        labels = {"slug": "Short name", "private": "Keep it private"}
        help_texts = {
            "slug": "For addresses and commands, such as product-photos.",
            "private": "Only you, the people you invite and the site's curators see it. You can change that later.",
        }


class JoinForm(forms.Form):
    consent = forms.BooleanField(
        label="The final results may show the team's name, and the name, scores and outputs of the entry that counts."
    )


class TeamForm(JoinForm):
    name = forms.CharField(label="Team's name", max_length=60, help_text="A team can be one person.")
    field_order = ["name", "consent"]


class ClaimForm(forms.Form):
    evidence = forms.CharField(
        label="How can the organiser tell that it is yours?",
        max_length=1000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Such as a page of your project that names your username here. They also see your email address.",
    )
