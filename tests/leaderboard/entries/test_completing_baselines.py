"""After a new version, an organiser sends the outputs that their baselines lack."""

import pytest
from django.urls import reverse

from benchmarks.models import Membership
from leaderboard.models import Editor, Entry, Submission, User
from leaderboard.standings import tables
from tests.support.fake_judge import overall
from tests.support.files import CASES, outputs, unpacked, write_benchmark
from tests.support.flows import as_file, drain, imported

NEW_CASE = [("remove", "0005")]
MISSING = outputs("Alpha", [4], NEW_CASE)


@pytest.fixture
def add(command, tmp_path_factory):
    def add(files, *flags):
        folder = unpacked(tmp_path_factory.mktemp("outputs"), files)
        result = command("add_baselines", folder, "--benchmark", "toy", *flags)
        drain()
        return result

    return add


@pytest.fixture
def second_board(board, add, tmp_path):
    """The baseline from the folder Alpha is called Nano, and lacks the new case."""
    (tmp_path / "models.csv").write_text("model,name\nAlpha,Nano")
    add(outputs("Alpha", (4, 4, 4, 4)), "--details", tmp_path / "models.csv")
    second_board = imported(write_benchmark(tmp_path / "toy", CASES + NEW_CASE))
    drain()
    return second_board


@pytest.fixture
def organiser(second_board, client):
    olga = User.objects.create_user("olga")
    second_board.version.benchmark.memberships.create(user=olga, role=Membership.Role.ORGANISER)
    client.force_login(olga)
    return client


def assert_completed(board):
    assert [row.name for row in tables.table(board).ranked] == ["Nano"]
    assert Submission.objects.count() == 1
    assert board.entries.get().standing.overall == overall(4)


def claim_for(user):
    Editor.objects.update(unclaimed=False)
    Editor.objects.get().owners.add(user)


@pytest.mark.parametrize("files", [MISSING, outputs("Alpha", (4, 4, 4, 4)) | MISSING], ids=["missing", "all"])
def test_the_command_completes_a_baseline_even_if_it_is_claimed(second_board, add, ada, files):
    claim_for(ada)
    for _ in range(2):
        assert "0 missing" in add(files)[1]
        assert_completed(second_board)


def test_a_new_case_that_is_still_lacking_is_not_said_to_get_the_lowest_score(organiser, tmp_path):
    board = imported(write_benchmark(tmp_path / "toy", [*CASES, *NEW_CASE, ("remove", "0006")]))
    page = reverse("admin:add-baselines", args=[board.version.benchmark_id])
    address = organiser.post(page, {"board": board.pk, "file": as_file(MISSING)}).url
    drain()
    assert "will still be lacking" in organiser.get(address).text


def test_the_page_of_baselines_lists_and_completes_it(second_board, organiser):
    page = reverse("admin:add-baselines", args=[second_board.version.benchmark_id])
    assert "lacks 1 case" in organiser.get(page).text

    address = organiser.post(page, {"board": second_board.pk, "file": as_file(MISSING)}).url
    drain()
    report = organiser.get(address)
    assert "Nano is on the board already" in report.text
    assert "the lowest score" not in report.text

    organiser.post(address, {"name_0": "Nanno"})
    drain()
    assert "as Nanno they would lack 4 outputs" in organiser.get(address).text

    organiser.post(address, {field.name: field.value() for field in report.context["form"]})
    drain()
    assert_completed(second_board)


def test_its_own_page_takes_outputs_from_the_organiser_and_not_from_a_claimant(second_board, organiser, ada, api, site):
    site.EDITRANK_STORAGE_GB = 1e-9
    claim_for(ada)
    entry = Entry.objects.get(board=second_board)
    data = {"benchmark": "toy", "adds_to": entry.pk, "file": as_file(MISSING)}
    refusal = api(ada).post("/api/v1/uploads/", data, format="multipart")
    assert "The organiser ran this entry" in refusal.text

    page = reverse("entry-add", args=[entry.pk])
    assert page in organiser.get(entry.get_absolute_url()).text
    address = organiser.post(page, {"board": second_board.pk, "file": as_file(MISSING)}).url
    drain()
    organiser.post(address, {"confirm": ""})
    drain()
    assert_completed(second_board)


def test_only_a_whole_new_run_of_an_unclaimed_model_replaces_a_baseline(second_board, add, ada):
    assert "they lack 3 of its outputs" in add(outputs("Alpha", (2, None, None, None)) | MISSING)[2]
    assert Submission.objects.count() == 1

    assert add(outputs("Alpha", (2, 2, 2, 2)) | MISSING)[0] == 0
    assert Submission.objects.count() == 2

    claim_for(ada)
    assert "belongs to its authors now" in add(outputs("Alpha", (1, 1, 1, 1)) | MISSING)[2]


def test_the_commands_take_more_models_than_an_upload(board, command, tmp_path):
    for number in range(21):
        unpacked(tmp_path / "in", outputs(f"Model{number}", (3, None, None, None)))

    assert command("score", tmp_path / "in", "--benchmark", "toy", "--estimate")[0] == 0
    assert len(command("add_baselines", tmp_path / "in", "--benchmark", "toy", "--json")[1]["models"]) == 21
