"""A challenge's times, limits and teams, and its final results."""

from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Benchmark
from editrank.errors import RefusalError
from leaderboard.challenges import final_results, teams
from leaderboard.entries import cancelling, deleting, model_names, publishing
from leaderboard.models import Attempt, Challenge, Entry, Team, User
from leaderboard.operations.benchmark_removal import remove_benchmark
from leaderboard.uploads import receiving
from leaderboard.uploads.local_baselines import add_baselines
from tests.leaderboard.challenges.conftest import close, signed_in
from tests.support.fake_judge import overall
from tests.support.files import outputs, unpacked
from tests.support.flows import as_file, checked, drain, fresh, judged, later, queued

PAGE = "/benchmarks/toy/challenge/"


def test_nothing_is_taken_before_the_opening_or_after_the_deadline(challenge, split_board, ada):
    Challenge.objects.update(opens_at=timezone.now() + timedelta(hours=1))
    with pytest.raises(RefusalError, match="opens on"):
        checked(ada, split_board, outputs())

    Challenge.objects.update(opens_at=None)
    with_gap = judged(ada, split_board, outputs("Gap", (3, None, 3, 3)), private=True)
    cancelled = queued(ada, split_board, outputs("Stopped"), private=True)
    cancelling.cancel(cancelled.submission)
    unconfirmed = checked(ada, split_board, outputs())

    close(challenge)
    for late_step in (
        lambda: checked(ada, split_board, outputs()),
        lambda: receiving.confirm(unconfirmed, {"Alpha": "Alpha"}),
        lambda: receiving.receive(ada, split_board, as_file(outputs("Gap")), with_gap.submission),
        lambda: cancelling.retry(cancelled, ada),
    ):
        with pytest.raises(RefusalError, match=r"closed on .* and takes no more entries"):
            late_step()


def test_a_teams_members_share_its_limits_and_deleting_gives_nothing_back(challenge, split_board, ada):
    Challenge.objects.update(daily_limit=1, total_limit=2)
    mate = User.objects.create_user("mate")
    with pytest.raises(RefusalError, match="takes entries from teams"):
        checked(mate, split_board, outputs())

    teams.join_team(Team.objects.get(name="Red"), mate)
    waiting = checked(mate, split_board, outputs("Second"))
    receiving.confirm(waiting, {"Second": "Second"})
    first = checked(ada, split_board, outputs())  # The worker accepts the waiting one in the meantime.
    with pytest.raises(RefusalError, match="Red has 0 of its 1 entries a day left"):
        receiving.confirm(first, {"Alpha": "Alpha"})

    drain()
    deleting.delete(Entry.objects.get().submission)
    Attempt.objects.update(created_at=timezone.now() - timedelta(hours=25))
    judged(ada, split_board, outputs(), private=True)
    Attempt.objects.update(created_at=timezone.now() - timedelta(hours=25))
    with pytest.raises(RefusalError, match="Red has 0 of its 2 entries left"):
        checked(mate, split_board, outputs("Third"))
    with pytest.raises(RefusalError, match="its members stay"):
        teams.leave_team(Team.objects.get(name="Red"), mate)


def test_people_join_by_link_and_see_their_teams_private_entries(challenge, split_board, ada, bob):
    Challenge.objects.update(team_size=2)
    entry = judged(ada, split_board, outputs(), private=True)
    link = reverse("join-team", args=[Team.objects.get(name="Red").invitation_key])
    mate, third = (signed_in(User.objects.create_user(name)) for name in ("mate", "third"))

    assert "a team called RED already" in third.post(PAGE, {"name": "RED", "consent": "on"}).text
    assert "in the team Blue already" in signed_in(bob).post(link, {"consent": "on"}, follow=True).text
    assert "Your team: Red" in mate.post(link, {"consent": "on"}, follow=True).text
    assert "Red is full" in third.post(link, {"consent": "on"}, follow=True).text

    statuses = [client.get(entry.get_absolute_url()).status_code for client in (mate, third, signed_in(bob))]
    assert statuses == [200, 404, 404]
    mate.post(PAGE, {"renew": ""})
    assert third.get(link).status_code == 404


def test_the_chosen_entries_and_the_baselines_are_ranked_on_the_hidden_cases(
    challenge, split_board, olga, ada, bob, api, tmp_path
):
    folder = unpacked(tmp_path / "base", outputs("Base", (3, 3, 3, 3)))
    add_baselines(folder, split_board.version, "en", {}, lambda *_: None)
    steady = judged(ada, split_board, outputs("Steady", (2, 5, 2, 5)), private=True)
    judged(ada, split_board, outputs("Tuned", (5, 1, 5, 1)), private=True)
    judged(bob, split_board, outputs("Best", (4, 2, 4, None)), private=True)
    judged(bob, split_board, outputs("Later", (1, 4, 1, 4)), private=True)
    assert steady.standing.overall == overall(2)

    organiser = signed_in(olga)
    address = reverse("admin:challenge", args=[challenge.benchmark_id])
    assert "once the challenge has closed" in organiser.post(address, {"action": "score"}, follow=True).text
    close(challenge)
    assert "no entry of Blue" in signed_in(bob).post(PAGE, {"choose": steady.submission_id}, follow=True).text
    assert "Steady now counts" in signed_in(ada).post(PAGE, {"choose": steady.submission_id}, follow=True).text

    organiser.post(address, {"action": "score"})
    assert "once every entry that counts" in organiser.post(address, {"action": "reveal"}, follow=True).text
    assert "cannot change" in signed_in(ada).post(PAGE, {"choose": steady.submission_id}, follow=True).text
    drain()
    organiser.post(address, {"action": "reveal"})

    slug = api().get("/api/v1/benchmarks/toy/").json()["challenge"]["final"]
    [board] = api().get(f"/api/v1/boards/?benchmark={slug}").json()["results"]
    rows = api().get(f"/api/v1/boards/{board['id']}/standings/").json()["results"]
    expected = [("Steady", overall(5)), ("Base", overall(3)), ("Best", overall(2) / 2)]
    assert [(row["model"], row["scores"]["overall"]) for row in rows] == expected

    final_entry = Entry.objects.get(pk=rows[0]["entry"])
    assert final_entry.submission.organisation == "Red"
    with pytest.raises(RefusalError, match="does not change"):
        publishing.withdraw(final_entry.submission, ada)
    with pytest.raises(RefusalError, match="final results"):
        deleting.delete_as(final_entry.submission, ada)
    with pytest.raises(RefusalError, match="does not change"):
        checked(ada, final_entry.board, outputs())

    remove_benchmark(challenge.benchmark)
    assert not Benchmark.objects.exists()


def test_the_final_results_of_a_private_challenge_reach_its_guests_only_once_revealed(challenge, split_board, ada, bob):
    judged(ada, split_board, outputs(), private=True)
    benchmark = challenge.benchmark
    benchmark.private = True
    benchmark.save()
    benchmark.memberships.create(user=ada, role="guest")
    close(challenge)
    final_results.start_final_scoring(challenge)
    drain()

    def sees(user):
        return fresh(challenge.final).is_visible_to(user)

    assert not sees(ada)
    final_results.reveal(challenge)
    assert sees(ada) is True
    assert sees(bob) is False

    benchmark.memberships.get(user=ada).delete()
    assert not sees(ada)
    benchmark.private = False
    benchmark.save()
    assert sees(bob)


def test_a_team_is_told_of_the_hidden_cases_that_it_lacks_and_can_add_them(
    challenge, split_board, ada, api, mailoutbox
):
    mate = User.objects.create_user("mate")
    team = Team.objects.get(name="Red")
    teams.join_team(team, mate)
    complete = judged(ada, split_board, outputs("Weak", (1, 1, 1, 1)), private=True)
    entry = judged(ada, split_board, outputs("Strong", (5, None, 5, None)), private=True)
    later()
    drain()

    assert "no usable output for 2 hidden cases" in mailoutbox[-1].body
    assert api(ada).get(f"/api/v1/entries/{entry.pk}/").json()["hidden_missing"] == 2
    for address in (PAGE, entry.get_absolute_url(), reverse("entry-manage", args=[entry.pk])):
        assert reverse("entry-add", args=[entry.pk]) in signed_in(mate).get(address).text
    assert final_results.counting_submissions(team) == [complete.submission]

    archive = as_file(outputs("Strong", (None, 5, None, 5)))
    signed_in(mate).post(reverse("entry-add", args=[entry.pk]), {"board": split_board.pk, "file": archive})
    drain()
    receiving.confirm(mate.uploads.get(), {})
    drain()
    assert fresh(entry).hidden_missing == 0
    assert final_results.counting_submissions(team) == [entry.submission]


def test_a_team_mate_enters_the_teams_model_and_gains_nothing_else(challenge, split_board, ada, bob):
    mate = User.objects.create_user("mate")
    teams.join_team(Team.objects.get(name="Red"), mate)
    first = judged(ada, split_board, outputs("Ruby"), private=True)
    upload = checked(mate, split_board, outputs("Ruby", (4, 4, 4, 4)))
    assert receiving.suggest_name(upload, "Ruby") == "Ruby"

    receiving.confirm(upload, {"Ruby": "Ruby"})
    drain()
    [second] = receiving.entries_of(fresh(upload))
    assert second.submission.editor == first.submission.editor
    assert not mate.editors.exists()
    assert second.get_absolute_url() in signed_in(mate).get(reverse("my-uploads")).text
    with pytest.raises(RefusalError, match="belongs to someone else"):
        model_names.check_name("Ruby", bob, challenge.benchmark)
    with pytest.raises(RefusalError, match="belongs to someone else"):
        model_names.check_name("Ruby", mate, Benchmark.objects.create(slug="other", name="Other"))

    deleting.delete_account(ada)
    assert list(Entry.objects.all()) == [second]
