"""The time of a vote, and of counting, on a board of 100 models with 1,000 and with 1,000,000 votes.

python -m tests.perf.vote_speed
"""

import os
import statistics
import time

import django
import numpy as np

from tests.perf.scratch import enter_scratch_site

SCRATCH = enter_scratch_site()
os.environ |= {
    "EDITRANK_JUDGE": "lite",
    "EDITRANK_UNCHANGED_ROW": "false",
    "DJANGO_SETTINGS_MODULE": "leaderboard.project.settings",
}
django.setup()

from django.core.cache import cache  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import connection, transaction  # noqa: E402
from django.test import Client  # noqa: E402
from django.urls import reverse  # noqa: E402

from leaderboard.operations.installation import migrate  # noqa: E402
from leaderboard.votes.models import Poll, Vote, Voter  # noqa: E402
from leaderboard.votes.services import counting  # noqa: E402
from leaderboard.votes.services.offering import votable_outputs  # noqa: E402
from tests.support.crowd import add_entry  # noqa: E402
from tests.support.files import write_benchmark  # noqa: E402
from tests.support.flows import imported  # noqa: E402
from tests.support.voting import poll  # noqa: E402

MODELS = 100
CASES = 110
INSERT = """
insert into votes_vote (key, voter_id, case_id, first_id, second_id, answer, poll_id, first_is_left, is_check, is_own,
                        case_weight, pair_weight, created_at)
values (%s, %s, %s, %s, %s, %s, %s, true, false, false, 1, 1, current_timestamp) on conflict do nothing
"""


@transaction.atomic
def add_votes(board, count):
    field = votable_outputs(board)
    poll_id = Poll.objects.get_or_create(version=board.version, language="en")[0].pk
    voter_ids = [voter.pk for voter in Voter.objects.bulk_create(Voter() for _ in range(count // 50))]
    votes = poll(np.random.default_rng(count), np.linspace(-200, 200, MODELS), len(voter_ids), 50, CASES)

    columns = zip(votes.voter, votes.case, votes.first, votes.second, votes.result, strict=True)
    ids = field.submission_ids
    rows = (
        (
            f"{count}-{number}",
            voter_ids[voter],
            field.case_ids[case],
            ids[first],
            ids[second],
            "first" if result else "second",
            poll_id,
        )
        for number, (voter, case, first, second, result) in enumerate(columns)
    )
    with connection.cursor() as cursor:
        cursor.executemany(INSERT, rows)


def vote_milliseconds(board):
    """A vote is its POST and the page with the next pair."""
    client = Client(headers={"Host": "localhost"})
    address = reverse("vote", args=[board.pk])
    client.post(address, {"start": ""}, follow=True)

    times = []
    for _ in range(60):
        cache.clear()
        key = Voter.objects.latest("pk").votes.filter(answer="").earliest("pk").key
        started = time.perf_counter()
        assert client.post(address, {"vote": key, "answer": "bad"}, follow=True).status_code == 200
        times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


def main():
    migrate()
    call_command("collectstatic", interactive=False, verbosity=0)
    board = imported(write_benchmark(SCRATCH / "big", [(f"kind{n % 22}", str(n)) for n in range(CASES)]))
    with transaction.atomic():
        for number in range(MODELS):
            add_entry(board, f"Model {number}", number / MODELS)
    board.refresh_from_db()

    for count in (1000, 999_000):
        add_votes(board, count)
        started = time.perf_counter()
        counting.count(board)
        seconds = time.perf_counter() - started
        print(f"{Vote.objects.count():,} votes: a vote takes {vote_milliseconds(board):.1f} ms, ", end="")
        print(f"and a count {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
