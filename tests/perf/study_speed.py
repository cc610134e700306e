"""What a study's raters can tell from the files that they get, and the CPU time of its pictures and of its results.

python -m tests.perf.study_speed FOLDER MODEL RIVAL

The folder is a benchmark's, with each model's pictures under `outputs/`.
"""

import io
import math
import os
import random
import statistics
import sys
import time
from pathlib import Path

import django
from PIL import Image

from tests.perf.scratch import enter_scratch_site

enter_scratch_site()
os.environ |= {
    "EDITRANK_JUDGE": "lite",
    "EDITRANK_UNCHANGED_ROW": "false",
    "DJANGO_SETTINGS_MODULE": "leaderboard.project.settings",
}
django.setup()

from django.core.management import call_command  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import reverse  # noqa: E402

from benchmarks.services.assets import store_asset  # noqa: E402
from editrank.media.facts import Kind  # noqa: E402
from leaderboard.models import User  # noqa: E402
from leaderboard.operations.installation import migrate  # noqa: E402
from leaderboard.votes.models import Study, Vote, Voter  # noqa: E402
from leaderboard.votes.services import studies  # noqa: E402
from tests.support.crowd import add_entry  # noqa: E402
from tests.support.flows import imported  # noqa: E402

RATERS = 200
HOST = {"Host": "localhost"}


def add_model(board, folder):
    """Its scores are made up, since a study needs none."""
    submission = add_entry(board, folder.name, 0.5).submission
    for output in submission.outputs.all():
        with next(folder.rglob(f"{output.case.key}.*")).open("rb") as file:
            output.asset = store_asset(Kind.IMAGE, file, file.name)
        output.save()
    return submission


def timed(client, address):
    started = time.process_time()
    response = client.get(address)
    assert response.status_code == 200
    return response.getvalue(), 1000 * (time.process_time() - started)


def rate_all(study):
    client = Client(headers=HOST)
    link = reverse("study-link", args=[study.key])
    client.post(link, {"start": ""}, follow=True)

    stretches, first_times, later_times = [], [], []
    unequal_lengths = 0
    while vote := study.votes.filter(answer="").order_by("pk").first():
        shapes, sizes = [], []
        for side in ("left", "right"):
            address = reverse("vote-media", args=[vote.key, side])
            content, milliseconds = timed(client, address)
            first_times.append(milliseconds)
            later_times.append(timed(client, address)[1])
            width, height = Image.open(io.BytesIO(content)).size
            shapes.append(width / height)
            sizes.append(len(content))
        stretches.append(abs(math.log(shapes[0] / shapes[1])))
        unequal_lengths += sizes[0] != sizes[1]
        client.post(link, {"vote": vote.key, "answer": "good"}, follow=True)

    print(f"Of {len(stretches)} pairs, {sum(one > 0 for one in stretches)} differ in shape, ", end="")
    print(f"and {sum(one > math.log(1.05) for one in stretches)} by over 5%.")
    print(f"The files of {unequal_lengths} differ in length.")
    print(f"A picture takes {statistics.mean(first_times):.0f} ms, then {statistics.mean(later_times):.0f} ms.")


def add_raters(study):
    items = studies.items_of(study)
    chance = random.Random(0)
    for _ in range(RATERS - 1):
        voter = Voter.objects.create()
        study.raters.create(voter=voter, has_finished=True)
        votes = [Vote(case_id=case, first_id=first, second_id=second) for case, first, second in items]
        for vote in votes:
            vote.voter, vote.study, vote.answer = voter, study, chance.choice(["first", "second", "good"])
        Vote.objects.bulk_create(votes)


def main(folder, *models):
    migrate()
    call_command("collectstatic", interactive=False, verbosity=0)
    board = imported(folder)
    owner = User.objects.create_superuser("owner", "owner@example.org")
    study = Study.objects.create(board=board, owner=owner, name="Timed")
    study.submissions.set([add_model(board, Path(folder, "outputs", name)) for name in models])
    study.cases.set(board.version.cases.all())

    rate_all(study)
    add_raters(study)

    client = Client(headers=HOST)
    client.force_login(owner)
    first, *later = [timed(client, study.get_absolute_url())[1] for _ in range(6)]
    print(f"The results of {study.votes.count():,} answers take {first:.0f} ms, ", end="")
    print(f"then {statistics.median(later):.0f} ms.")


if __name__ == "__main__":
    main(*sys.argv[1:])
