"""Outputs that another model's entry has already."""

from dataclasses import replace

from django.db.models import Q, QuerySet

from benchmarks.models import Asset
from leaderboard.intake.report import Match, ModelReport
from leaderboard.models import Editor, Output, Submission


def flag_copies(model: ModelReport, ignoring: QuerySet[Editor]) -> None:
    """Only a published entry is named. Copies of a source are flagged as that already."""
    edits = [match for match in model.matched if not match.unchanged]
    same = Q(pk__in=[one.sha256 for one in edits]) | Q(pixels__in=[one.pixels for one in edits if one.pixels])
    others = Output.objects.filter(asset__in=Asset.objects.filter(same)).exclude(submission__editor__in=ignoring)
    found: dict[str | None, str] = {}
    for outputs, named in ((others, False), (others.filter(submission__in=Submission.objects.published()), True)):
        for *hashes, name in outputs.order_by("-pk").values_list("asset", "asset__pixels", "submission__editor__name"):
            found |= dict.fromkeys(filter(None, hashes), name if named else "another entry")

    def flagged(match: Match) -> Match:
        whose = not match.unchanged and (found.get(match.pixels) or found.get(match.sha256))
        return replace(match, copied=f"is the same as an earlier output of {whose}" if whose else "")

    model.matched = [flagged(match) for match in model.matched]
