"""Filling a board on its first day, by script or in the browser, and claiming what the organiser ran."""

from decimal import Decimal

import pytest
from django.urls import reverse
from hypothesis import given, settings
from hypothesis import strategies as st
from rest_framework.test import APIClient

from editrank.errors import RefusalError
from leaderboard.entries import deleting, publishing
from leaderboard.entries.baselines import read_details
from leaderboard.models import Attempt, Claim, Editor, Submission, User
from leaderboard.standings import tables
from leaderboard.uploads import receiving
from tests.leaderboard.challenges.conftest import signed_in
from tests.support.archives import tarred
from tests.support.files import CASES, outputs, unpacked
from tests.support.flows import as_file, drain, fresh, judged

DETAILS = b"Model;Name;Organization;Size;Paper;Trained on\nalpha;Alpha 2;A Lab;12B;https://example.org/a;no\n"
TWO_MODELS = outputs("Alpha", (4, 4, 4, 4)) | outputs("Beta", (2, 2, 2, None))


def ranked_names(board):
    return [row.name for row in tables.table(board).ranked]


def test_the_command_publishes_every_model_once_with_its_details(board, command, site, client, tmp_path):
    site.EDITRANK_DAILY_ENTRIES = 0
    unpacked(tmp_path / "in", TWO_MODELS)
    (tmp_path / "models.csv").write_bytes(DETAILS)
    flags = ("add_baselines", tmp_path / "in", "--benchmark", "toy", "--details", tmp_path / "models.csv", "--json")

    first = command(*flags)[1]
    assert [(row["model"], row["missing"]) for row in first["models"]] == [("Alpha 2", 0), ("Beta", 1)]
    drain()
    assert command(*flags)[1] == first
    assert ranked_names(board) == ["Alpha 2", "Beta"]
    assert Submission.objects.count() == 2
    assert Attempt.objects.count() == 0

    alpha = Submission.objects.get(editor__name="Alpha 2")
    assert alpha.organisation == "A Lab"
    assert alpha.size == 12
    assert alpha.trained_on is False
    assert alpha.rewritten is None
    assert client.get(board.get_absolute_url()).text.count("run by the organiser") == 2


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ("model,size\nAlpha,big", "models.csv, line 2: 'size' cannot be used"),
        ("model,paper_url\nAlpha,javascript:alert(1)", "'paper_url' cannot be used"),
        ("model,remarks,lable\nAlpha,good,v2", "the column 'lable' is not known. Did you mean 'label'"),
        ("model\nAlpah", "has a row for Alpah, and the outputs have only: Alpha, Beta"),
        ("model,name\nAlpha,beta", "have the same name"),
        ("model,name\nBeta,Taken", "belongs to someone"),
    ],
)
def test_a_mistake_publishes_nothing(board, command, ada, tmp_path, table, words):
    Editor.objects.create(name="Taken", key="taken").owners.add(ada)
    (tmp_path / "models.csv").write_text(table)
    folder = unpacked(tmp_path / "in", TWO_MODELS)

    status, _, error = command("add_baselines", folder, "--benchmark", "toy", "--details", tmp_path / "models.csv")
    assert status == 1
    assert Submission.objects.count() == 0
    assert words in error


def test_an_organiser_uploads_baselines_and_hands_one_to_its_author(split_board, olga, ada, site):
    olga.daily_entries = 0
    olga.save()
    organiser, author = signed_in(olga), signed_in(ada)
    benchmark_id = split_board.version.benchmark_id
    data = {"board": split_board.pk, "file": as_file(TWO_MODELS), "table": as_file(DETAILS, "models.csv")}
    address = organiser.post(reverse("admin:add-baselines", args=[benchmark_id]), data).url
    drain()
    organiser.post(address, {field.name: field.value() for field in organiser.get(address).context["form"]})
    drain()
    assert ranked_names(split_board) == ["Alpha 2", "Beta"]

    with pytest.raises(RefusalError, match="If it is yours, claim it"):
        judged(ada, split_board, outputs("Beta"))
    beta = Editor.objects.get(name="Beta")
    author.post(reverse("claim-model", args=[beta.pk]), {"evidence": "See our page."})
    assert "Your claim waits" in author.get(beta.get_absolute_url()).text
    assert "Your claim waits" not in organiser.get(beta.get_absolute_url()).text
    assert "a baseline is claimed" in organiser.get("/admin/").text
    organiser.post(reverse("admin:people", args=[benchmark_id]), {"grant": Claim.objects.get().pk})

    baseline = beta.submissions.get()
    publishing.update_details(baseline, ada, {"organisation": "Our lab"})
    with pytest.raises(RefusalError, match="The organiser ran this entry"):
        publishing.withdraw(baseline, ada)
    with pytest.raises(RefusalError, match="Only an organiser or an admin"):
        deleting.delete_as(baseline, ada)
    judged(ada, split_board, outputs("Beta", (5, 5, 5, 5)))
    assert ranked_names(split_board) == ["Beta", "Alpha 2"]

    deleting.delete_account(ada)
    assert list(beta.submissions.all()) == [baseline]
    assert fresh(beta).unclaimed is True


def test_a_command_makes_a_user_whose_token_works(board, command):
    account = command("add_user", "robot", "--email", "r@example.org", "--password", "--organises", "toy", "--json")[1]
    client = APIClient(headers={"Authorization": f"Bearer {account['token']}"})
    user = User.objects.get(username="robot")

    assert client.get("/api/v1/account/").json()["username"] == "robot"
    assert user.check_password(account["password"]) is True
    assert user.is_organiser is True
    assert user.is_staff is False
    again = command("add_user", "Robot", "--password", "--json")[1]
    assert again["created"] is False
    assert again["password"] is None
    assert command("add_user", "no spaces")[0] == command("add_user", "new", "--organises", "none")[0] == 1
    assert User.objects.count() == 1


ORDINARY_DETAILS = b"model,size,paper_url,model_url\nAlpha,860M,example.org/abs/1,https://example.org/a\nBeta,-,N/A,\n"


def stored_details():
    return list(Submission.objects.order_by("editor__name").values_list("size", "paper_url", "code_url"))


def test_the_command_reads_an_ordinary_table(board, command, tmp_path):
    (tmp_path / "models.csv").write_bytes(ORDINARY_DETAILS)
    folder = unpacked(tmp_path / "in", TWO_MODELS)
    printed = command("add_baselines", folder, "--benchmark", "toy", "--details", tmp_path / "models.csv", "--json")[1]

    assert stored_details() == [(Decimal("0.86"), "https://example.org/abs/1", ""), (None, "", "")]
    assert "are not used: model_url." in printed["notices"][0]


def test_the_admin_reads_an_ordinary_table(split_board, olga):
    organiser = signed_in(olga)
    data = {"board": split_board.pk, "file": as_file(TWO_MODELS), "table": as_file(ORDINARY_DETAILS, "models.csv")}
    address = organiser.post(reverse("admin:add-baselines", args=[split_board.version.benchmark_id]), data).url
    drain("intake")
    page = organiser.get(address)
    organiser.post(address, {field.name: field.value() for field in page.context["form"]})
    drain("intake")

    assert "are not used: model_url." in page.text
    assert stored_details() == [(Decimal("0.86"), "https://example.org/abs/1", ""), (None, "", "")]


def test_a_tar_is_held_to_its_table_as_a_zip_is(split_board, olga):
    details = {"alpah": {"model": "Alpah"}}
    upload = receiving.receive(olga, split_board, as_file(tarred(TWO_MODELS), "x.tgz"), baselines=details)
    drain("intake")
    assert "has a row for Alpah" in fresh(upload).message


@settings(max_examples=25)
@given(millions=st.integers(1, 99_999), spelling=st.sampled_from(["{m}M", "{m:,} million", "{b}", "{b}B", "{b} bn"]))
def test_a_size_is_stored_in_billions(millions, spelling, tmp_path_factory):
    billions = Decimal(millions) / 1000
    table = tmp_path_factory.mktemp("details") / "models.csv"
    table.write_text(f"model;size\nAlpha;{spelling.format(m=millions, b=billions)}")

    details, _ = read_details(table)
    assert Decimal(details["alpha"]["size"]) == billions


def test_files_that_seem_meant_for_other_cases_are_published_only_by_force(board, command, tmp_path):
    shifted = [(category, f"{int(key) + 1:04}") for category, key in CASES]
    flags = ("add_baselines", unpacked(tmp_path / "in", outputs(cases=shifted)), "--benchmark", "toy")

    assert "Nothing was published" in command(*flags)[2]
    assert not Submission.objects.exists()
    assert command(*flags, "--force")[0] == 0


def test_the_same_files_are_not_published_under_a_second_name(split_board, olga, command, tmp_path):
    flags = ("add_baselines", unpacked(tmp_path / "in", TWO_MODELS), "--benchmark", split_board.version.benchmark.slug)
    command(*flags)
    (tmp_path / "models.csv").write_bytes(DETAILS)
    renaming = (*flags, "--details", tmp_path / "models.csv")
    words = "The files of Alpha 2 are on the board already, as Alpha."
    assert words in command(*renaming)[2]

    upload = receiving.receive(olga, split_board, as_file(TWO_MODELS), baselines={})
    drain("intake")
    receiving.confirm(fresh(upload), {"Alpha": "Alpha 2"})
    drain("intake")
    assert words in signed_in(olga).get(upload.get_absolute_url()).text
    assert Submission.objects.count() == 2

    deleting.delete_as(Submission.objects.get(editor__name="Alpha"), olga)
    assert command(*renaming)[0] == 0
