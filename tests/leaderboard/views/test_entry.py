import io

from PIL import Image

from editrank.judges.base import Failed, JudgeUnavailableError
from tests.support.files import outputs
from tests.support.flows import drain, exhaust, fresh, judged, queued
from tests.support.pages import compact_html

FIRST = "outputs/Alpha/images/add/0001.png"


def output_url(entry, key="0002"):
    return f"/entries/{entry.pk}/cases/{entry.board.version.cases.get(key=key).pk}/output/small.jpg"


def test_shows_each_case_with_its_scores_or_its_cause(client, ada, board):
    entry = judged(ada, board, outputs(scores=(1, 4, 2, None)) | {FIRST: b"text"})
    response = client.get(entry.get_absolute_url())
    assert [one.status for one in response.context["results"]] == ["unreadable", "ok", "ok", "missing"]
    for text in (
        "The file cannot be used.",
        output_url(entry),
        "<dd>4.00</dd>",
        "Only 2 of 4 cases",
        "Position 1 of 1",
    ):
        assert text in compact_html(response)
    assert client.get(output_url(entry, "0001")).status_code == 404
    assert FIRST not in response.text
    client.force_login(ada)
    assert f"{FIRST} is not a PNG" in client.get(entry.get_absolute_url()).text


def test_progress_is_polled_until_the_run_ends(client, ada, board):
    url = f"/entries/{queued(ada, board, outputs()).pk}/progress/"
    assert "Judging: 0 of 4" in client.get(url).text
    drain()
    assert client.get(url)["HX-Refresh"] == "true"


def test_why_a_judge_cannot_start_is_for_admins(client, admin_client, ada, board, fake):
    def unable(progress):
        raise JudgeUnavailableError("/srv/weights is gone.")

    fake.on_load = unable
    url = judged(ada, board, outputs()).get_absolute_url()
    assert "An admin can see why" in client.get(url).text
    assert "/srv/weights" not in client.get(url).text
    assert "/srv/weights" in admin_client.get(url).text


def test_a_failure_is_shown_and_only_an_owner_can_retry(client, ada, bob, board, fake):
    fake.meddle = lambda request: Failed("It said nothing.")
    entry = queued(ada, board, outputs())
    exhaust()
    assert "It said nothing." in client.get(entry.get_absolute_url()).text
    for user, state in ((bob, "failed"), (ada, "open")):
        client.force_login(user)
        client.post(f"/entries/{entry.pk}/retry/")
        assert fresh(entry).run.state == state


def test_pictures_are_served_re_encoded_and_revalidated(client, ada, board):
    url = output_url(judged(ada, board, outputs()))
    response = client.get(url)
    assert Image.open(io.BytesIO(response.getvalue())).format == "JPEG"
    assert client.get(url, headers={"If-None-Match": response["ETag"]}).status_code == 304
