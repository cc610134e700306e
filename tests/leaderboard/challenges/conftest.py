import json
from datetime import timedelta
from typing import NamedTuple

import pytest
from django.test import Client
from django.utils import timezone

from benchmarks.models import Membership
from leaderboard.challenges import teams
from leaderboard.models import Challenge, User
from tests.support.curator import Curator
from tests.support.files import CASES, picture, write_benchmark
from tests.support.flows import imported


def signed_in(user):
    client = Curator()
    client.force_login(user)
    return client


def close(challenge):
    Challenge.objects.update(closes_at=timezone.now() - timedelta(minutes=1))
    challenge.refresh_from_db()


class Line(NamedTuple):
    """A line of a board's table. A gap has only its rank."""

    rank: int | None
    model: str | None = None
    organisation: str | None = None
    overall: float | None = None
    rank_best: int | None = None
    rank_worst: int | None = None
    entry: int | None = None


def table_lines(board_id, client, **query):
    export = json.loads(client.get(f"/boards/{board_id}/export/standings.json", query).getvalue())
    return [Line(*(row[field] for field in Line._fields)) for row in export["rows"]]


def ranks(board):
    """The rank, model, team and score on each line that a visitor sees."""
    return [line[:4] if line.entry else (line.rank,) for line in table_lines(board.pk, Client())]


@pytest.fixture
def split_board(fake, tmp_path):
    """The second case of each category is hidden, and has a target."""
    folder = write_benchmark(tmp_path / "toy")
    (folder / "target.png").write_bytes(picture(seed="target"))
    lines = (folder / "cases.jsonl").read_text().splitlines()
    for index in range(1, len(CASES), 2):
        lines[index] = lines[index].replace("}", ', "split": "hidden", "target": "target.png"}')
    (folder / "cases.jsonl").write_text("\n".join(lines))
    return imported(folder)


@pytest.fixture
def olga(split_board):
    """The organiser, who is not staff."""
    user = User.objects.create_user("olga")
    split_board.version.benchmark.memberships.create(user=user, role=Membership.Role.ORGANISER)
    return user


@pytest.fixture
def challenge(split_board, olga, ada, bob):
    """Ada is in the team Red, and Bob in Blue."""
    challenge = Challenge.objects.create(benchmark=split_board.version.benchmark)
    teams.create_team(challenge, ada, "Red")
    teams.create_team(challenge, bob, "Blue")
    return challenge
