"""Final results are secret until they are revealed, and do not change afterwards."""

from importlib import import_module

import pytest
from django.apps import apps
from django.test import Client
from django.urls import reverse

from benchmarks.models import Benchmark, Case, Version
from benchmarks.services import drafts, versions
from editrank.errors import RefusalError
from leaderboard.boards import opening
from leaderboard.boards.opening import choose_headline
from leaderboard.challenges import final_results
from leaderboard.entries import deleting, model_names, moderation, publishing
from leaderboard.models import Board, Challenge, Entry, Output, Overlap, Submission, Upload, User
from leaderboard.operations.upkeep import delete_unused_files
from leaderboard.standings import tables
from leaderboard.uploads.local_baselines import add_baselines
from tests.leaderboard.challenges.conftest import close, ranks, signed_in, table_lines
from tests.support.fake_judge import overall
from tests.support.files import outputs, unpacked, write_benchmark
from tests.support.flows import drain, fresh, imported, judged
from tests.support.second_judges import add_fake_judge, catch_up, give_second_judge_now

RED = (1, "Ruby", "Red", overall(5))
BLUE = (2, "Azure", "Blue", overall(2))


@pytest.fixture
def scoring(challenge, split_board, ada, bob):
    """The final board, scored and not yet revealed."""
    judged(ada, split_board, outputs("Ruby", (3, 5, 3, 5)), private=True)
    judged(bob, split_board, outputs("Azure", (4, 2, 4, 2)), private=True)
    close(challenge)
    final_results.start_final_scoring(challenge)
    drain()
    return Board.objects.get(version__benchmark=challenge.final)


@pytest.fixture
def revealed(scoring, challenge):
    final_results.reveal(challenge)
    assert ranks(scoring) == [RED, BLUE]
    return fresh(scoring)


@pytest.fixture
def admin(site):
    return User.objects.create_superuser("root")


@pytest.mark.parametrize("cleared_in_time", [False, True])
def test_a_mark_follows_its_entry_until_the_reveal(challenge, split_board, ada, olga, cleared_in_time):
    sent = judged(ada, split_board, outputs("Ruby", (3, 5, 3, 5)))
    close(challenge)
    Overlap.objects.update_or_create(submission=sent.submission, defaults={"edited": 2})
    Submission.objects.filter(pk=sent.submission_id).update(overlap_mark="mixed")
    final_results.start_final_scoring(challenge)
    final_results.queue_finalists()
    final = Entry.objects.get(submission__copy_of=sent.submission)
    with pytest.raises(RefusalError, match="in the challenge itself"):
        moderation.decide(final, olga, "clear", "It is a router.")

    if cleared_in_time:
        moderation.decide(sent, olga, "clear", "It is a router.")
    drain()
    final_results.reveal(challenge)
    if not cleared_in_time:
        moderation.decide(sent, olga, "clear", "It is a router.")

    assert ("outputs match earlier entries" in Client().get(final.board.get_absolute_url()).text) != cleared_in_time
    assert ("on the challenge's public cases" in Client().get(final.get_absolute_url()).text) != cleared_in_time
    assert signed_in(olga).get(reverse("entry-manage", args=[final.pk])).status_code == 200


def test_no_setting_shows_the_ranks_before_the_reveal(scoring, challenge, olga, curator):
    final = challenge.final
    for client in (signed_in(olga), curator):
        address = reverse("admin:benchmarks_benchmark_change", args=[final.pk])
        client.post(address, {"name": final.name, "download": "all"})
    final.private = False
    with pytest.raises(RefusalError, match="does not change"):
        final.save()
    challenge.benchmark.save()

    assert Client().get(scoring.get_absolute_url()).status_code == 404
    assert "not revealed yet" in signed_in(olga).get(scoring.get_absolute_url()).text


def test_the_hidden_cases_stay_hidden_while_they_are_scored(scoring, challenge):
    draft = drafts.open_draft(challenge.benchmark)
    drafts.set_hidden(draft, ())
    with pytest.raises(RefusalError, match="add/0002 must stay hidden"):
        versions.freeze(draft)

    final_results.reveal(challenge)
    versions.freeze(draft)
    drain()
    assert ranks(scoring) == [RED, BLUE]


def test_no_curator_judge_or_command_changes_revealed_results(revealed, curator, admin, fake, command, tmp_path):
    final = revealed.version.benchmark
    category = revealed.version.categories.first()
    assert "has nothing to change" in curator.curate(final, start="").text
    curator.act("retire", revealed.version.cases.all()[:1], confirm="yes")
    assert curator.post(reverse("admin:benchmarks_category_change", args=[category.pk])).status_code == 403

    fake.revision = 2
    answer = signed_in(admin).post(reverse("admin:board-judge", args=[revealed.pk]), {"judge": "fake"})
    assert "does not change" in answer.text
    opening.refresh_boards()

    for change in (
        lambda: drafts.open_draft(final),
        lambda: versions.rename_category(category, "Other"),
        lambda: choose_headline(revealed, Board.Headline.STRICT),
        lambda: opening.open_board(revealed.version, "en", Board.objects.latest("pk").judge),
        lambda: imported(write_benchmark(tmp_path / "other"), slug=final.slug),
    ):
        with pytest.raises(RefusalError, match="does not change"):
            change()
    assert command("remove_benchmark", final.slug, "--yes")[0] == 1
    assert command("add_user", "eve", "--organises", final.slug)[0] == 1
    drain()

    assert Board.objects.get(version__benchmark=final) == revealed
    assert final.draft() is None
    assert ranks(revealed) == [RED, BLUE]


def test_no_owner_or_organiser_changes_revealed_results(revealed, ada, bob, olga, admin, api, site):
    winner = revealed.entries.get(submission__organisation="Red")
    assert "does not change" in api(ada).patch(f"/api/v1/entries/{winner.pk}/", {"organisation": "Mine"}).text
    for change in (
        lambda: publishing.update_details(winner.submission, ada, {"organisation": "Mine"}),
        lambda: moderation.decide(winner, olga, "hide", "I prefer Blue."),
        lambda: moderation.decide(winner, admin, "unreadable", "Broken.", case="0002"),
    ):
        with pytest.raises(RefusalError):
            change()

    winner.submission.editor.owners.add(bob)
    model_names.rename(winner.submission.editor, "Azure", bob)
    deleting.delete_as(fresh(winner.submission.copy_of), bob)
    site.EDITRANK_RETENTION_DAYS = 1
    Submission.objects.update(created_at="2000-01-01T00:00Z", pictures_expire_at="2000-02-01T00:00Z")
    delete_unused_files()

    assert ranks(revealed) == [RED, BLUE]
    assert not fresh(winner.submission).pictures_deleted


def test_a_winner_who_is_hidden_or_deleted_leaves_a_gap(revealed, ada, admin):
    winner = revealed.entries.get(submission__organisation="Red")
    moderation.decide(winner, admin, "hide", "Not for this site.")
    assert ranks(revealed) == [(1,), BLUE]
    moderation.decide(winner, admin, "show", "A mistake.")
    assert ranks(revealed) == [RED, BLUE]

    deleting.delete_account(ada)
    page = Client().get("/benchmarks/toy-final/leaderboard/").text
    assert ranks(revealed) == [(1,), BLUE]
    assert "Entry removed" in page
    assert "Ruby" not in page


@pytest.mark.parametrize("way", ["entry", "account", "hidden", "by an earlier release"])
def test_an_entry_that_goes_during_the_scoring_is_not_published(scoring, challenge, ada, admin, way):
    original = Submission.objects.get(team__name="Red")
    pictures = list(original.outputs.values_list("asset", flat=True))
    if way == "entry":
        deleting.delete_as(original, ada)
    elif way == "account":
        deleting.delete_account(ada)
    elif way == "hidden":
        moderation.decide(original.entries.get(), admin, "hide", "Not for this site.")
    else:
        original.delete()

    final_results.reveal(challenge)
    assert ranks(scoring) == [(1, *BLUE[1:])]
    assert not Output.objects.filter(asset__in=pictures, case__version=scoring.version).exists()


def test_the_organiser_sees_the_ranks_that_the_reveal_will_give(scoring, olga):
    def models():
        return [line.model for line in table_lines(scoring.pk, signed_in(olga))]

    sent = Entry.objects.get(submission__team__name="Red")
    assert models() == ["Ruby", "Azure"]
    moderation.decide(sent, olga, "hide", "Against the rules.")
    assert models() == ["Azure"]
    moderation.decide(sent, olga, "show", "A mistake.")
    assert models() == ["Ruby", "Azure"]


def test_no_other_entry_seems_to_count_in_place_of_a_deleted_finalist(challenge, split_board, ada):
    judged(ada, split_board, outputs("Weak", (1, 1, 1, 1)), private=True)
    best = judged(ada, split_board, outputs("Strong"), private=True).submission
    close(challenge)
    final_results.start_final_scoring(challenge)
    assert final_results.counting_submissions(challenge.teams.get(name="Red")) == [best]

    deleting.delete(best)
    assert final_results.counting_submissions(challenge.teams.get(name="Red")) == []


@pytest.mark.parametrize("which", [{"submission__team__name": "Red"}, {"submission__organisation": "Red"}])
def test_a_team_is_told_that_its_hidden_entry_does_not_count(scoring, challenge, olga, ada, bob, which):
    moderation.decide(Entry.objects.get(**which), olga, "hide", "Against the rules.")

    assert final_results.counting_submissions(challenge.teams.get(name="Red")) == []
    assert "no entry in the final results" in signed_in(ada).get(challenge.get_absolute_url()).text
    assert "no entry in the final results" not in signed_in(bob).get(challenge.get_absolute_url()).text


def test_the_challenges_pages_go_on_describing_what_was_revealed(revealed, challenge, olga, ada):
    deleting.delete_as(Submission.objects.get(team__name="Red"), ada)
    draft = drafts.open_draft(challenge.benchmark)
    drafts.retire_cases(draft.cases.filter(key="0002"))
    versions.freeze(draft)
    drain()

    teams_page = signed_in(ada).get(challenge.get_absolute_url()).text
    assert "2 hidden cases" in teams_page
    assert "no entry in the final results" not in teams_page

    organisers_page = signed_in(olga).get(reverse("admin:challenge", args=[challenge.benchmark_id])).text
    assert "2 hidden cases" in organisers_page
    assert "Ruby" in organisers_page


def test_final_results_invite_no_upload(revealed, client):
    assert "What to upload" not in client.get("/benchmarks/toy-final/").text
    assert "benchmark=toy-final" not in client.get("/").text


def test_a_finalist_that_was_left_out_is_not_published_later(scoring, challenge, olga, admin):
    left_out = scoring.entries.get(submission__organisation="Red")
    moderation.decide(left_out, olga, "hide", "Against the rules.")
    final_results.reveal(challenge)

    with pytest.raises(RefusalError, match="revealed without this entry"):
        moderation.decide(left_out, admin, "show", "A mistake.")


def test_the_reveal_waits_for_an_entry_that_is_scored_again(scoring, challenge):
    entry = scoring.entries.get(submission__organisation="Red")
    entry.run.state = "open"
    entry.run.save()
    with pytest.raises(RefusalError, match="once every entry that counts"):
        final_results.reveal(challenge)


def test_the_deadline_and_the_choices_stay_fixed_even_after_a_discard(scoring, challenge, olga, ada):
    organiser = signed_in(olga)
    address = reverse("admin:challenge", args=[challenge.benchmark_id])
    later_deadline = {"save": "", "closes_at": "2999-01-01T00:00"}
    original = Submission.objects.get(team__name="Red")

    assert "cannot change" in organiser.post(address, later_deadline, follow=True).text
    organiser.post(address, {"action": "discard"})
    assert not Benchmark.objects.filter(sealed=True).exists()
    assert "cannot change" in organiser.post(address, later_deadline, follow=True).text
    assert (
        "cannot change" in signed_in(ada).post(challenge.get_absolute_url(), {"choose": original.pk}, follow=True).text
    )
    assert fresh(challenge).closes_at == challenge.closes_at

    organiser.post(address, {"action": "score"})
    drain()
    organiser.post(address, {"action": "reveal"})
    assert ranks(Board.objects.latest("pk")) == [RED, BLUE]


def test_a_discard_does_not_undo_an_admins_decision(scoring, challenge, olga, admin):
    moderation.decide(scoring.entries.get(submission__organisation="Red"), admin, "hide", "Not for this site.")
    address = reverse("admin:challenge", args=[challenge.benchmark_id])

    assert "only an admin can discard" in signed_in(olga).post(address, {"action": "discard"}, follow=True).text
    assert "Discarded" in signed_in(admin).post(address, {"action": "discard"}, follow=True).text


def test_only_new_cases_can_be_hidden_once_scores_were_shown(board, ada, curator):
    benchmark = board.version.benchmark
    deleting.delete(judged(ada, board, outputs()).submission)
    draft = curator.start(benchmark)
    assert "its scores have been shown" in curator.curate(benchmark, hide="", percent="50").text
    assert not draft.cases.filter(hidden=True).exists()

    case = draft.cases.get(key="0001")
    Case.objects.filter(pk=case.pk).update(hidden=True, key="renamed")
    with pytest.raises(RefusalError, match="add/renamed cannot be hidden"):
        versions.freeze(draft)

    Case.objects.filter(pk=case.pk).update(instruction="Add another thing.")
    versions.freeze(draft)
    assert benchmark.latest_version() == draft


def test_a_baseline_counts_without_its_claimants_pictures_and_beside_their_team(
    challenge, split_board, bob, ada, tmp_path
):
    folder = unpacked(tmp_path / "base", outputs("Base", (3, 3, 3, 5)))
    add_baselines(folder, split_board.version, "en", {}, lambda *_: None)
    baseline = Submission.objects.get()
    baseline.editor.owners.add(bob)
    judged(bob, split_board, outputs("Base", (2, 2, 2, 2)))
    # An earlier release let a claimant add outputs.
    Upload.objects.update(adds_to=baseline)
    baseline.outputs.filter(case__key="0004").update(added_by=Upload.objects.get())

    close(challenge)
    final_results.start_final_scoring(challenge)
    drain()
    final_results.reveal(challenge)
    assert ranks(Board.objects.latest("pk")) == [(1, "Base", "Blue", overall(2)), (2, "Base", "", overall(3) / 2)]

    deleting.delete_account(bob)
    assert baseline.outputs.get(case__key="0004").asset is None


def test_stored_finals_are_sealed_as_they_were_revealed(revealed, challenge, fake):
    Benchmark.objects.update(sealed=False)
    Challenge.objects.update(scoring_began_at=None)
    Submission.objects.filter(organisation="Red").update(organisation="Overwritten")
    final = fresh(challenge.final)
    draft = drafts.open_draft(final)
    drafts.retire_cases(draft.cases.filter(key="0002"))
    versions.freeze(draft)
    drafts.open_draft(final)
    fake.revision = 2
    opening.refresh_boards()

    import_module("leaderboard.migrations.0022_seal_final_results").seal_final_results(apps, None)
    drain()

    assert fresh(final).sealed
    assert fresh(challenge).scoring_began_at
    assert not Version.objects.filter(frozen_at=None).exists()
    assert Client().get("/benchmarks/toy-final/leaderboard/").context["board"] == revealed
    assert ranks(revealed) == [RED, BLUE]
    assert not Entry.objects.filter(run__state="open").exists()


def test_stored_finals_that_were_made_public_too_early_are_private_again(scoring, challenge):
    Benchmark.objects.update(sealed=False, private=False)
    import_module("leaderboard.migrations.0022_seal_final_results").seal_final_results(apps, None)
    assert Client().get(scoring.get_absolute_url()).status_code == 404


@pytest.mark.parametrize("is_finished", [True, False])
def test_the_second_opinion_is_fixed_at_the_reveal(challenge, split_board, ada, monkeypatch, is_finished):
    other = add_fake_judge(monkeypatch)
    give_second_judge_now(split_board)
    judged(ada, split_board, outputs("Ruby"), private=True)
    close(challenge)
    final_results.start_final_scoring(challenge)
    drain()
    if is_finished:
        catch_up()
    assert final_results.final_progress(challenge).awaiting_second_judge == (0 if is_finished else 1)

    final_results.reveal(challenge)
    catch_up()
    shown = tables.table(Board.objects.get(version__benchmark=challenge.final))
    assert len(shown.second.placings) == (1 if is_finished else 0)
    assert other.calls == (2 if is_finished else 0)


def test_deleting_a_finalist_moves_no_place_under_the_second_judge(challenge, split_board, monkeypatch, request):
    add_fake_judge(monkeypatch)
    give_second_judge_now(split_board)
    final_board = request.getfixturevalue("scoring")
    catch_up()
    final_results.reveal(challenge)

    deleting.delete(final_board.entries.get(submission__editor__name="Ruby").submission)
    shown = tables.table(fresh(final_board))
    assert [(row.name, row.placing.first, row.placing.second) for row in shown.ranked] == [("Azure", 2, 2)]
    assert shown.second.places_kept
