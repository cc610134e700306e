"""Asking for the name of a model whose folder's name cannot be read, wherever outputs come in."""

import pytest

from editrank.errors import RefusalError
from leaderboard.models import Editor, Submission
from leaderboard.uploads import receiving
from tests.support.archives import raw_zip
from tests.support.files import outputs
from tests.support.flows import as_file, checked, drain, fresh, queued

#: In GBK, the second name's bytes come first.
TWO_MODELS = raw_zip(outputs("模型") | outputs("结果", (2, 2, 2, None)), encoding="gbk")


def output_counts():
    return {submission.editor.name: submission.outputs.count() for submission in Submission.objects.all()}


def test_the_report_page_asks_for_each_name(board, ada, client):
    upload = checked(ada, board, TWO_MODELS)
    client.force_login(ada)
    address = upload.get_absolute_url()

    page = client.get(address)
    assert [field.value() for field in page.context["form"]] == ["", ""]
    assert page.text.count("cannot be read, so please type it") == 2
    assert "This field is required" in client.post(address, {"name_0": "Mine"}).text
    assert (
        "is the name of the folder of Unnamed model 2" in client.post(address, {"name_0": "模型", "name_1": "B"}).text
    )

    client.post(address, {"name_0": "Mine", "name_1": "模型"})
    drain("intake")
    assert output_counts() == {"Mine": 3, "模型": 4}
    assert set(Submission.objects.values_list("folder", flat=True)) == {""}


def test_the_api_asks_for_the_name_before_and_after_the_upload(board, ada, api):
    ends = {"head": as_file(TWO_MODELS[:512]), "tail": as_file(TWO_MODELS), "size": len(TWO_MODELS)}
    glance = api(ada).post("/api/v1/uploads/glance/", ends | {"benchmark": "toy", "filename": "x.zip"}, "multipart")
    assert [model["needs_name"] for model in glance.json()["report"]["models"]] == [True, True]

    confirm = f"/api/v1/uploads/{checked(ada, board, TWO_MODELS).pk}/confirm/"
    assert "Give the model's own name" in api(ada).post(confirm, {}, "json").text

    api(ada).post(confirm, {"names": {"Unnamed model 2": "Mine"}}, "json")
    drain("intake")
    assert output_counts() == {"Mine": 4}


def test_an_entry_finds_its_own_folder_and_keeps_its_name(board, ada):
    submission = queued(ada, board, outputs("模型", (3, 3, None, None)), private=True).submission
    upload = receiving.receive(ada, board, as_file(TWO_MODELS), submission)
    drain("intake")
    upload = fresh(upload)

    assert [model.name for model in upload.report.models] == ["模型"]
    assert "Unnamed model 1 is left out, because this upload adds to 模型." in upload.report.notices
    with pytest.raises(RefusalError, match="cannot be named Other"):
        receiving.confirm(upload, {"模型": "Other"})


def test_the_commands_ask_for_the_names(board, command, tmp_path):
    archive = tmp_path / "outputs.zip"
    archive.write_bytes(TWO_MODELS)
    assert "Unnamed model 2 stands for the folder" in command("validate", archive, "--benchmark", "toy")[1]

    status, _, error = command("add_baselines", archive, "--benchmark", "toy")
    assert status == 1
    assert "Give --details a table" in error
    assert not Editor.objects.exists()

    table = tmp_path / "models.csv"
    table.write_text("model,name\n模型,\n结果,Second\n", "gbk")
    assert "--encoding windows-1252" in command("add_baselines", archive, "--benchmark", "toy", "--details", table)[2]
    command("add_baselines", archive, "--benchmark", "toy", "--details", table, "--encoding", "gbk")
    assert output_counts() == {"模型": 4, "Second": 3}
