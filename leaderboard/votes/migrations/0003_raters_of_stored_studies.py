"""Make a rater of everyone who has started a study, so that its results stay as they were."""

from math import comb
from typing import Any

from django.db import migrations
from django.db.models import Count, Min, Q


def add_raters(apps: Any, schema_editor: Any) -> None:
    for study in apps.get_model("votes", "Study").objects.all():
        entries = study.submissions.count()
        items = study.cases.count() * (entries if study.kind == "rate" else comb(entries, 2))

        voters = study.votes.values("voter", "voter__user", "voter__voided")
        voters = voters.annotate(answered=Count("pk", filter=~Q(answer="")), first_vote=Min("pk"))
        for voter in voters.order_by("first_vote"):
            voided = apps.get_model("votes", "Voter").objects.filter(voided=True).exclude(user=None)
            is_voided = voter["voter__voided"] or voided.filter(user=voter["voter__user"]).exists()
            study.raters.create(
                voter_id=voter["voter"],
                user_id=voter["voter__user"],
                seed=f"{study.key} {voter['voter']}",
                has_finished=voter["answered"] >= items,
                is_counted=not is_voided,
            )


class Migration(migrations.Migration):
    dependencies = [("votes", "0002_raters_undo_and_expiring_links")]

    operations = [migrations.RunPython(add_raters, migrations.RunPython.noop)]
