import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from benchmarks.models import Benchmark
from leaderboard.entries.model_names import rename
from leaderboard.models import Challenge, Editor, Entry, Upload
from tests.support.files import outputs, picture, unpacked, write_benchmark, zipped
from tests.support.flows import as_file, checked, drain, fresh, imported, judged, stored_files
from tests.support.pages import compact_html

NEW = "/uploads/new/"
FIRST = "outputs/Alpha/images/add/0001.png"


@pytest.fixture
def as_ada(client, ada):
    client.force_login(ada)
    return client


def test_the_plain_forms_lead_from_a_zip_to_an_entry(as_ada, board):
    url = as_ada.post(NEW, {"board": board.pk, "file": as_file(outputs())}).url
    assert "Checking the files" in compact_html(as_ada.get(url))
    drain()
    assert "4 of 4 matched" in as_ada.get(url).text
    as_ada.post(url, {"name_0": "Alpha 2"})
    drain()
    assert as_ada.get(url).url == Entry.objects.get().get_absolute_url()
    assert "Alpha 2" in as_ada.get("/uploads/").text


def test_the_report_tells_what_is_lacking_before_any_judging(as_ada, ada, board):
    upload = checked(ada, board, outputs(scores=(1, 1, 1, None)) | {FIRST: picture()[:900]})
    page = as_ada.get(upload.get_absolute_url()).text
    for text in ("2 of 4 matched", "images/remove/0004.png", f"{FIRST}</code> is cut short", "the lowest score"):
        assert text in page


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"notes", "is not a zip archive"), (zipped({}), "is empty"), (b"", "is an empty file")],
    ids=["text", "empty zip", "no bytes"],
)
def test_a_bad_zip_gets_a_plain_message_on_the_form(as_ada, board, content, message):
    assert f"outputs.zip {message}" in as_ada.post(NEW, {"board": board.pk, "file": as_file(content)}).text
    assert not Upload.objects.exists()


def test_a_body_over_the_limit_is_turned_away_unread(as_ada, board, site):
    site.EDITRANK_MAX_UPLOAD_MB = 1
    response = as_ada.post(NEW, {"board": board.pk, "file": as_file(bytes(5 * 10**6))})
    assert response.status_code == 413
    assert "at most 1 MB" in response.text


def test_an_upload_is_for_its_owner_alone(client, ada, bob, board):
    url = checked(ada, board, outputs()).get_absolute_url()
    assert client.get(url).url.startswith("/accounts/login/")
    client.force_login(bob)
    tries = [client.get(url), client.post(url, {"name_0": "X"}), client.get(url + "progress/")]
    assert {one.status_code for one in [*tries, client.post(url + "discard/"), client.post(url + "retry/")]} == {404}


def test_discarding_leaves_nothing(as_ada, ada, board, site):
    before = stored_files()
    as_ada.post(checked(ada, board, outputs()).get_absolute_url() + "discard/")
    assert Upload.objects.count() == 0
    assert stored_files() == before


def test_anothers_name_is_refused_and_a_free_one_offered(as_ada, ada, bob, board):
    judged(bob, board, outputs())
    upload = checked(ada, board, outputs())
    assert 'value="Alpha-2"' in as_ada.get(upload.get_absolute_url()).text
    refused = as_ada.post(upload.get_absolute_url(), {"name_0": "ALPHA"}).text
    assert refused.index("belongs to someone else") < refused.index("matched")
    assert fresh(upload).state == "checked"


def test_one_of_several_models_can_be_left_out(as_ada, ada, board):
    url = checked(ada, board, outputs("Alpha") | outputs("Beta")).get_absolute_url()
    assert "Name at least one" in as_ada.post(url, {"name_0": "", "name_1": ""}).text
    assert "has this name" in as_ada.post(url, {"name_0": "Same", "name_1": "same"}).text
    as_ada.post(url, {"name_0": "", "name_1": "Beta"})
    drain()
    assert Editor.objects.get().name == "Beta"


@pytest.mark.parametrize("slug", ["toy", "other"])
def test_the_command_on_the_upload_page_names_the_chosen_benchmark(board, ada, client, tmp_path, slug):
    imported(write_benchmark(tmp_path / "other"))
    client.force_login(ada)
    assert f"--benchmark {slug}" in client.get(f"/uploads/new/?benchmark={slug}").text


def add_benchmarks(board, count):
    """Challenges with the board's judge and no cases."""
    for number in range(count):
        benchmark = Benchmark.objects.create(slug=f"more-{number}", name=f"More {number}")
        version = benchmark.versions.create(
            number=1, protocol_key=board.version.protocol_key, digest="1", frozen_at=board.version.frozen_at
        )
        version.boards.create(language="en", judge=board.judge, state="live")
        Challenge.objects.create(benchmark=benchmark)


@pytest.mark.parametrize("address", [NEW, "/uploads/"])
def test_more_benchmarks_take_no_more_queries(as_ada, board, address, django_assert_num_queries):
    as_ada.get(address)
    with CaptureQueriesContext(connection) as with_one:
        as_ada.get(address)
    count = len(with_one)

    add_benchmarks(board, 10)
    with django_assert_num_queries(count):
        as_ada.get(address)


def test_the_author_of_a_baseline_is_led_to_claim_it(as_ada, ada, board, command, tmp_path):
    command("add_baselines", unpacked(tmp_path / "in", outputs("Bagel")), "--benchmark", "toy")
    page = as_ada.get(checked(ada, board, outputs("Bagel")).get_absolute_url()).text
    assert f'<a href="/models/{Editor.objects.get().pk}/claim/">claim it</a>' in page
    assert "is taken" not in page


@pytest.mark.parametrize("private", [True, False])
def test_the_next_upload_after_a_rename_gets_the_new_name(as_ada, ada, board, api, private):
    editor = judged(ada, board, outputs("Alpha"), private=True).submission.editor
    Editor.objects.update(was_public=not private)
    rename(editor, "Omega", ada)

    upload = checked(ada, board, outputs("Alpha", (4, 4, 4, 4)))
    page = as_ada.get(upload.get_absolute_url()).text
    assert 'value="Omega"' in page
    assert "Alpha has been renamed." in page
    assert api(ada).post(f"/api/v1/uploads/{upload.pk}/confirm/", {}, format="json").json()["names"] == {
        "Alpha": "Omega"
    }
