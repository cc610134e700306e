"""Seal the final results that a site has, and take back the changes that were possible while they were not."""

from datetime import datetime
from typing import Any

from django.db import migrations
from django.utils import timezone


def seal_final_results(apps: Any, schema_editor: Any) -> None:
    for challenge in apps.get_model("leaderboard.Challenge").objects.exclude(final=None):
        final = challenge.final
        is_private = challenge.benchmark.private or challenge.revealed_at is None
        type(final).objects.filter(pk=final.pk).update(sealed=True, private=is_private)
        final.versions.filter(frozen_at=None).delete()

        challenge.scoring_began_at = final.created_at
        challenge.save()

        _restore_team_names(apps, final)
        _restore_boards(apps, final, challenge.revealed_at or timezone.now())


def _restore_team_names(apps: Any, final: Any) -> None:
    copies = apps.get_model("leaderboard.Submission").objects.filter(version__benchmark=final)
    for submission in copies.filter(copy_of__team__isnull=False):
        copies.filter(pk=submission.pk).update(organisation=submission.copy_of.team.name)


def _restore_boards(apps: Any, final: Any, revealed_at: datetime) -> None:
    """Keep the board that was revealed in each language, and retire any that a new judge or version has opened."""
    boards = apps.get_model("leaderboard.Board").objects.filter(version__benchmark=final)
    revealed = boards.filter(created_at__lte=revealed_at).exclude(state="filling")

    # A later board replaces an earlier one in the dict, and a live one replaces a retired one.
    kept_by_language = dict(revealed.order_by("-state", "pk").values_list("language", "pk"))
    others = boards.exclude(pk__in=kept_by_language.values())
    others.update(state="retired")
    boards.filter(pk__in=kept_by_language.values()).update(state="live")

    unfinished = apps.get_model("judging.Run").objects.filter(entry__board__in=others, state="open")
    unfinished.update(state="cancelled", finished_at=timezone.now())


class Migration(migrations.Migration):
    dependencies = [
        ("benchmarks", "0010_sealed_benchmarks"),
        ("leaderboard", "0021_start_of_final_scoring"),
    ]

    operations = [migrations.RunPython(seal_final_results, migrations.RunPython.noop)]
