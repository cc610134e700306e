"""Adds a challenge under an own rubric to the small site, with a claim, votes, a study and two run folders."""

import runpy
from contextlib import chdir
from datetime import timedelta

from django.utils import timezone

import editrank
from benchmarks.models import Membership
from leaderboard.challenges import final_results, teams
from leaderboard.entries import owners
from leaderboard.models import Board, Challenge, Claim, Editor, Submission, User
from leaderboard.votes.models import Study, Voter
from leaderboard.votes.services import counting, offering, studies, voters
from tests.support import flows
from tests.support.commands import run_command
from tests.support.files import outputs, picture, unpacked

RUBRIC = """\
name: Lamps
scale: {low: 1, high: 5}
following: done
dimensions:
  - {key: done, label: Done, asks: Was the edit made as asked?, weight: 2}
  - {key: light, label: Light, checklist: questions}
  - {key: kept, label: Rest unchanged, metric: ssim}
total: {over: categories}
"""
MODEL = """\
def edit(image, instruction):
    return image.rotate(180)
"""
CASES = [("add" if number < 7 else "remove", f"{number:04}") for number in range(1, 13)]
#: From the one that people like most.
MODELS = ("Ruby", "Base", "Azure")


def write_files(folder):
    """Twelve cases, of which every third is hidden, with a baseline's outputs and a model to run."""
    table = ["id,category,instruction,source,split,questions,note"]
    files = {"protocol.yaml": RUBRIC.encode(), "model.py": MODEL.encode()}
    for category, key in CASES:
        split = "public" if int(key) % 3 else "hidden"
        table.append(f"{key},{category},{category} lamp {key},source/{key}.png,{split},Is it lit?,taken indoors")
        files[f"source/{key}.png"] = picture(seed=key)
    files["cases.csv"] = "\n".join(table).encode()
    files["benchmark.json"] = b'{"name": "Lamps", "licence": "CC0", "download": "all"}'
    return unpacked(folder, files | outputs("Base", [3, 4, 2] * 4, CASES))


def fill(files, password):
    """Returns the visits."""
    run_command("import_benchmark", str(files), "--slug", "lamps")
    board = Board.objects.get(version__benchmark__slug="lamps")
    ada, bob = User.objects.get(username="ada"), User.objects.get(username="bob")
    olga = User.objects.create_user("olga", "olga@example.org", password)
    board.version.benchmark.memberships.create(user=olga, role=Membership.Role.ORGANISER)

    run_command("add_baselines", str(files / "outputs"), "--benchmark", "lamps")
    owners.claim(Editor.objects.get(name="Base"), bob, "It is the model of my paper.")
    owners.decide_claim(board.version.benchmark, Claim.objects.get().pk, olga, grant=True)

    final_board = _hold_challenge(board, ada, bob)
    _vote(board)
    study = _run_study(board, olga)
    _make_run_folders(files)
    return _visits(board, final_board, study, {"user": "olga", "password": password})


def _hold_challenge(board, ada, bob):
    challenge = Challenge.objects.create(benchmark=board.version.benchmark, daily_limit=3, rules="No tuning.")
    teams.create_team(challenge, ada, "Red")
    teams.create_team(challenge, bob, "Blue")
    flows.judged(ada, board, outputs("Ruby", [5, 4, 2] * 4, CASES))
    flows.judged(bob, board, outputs("Azure", [2, 3, 5] * 4, CASES))

    Challenge.objects.update(closes_at=timezone.now() - timedelta(minutes=1))
    final_results.start_final_scoring(challenge)
    flows.drain()
    final_results.reveal(challenge)
    return Board.objects.get(version__benchmark=challenge.final)


def _answer(vote, *, against_taste):
    first_is_better = MODELS.index(vote.first.name) <= MODELS.index(vote.second.name)
    picks_first = vote.is_check or first_is_better != against_taste
    voters.answer(vote, "left" if picks_first == vote.first_is_left else "right")


def _vote(board):
    for _ in range(5):
        voter = Voter.objects.create()
        for number in range(16):
            _answer(offering.open_votes(board, voter)[0], against_taste=number % 4 == 0)
    counting.count(board)


def _run_study(board, owner):
    study = Study(board=board, owner=owner, name="Which lamp?", kind=Study.Kind.COMPARE)
    compared = Submission.objects.filter(version=board.version, editor__name__in=("Ruby", "Azure"))
    studies.create_study(study, list(compared), case_count=4)
    for number in range(3):
        rater = studies.new_rater(study)
        while waiting := studies.open_items(rater)[0]:
            _answer(waiting[0], against_taste=number == 0)
    return study


def _make_run_folders(files):
    with chdir(files.parent):
        run_command("run", "lamps/model.py:edit", "--benchmark", "./lamps", "--out", "runs/command", "--limit", "4")
        edit = runpy.run_path("lamps/model.py")["edit"]
        editrank.evaluate(edit, "./lamps", judge="waiting", out="runs/library", progress=False)


def _visits(board, final_board, study, organiser):
    final = final_board.version.benchmark.slug
    visits = [
        {"address": "/api/v1/benchmarks/lamps/"},
        {"address": "/benchmarks/lamps/challenge/", "look for": ["No tuning."]},
        {"address": f"/benchmarks/{final}/leaderboard/", "look for": [*MODELS, "Red", "Blue"]},
        {"address": f"/boards/{board.pk}/votes/", "look for": MODELS},
        {"address": f"/studies/{study.pk}/", "look for": [study.name, "Ruby", "66.7"], **organiser},
        {"address": f"/studies/{study.pk}/answers.csv", **organiser},
        {"address": f"/studies/{study.pk}/"},
        {"address": f"/boards/{board.pk}/votes.zip", "tables": True, **organiser},
    ]
    for one in (board, final_board):
        visits.append({"address": f"/api/v1/boards/{one.pk}/standings/"})
        visits.append({"address": f"/api/v1/boards/{one.pk}/standings/?category=add&sort=strict"})
    for entry in final_board.entries.all():
        visits.append({"address": f"/api/v1/entries/{entry.pk}/cases/"})

    commands = [
        ["score", "lamps/outputs", "--benchmark", "lamps"],
        ["validate", "runs/library", "--benchmark", "lamps"],
        ["run", "lamps/model.py:edit", "--benchmark", "./lamps", "--out", "runs/command"],
    ]
    return visits + [{"command": [*command, "--json"]} for command in commands]
