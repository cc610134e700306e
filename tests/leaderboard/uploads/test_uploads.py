from datetime import timedelta

import pytest
from django.utils import timezone

from benchmarks.models import Asset
from editrank.errors import RefusalError
from leaderboard.entries import model_names
from leaderboard.models import Editor, Entry, Submission, Upload
from leaderboard.standings import tables
from leaderboard.uploads import receiving, worker
from leaderboard.uploads.expected_files import missing_paths
from tests.support import downloads
from tests.support.fake_judge import overall
from tests.support.files import outputs, picture
from tests.support.flows import as_file, checked, drain, fresh, imported, judged, later, messages, queued, stored_files

FIRST = "outputs/Alpha/images/add/0001.png"


def test_a_confirmed_upload_is_judged_and_its_standing_stored(ada, board, site):
    standing = judged(ada, board, outputs(scores=(5, 3, 1, 1))).standing
    assert standing.overall == overall(2.5)
    assert standing.judged == 4
    assert standing.cases == 4
    assert standing.categories["add"]["dimensions"]["text_image_alignment"] == 4
    assert standing.categories["remove"]["overall"] == overall(1)
    assert not stored_files("uploads")


def test_missing_and_unreadable_outputs_get_the_floor(ada, board, fake):
    standing = judged(ada, board, outputs(scores=(5, 5, 5, None)) | {FIRST: picture()[:900]}).standing
    assert standing.overall == overall(5) / 2
    assert standing.judged == 2
    assert fake.calls == 2
    assert standing.authors_overall == overall(5)


def test_nothing_is_stored_or_judged_before_the_owner_agrees(ada, board, fake):
    assert checked(ada, board, outputs()).state == "checked"
    later()
    drain()
    assert Asset.objects.count() == 4
    assert Submission.objects.count() == 0
    assert fake.calls == 0


def test_the_same_files_again_cost_no_judge_call_under_any_name(ada, bob, board, fake):
    first = judged(ada, board, outputs())
    again = queued(bob, board, {path.replace("Alpha", "Beta"): data for path, data in outputs().items()})
    assert again.standing.overall == first.standing.overall
    assert fake.calls == 4


def test_only_the_changed_file_is_judged_and_the_latest_entry_ranks(ada, board, fake):
    judged(ada, board, outputs())
    second = judged(ada, board, outputs() | {FIRST: picture(0)})
    assert fake.calls == 5
    assert [row.entry for row in tables.table(board).ranked] == [second]


def test_a_quick_refusal_leaves_nothing(ada, board, site):
    before = stored_files()
    with pytest.raises(RefusalError):
        receiving.receive(ada, board, as_file(b"text"))
    assert Upload.objects.count() == 0
    assert stored_files() == before


def test_a_refusal_by_the_worker_leaves_only_its_message(ada, board, site):
    before = stored_files()
    upload = checked(ada, board, {FIRST: picture()[:900]})
    assert upload.state == "refused"
    assert stored_files() == before
    assert Asset.objects.count() == 4
    assert f"{FIRST} is cut short" in upload.message


def test_an_unconfirmed_upload_expires_and_an_accepted_one_does_not(ada, board, site):
    kept = judged(ada, board, outputs()).submission.upload
    before = stored_files()
    checked(ada, board, outputs("Beta"))
    Upload.objects.update(available_at=timezone.now() - timedelta(days=8))
    later()
    assert list(Upload.objects.all()) == [kept]
    assert stored_files() == before


def test_a_double_click_and_a_doubled_message_make_one_entry(ada, board):
    upload = checked(ada, board, outputs())
    for _ in range(2):
        receiving.confirm(upload, {"Alpha": "Alpha"})
        receiving.wake_intake_worker(upload)
    drain()
    assert Entry.objects.count() == 1


def test_the_sweep_sends_a_lost_message_again(ada, board):
    upload = receiving.receive(ada, board, as_file(outputs()))
    assert len(list(messages("intake"))) == 1
    later()
    drain()
    assert fresh(upload).state == "checked"


def test_an_upload_that_keeps_crashing_the_worker_is_kept_and_can_be_retried(ada, board, monkeypatch):
    upload = receiving.receive(ada, board, as_file(outputs()))
    with monkeypatch.context() as patch:
        patch.setattr(worker, "check_bundle", lambda *arguments: 1 / 0)
        for _ in range(3):
            with pytest.raises(ZeroDivisionError):
                drain()
            later()
    assert fresh(upload).state == "failed"
    receiving.retry(upload)
    drain()
    assert fresh(upload).state == "checked"


def test_a_name_taken_meanwhile_sends_the_upload_back_whole(ada, bob, board):
    upload = checked(ada, board, outputs("Alpha") | outputs("Beta"))
    receiving.confirm(upload, {"Alpha": "Alpha", "Beta": "Beta"})
    model_names.claim_editor("b-e-t-a", bob)
    drain()
    assert fresh(upload).state == "checked"
    assert Submission.objects.count() == 0
    assert Editor.objects.count() == 1
    assert "belongs to someone else" in fresh(upload).message


def test_the_missing_paths_of_a_second_language_fill_its_gaps_without_a_language_folder(ada, fake, tmp_path):
    board = imported(downloads.unicbench(tmp_path), language="cn")
    files = downloads.unicbench_outputs(languages=("cn",), cases=downloads.UNIC[:2])
    submission = queued(ada, board, files).submission
    [path] = missing_paths(board, submission)

    addition = receiving.receive(ada, board, as_file({f"images/{path}": picture()}), submission)
    drain("intake")
    [match] = fresh(addition).report.models[0].matched
    assert match.target.id == "c" * 32
    assert match.target.language == "cn"


def test_an_addition_in_another_language_than_its_entry_is_refused(board, ada, api):
    entry = queued(ada, board, outputs(scores=(3, 3, None, None)), private=True)
    data = {"benchmark": "toy", "adds_to": entry.pk, "language": "cn", "file": as_file(outputs())}
    assert "That entry is in English." in api(ada).post("/api/v1/uploads/", data, "multipart").text


def test_validate_refuses_a_protocol_that_the_site_would_overrule(command, tmp_path):
    status, _, error = command("validate", tmp_path, "--benchmark", "toy", "--site", "unused", "--protocol", "gedit")
    assert status == 2
    assert "for a folder of cases" in error
