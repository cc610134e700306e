"""Removing a benchmark: who may, and that nothing of it stays."""

from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse
from django.utils import timezone

from benchmarks.models import Benchmark, Membership
from leaderboard.challenges import final_results, teams
from leaderboard.entries import deleting, model_names
from leaderboard.models import Challenge, Editor, User
from tests.support.curator import Curator, typed
from tests.support.files import outputs, picture, write_benchmark
from tests.support.flows import as_file, checked, drain, fresh, imported, judged, stored_files

CASES = [("secret", "1"), ("secret", "2")]
#: These describe running processes.
PASSING_TABLES = ("judging.worker", "judging.presence")


@pytest.fixture
def olga(site):
    client = Curator()
    client.user = User.objects.create_user("olga", may_host=True)
    client.force_login(client.user)
    return client


@pytest.fixture
def hosted(fake, olga, tmp_path):
    def host(*, private=True):
        board = imported(write_benchmark(tmp_path / "mine", CASES), private=private)
        board.version.benchmark.memberships.create(user=olga.user, role=Membership.Role.ORGANISER)
        return board

    return host


def everything():
    """The keys of each table's rows, and the stored files."""
    contents = {"files": stored_files()}
    for model in apps.get_models(include_auto_created=True):
        if model._meta.label_lower not in PASSING_TABLES:
            contents[model._meta.label] = set(model._base_manager.values_list("pk", flat=True))
    return contents


def remove(client, benchmark):
    return client.post(reverse("admin:remove-benchmark", args=[benchmark.pk]), {"slug": benchmark.slug}, follow=True)


def enter(user, board, name):
    board.version.benchmark.memberships.get_or_create(user=user, role=Membership.Role.GUEST)
    return judged(user, board, outputs(name, (3, 4), CASES))


def change_settings(client, benchmark, **changes):
    url = reverse("admin:benchmarks_benchmark_change", args=[benchmark.pk])
    client.post(url, typed(client.get(url).context["adminform"].form, **changes))


def ask(client, benchmark, question):
    url = reverse("admin:protocol", args=[benchmark.pk])
    client.post(url, typed(client.get(url).context["rubric_form"], save_form="", asks_1=question))


def try_rubric(client, benchmark, name):
    client.post(reverse("admin:trial", args=[benchmark.pk]), {"file": as_file(outputs(name, (3, 4), CASES))})
    drain()


def import_zip(client, benchmark, name, more_rows=""):
    """Returns the address of the preview."""
    table = f"id,instruction,source\n{name},Do.,1.png\n{more_rows}"
    files = {"cases.csv": table.encode(), "1.png": picture(seed=name)}
    preview = client.post(reverse("admin:import-zip", args=[benchmark.pk]), {"file": as_file(files)}).url
    drain()
    return preview


def test_an_organisers_removal_leaves_the_site_as_it_was(hosted, olga, board, ada):
    judged(ada, board, outputs("Known"))
    before = everything()

    mine = hosted()
    benchmark = mine.version.benchmark
    enter(ada, mine, "Known")
    deleting.delete(enter(ada, mine, "Deleted").submission)
    renamed = enter(ada, mine, "Former").submission.editor
    Editor.objects.filter(pk=renamed.pk).update(was_public=True)
    model_names.rename(renamed, "Renamed", ada)

    ask(olga, benchmark, "Is it a discarded rubric?")
    try_rubric(olga, benchmark, "Tried")
    olga.post(import_zip(olga, benchmark, "discarded"))
    olga.curate(benchmark, discard="")

    ask(olga, benchmark, "Is it a frozen rubric?")
    second = olga.freeze(benchmark)
    checked(ada, second, outputs("Unconfirmed", (3, 4), CASES))

    case = olga.start(benchmark).cases.first()
    try_rubric(olga, benchmark, "Tried again")
    olga.edit(case, instruction="", source=as_file(picture(seed="refused"), "1.png"))
    olga.post(import_zip(olga, benchmark, "unwanted"), {"discard": ""})
    import_zip(olga, benchmark, "waiting")
    assert "absent.png" in olga.get(import_zip(olga, benchmark, "failed", "2,Do.,absent.png")).text

    challenge = Challenge.objects.create(benchmark=benchmark)
    teams.create_team(challenge, ada, "Red")
    enter(ada, second, "Finalist")
    Challenge.objects.update(closes_at=timezone.now())
    final_results.start_final_scoring(challenge)
    drain()

    assert "Remove this benchmark" in olga.curate(benchmark).text
    assert "Removed mine." in remove(olga, benchmark).text
    assert everything() == before
    assert remove(olga, benchmark).status_code == 200  # a double click


def test_ranks_that_were_public_are_kept_from_the_organiser(hosted, olga, ada, admin_client):
    board = hosted(private=False)
    benchmark = board.version.benchmark
    enter(ada, board, "Cited")
    assert remove(olga, benchmark).status_code == 403

    change_settings(olga, benchmark, private="on")
    assert "others may have cited them" in remove(olga, benchmark).text

    # A site of an earlier release has only the history to go by.
    benchmark.traces.all().delete()
    import_module("benchmarks.migrations.0009_traces").note_public_ranks(apps, None)
    assert "others may have cited them" in remove(olga, benchmark).text

    remove(admin_client, benchmark)
    assert not Benchmark.objects.exists()


def test_a_public_benchmark_without_entries_can_be_made_private_and_removed(hosted, olga):
    benchmark = hosted(private=False).version.benchmark
    change_settings(olga, benchmark, private="on")
    remove(olga, benchmark)
    assert not Benchmark.objects.exists()


def test_final_results_are_kept(hosted, olga, admin_client, command):
    benchmark = hosted().version.benchmark
    challenge = Challenge.objects.create(benchmark=benchmark, closes_at=timezone.now())
    final_results.start_final_scoring(challenge)
    final = fresh(challenge).final
    remove(olga, final)
    remove(admin_client, final)
    command("remove_benchmark", final.slug, "--yes")

    final_results.reveal(challenge)
    assert "have been revealed" in remove(olga, benchmark).text
    assert Benchmark.objects.count() == 2
