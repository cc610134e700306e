import pytest

from editrank.errors import RefusalError
from leaderboard.entries import deleting
from leaderboard.entries.quotas import storage_quota
from leaderboard.uploads import receiving
from tests.support.files import outputs
from tests.support.flows import checked, drain, fresh, judged


def size_of(files):
    return sum(map(len, files.values()))


@pytest.fixture
def room_for_one_model(site):
    site.EDITRANK_STORAGE_GB = 1.5 * size_of(outputs()) / 1e9


def test_a_file_counts_once_and_there_is_no_limit_by_default(ada, bob, board, client):
    judged(ada, board, outputs())
    judged(ada, board, outputs())
    assert storage_quota(ada).used == size_of(outputs())
    assert storage_quota(ada).limit is None
    assert storage_quota(bob).used == 0

    client.force_login(ada)
    assert f"Your outputs take <b>{size_of(outputs()) / 1e6:.3g} MB</b>" in client.get("/account/").text


def test_outputs_that_do_not_fit_wait_until_there_is_room(room_for_one_model, ada, board):
    first = judged(ada, board, outputs("Alpha"))
    deleting.delete(judged(ada, board, outputs("Alpha")).submission)  # The same files take no more space.

    upload = checked(ada, board, outputs("Beta"))
    with pytest.raises(RefusalError, match=r"Your outputs take .* MB of .* MB, and these need .* MB more"):
        receiving.confirm(upload, {"Beta": "Beta"})

    deleting.delete(first.submission)
    receiving.confirm(upload, {"Beta": "Beta"})
    drain()
    assert fresh(upload).state == "accepted"


def test_two_uploads_that_each_fit_cannot_both_be_accepted(room_for_one_model, ada, board):
    uploads = {name: checked(ada, board, outputs(name)) for name in ("Alpha", "Beta")}
    for name, upload in uploads.items():
        receiving.confirm(upload, {name: name})
    drain()
    assert sorted(fresh(upload).state for upload in uploads.values()) == ["accepted", "checked"]


def test_a_full_account_is_refused_before_it_sends_anything_and_an_admin_can_lift_that(room_for_one_model, ada, board):
    judged(ada, board, outputs())
    ada.storage_gigabytes = 1e-6
    with pytest.raises(RefusalError, match="ask an admin for more space"):
        receiving.plan_upload(ada, board, "outputs.zip", 1000)

    ada.storage_gigabytes = 0
    assert receiving.plan_upload(ada, board, "outputs.zip", 1000).size == 1000
