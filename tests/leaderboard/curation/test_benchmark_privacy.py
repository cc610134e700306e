"""What visitors get of a benchmark on every route, and removing one."""

import io
import json
import zipfile

import pytest
from django.contrib.admin.models import LogEntry
from django.db import connection
from django.forms import modelform_factory
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from benchmarks.admin.benchmarks import BenchmarkForm
from benchmarks.models import Asset, Benchmark
from benchmarks.services.disclosure import disclosure
from editrank.errors import RefusalError
from editrank.judges.base import Scored
from judging.models import Run, Verdict
from judging.services.judges import backend_options
from leaderboard.models import CaseImport, Upload
from leaderboard.uploads import receiving
from tests.support.files import CASES, outputs, picture, unpacked
from tests.support.flows import as_file, checked, drain, fresh, imported, judged, stored_files


def files(cases=CASES, **about):
    rows = [
        {
            "id": key,
            "category": category,
            "instruction": f"INSTRUCTION {key}",
            "source": f"{key}.png",
            "source_prompt": "CAPTION",
            "answer": "ANSWER",
        }
        for category, key in cases
    ]
    sources = {f"{key}.png": picture(seed=key) for _, key in cases}
    return sources | {"cases.json": json.dumps(rows).encode(), "benchmark.json": json.dumps(about).encode()}


@pytest.fixture
def importing(fake, tmp_path):
    def board(about=None, cases=CASES, **options):
        return imported(unpacked(tmp_path / "photos", files(cases, **about or {})), **options)

    return board


def addresses(entry):
    """Those with text, and those that show the first case's source. The entry's output for it is a copy."""
    board = entry.board
    case = board.version.cases.first()
    texts = [
        "/",
        "/leaderboards/",
        "/benchmarks/photos/",
        "/benchmarks/photos/leaderboard/",
        "/benchmarks/photos/paths.txt",
        "/benchmarks/photos/download.zip",
        f"/boards/{board.pk}/",
        f"/boards/{board.pk}/cases/",
        f"/boards/{board.pk}/cases/{case.pk}/",
        f"/boards/{board.pk}/cases/{case.pk}/?entry={entry.pk}",
        f"/boards/{board.pk}/compare/",
        f"/boards/{board.pk}/export/cases.csv",
        f"/cases/{case.pk}/report/",
        f"/entries/{entry.pk}/",
        f"/entries/{entry.pk}/cases/{case.pk}/why/",
        f"/models/{entry.submission.editor_id}/",
        "/judges/fake/",
        "/api/v1/benchmarks/",
        "/api/v1/benchmarks/photos/cases/",
        "/api/v1/benchmarks/photos/expected/",
        "/api/v1/boards/",
        f"/api/v1/boards/{board.pk}/standings/",
        "/api/v1/entries/",
        f"/api/v1/entries/{entry.pk}/cases/",
    ]
    sources = [
        f"/cases/{case.pk}/source/large.jpg",
        f"/cases/{case.pk}/source/small.jpg",
        f"/entries/{entry.pk}/cases/{case.pk}/change.jpg",
        f"/entries/{entry.pk}/cases/{case.pk}/output/large.jpg",
    ]
    return texts, sources


def with_entries(board, ada, fake):
    fake.meddle = lambda request: Scored(
        dict.fromkeys(request.question.keys, request.outputs[0].load().getpixel((0, 0))[0] / 50),
        json.dumps({"explanation": request.instruction}),
    )
    judged(ada, board, outputs("Other", (1, 1, 1, 1)))
    return judged(ada, board, outputs() | {"outputs/Alpha/images/add/0001.png": picture(seed="0001")})


def everything(client, urls):
    return b"".join(client.get(url, follow=True).getvalue() for url in urls).decode(errors="replace")


@pytest.mark.parametrize(
    ("about", "public", "sources_status"),
    [
        ({}, {"INSTRUCTION", "CAPTION"}, 200),
        ({"public_columns": ["Answer"], "private_columns": ["source_prompt"]}, {"INSTRUCTION", "ANSWER"}, 200),
        ({"download": "instructions"}, {"INSTRUCTION", "CAPTION"}, 404),
        ({"download": "none", "public_columns": ["answer"]}, set(), 404),
    ],
)
def test_every_route_gives_what_the_benchmark_allows(importing, client, ada, fake, about, public, sources_status):
    entry = with_entries(importing(about), ada, fake)
    texts, sources = addresses(entry)
    seen = everything(client, texts)

    assert {word for word in ("INSTRUCTION", "CAPTION", "ANSWER") if word in seen} == public
    assert {client.get(url).status_code for url in sources} == {sources_status}
    assert {url in seen for url in sources} == {sources_status == 200}, "no page has a broken picture"
    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/entries/{entry.pk}/outputs.zip").getvalue()))
    assert len(archive.namelist()) == (4 if sources_status == 200 else 3)
    found = client.get(f"/boards/{entry.board_id}/cases/?q=instruction").text
    assert ("No case fits" in found) == ("INSTRUCTION" not in public)


def test_a_column_that_an_own_rubric_reads_reaches_the_judge_alone(fake, tmp_path, client, ada):
    rubric = b"name: Own\nscale: {low: 1, high: 5}\n"
    rubric += b"dimensions: [{key: right, label: Right, asks: Is it right, columns: [answer]}]"
    board = imported(unpacked(tmp_path / "photos", files() | {"protocol.yaml": rubric}))
    told = []

    def quote(request):
        told.append(request.context["answer"])
        return Scored({"right": 3}, json.dumps({"explanation": request.context["answer"]}))

    fake.meddle = quote
    texts, _ = addresses(judged(ada, board, outputs()))
    assert set(told) == {"ANSWER"}
    assert "ANSWER" not in everything(client, texts)
    assert disclosure(board.version).endswith("the judge's reasons.")

    Benchmark.objects.update(public_columns=["answer"])
    assert "ANSWER" in everything(client, ["/api/v1/benchmarks/photos/cases/"])


def test_a_download_lists_its_public_columns_and_no_other(importing, client):
    importing({"public_columns": ["answer", "absent"]})
    archive = zipfile.ZipFile(io.BytesIO(client.get("/benchmarks/photos/download.zip").getvalue()))
    assert json.loads(archive.read("photos-v1/benchmark.json"))["public_columns"] == ["answer"]


def test_an_import_does_not_publish_again_what_the_settings_withdrew(importing, client):
    importing()
    benchmark = importing({"public_columns": ["answer"]}).version.benchmark
    assert "ANSWER" in everything(client, ["/benchmarks/photos/download.zip"])

    form_class = modelform_factory(Benchmark, BenchmarkForm, fields=["public_columns", "private_columns"])
    assert not form_class({"public_columns": "answer", "private_columns": "Answer"}, instance=benchmark).is_valid()
    form_class({"public_columns": ""}, instance=fresh(benchmark)).save()
    importing({"public_columns": ["answer"]})
    assert "ANSWER" not in everything(client, ["/benchmarks/photos/download.zip"])


def test_a_private_benchmark_is_there_for_curators_alone(importing, client, api, curator, ada, fake):
    entry = with_entries(importing(), ada, fake)
    importing(private=True)
    texts, sources = addresses(entry)
    client.force_login(ada)

    open_pages = [url for url in [*texts, *sources] if client.get(url).status_code != 404]
    assert open_pages == [
        "/",
        "/leaderboards/",
        "/judges/fake/",
        "/api/v1/benchmarks/",
        "/api/v1/boards/",
        "/api/v1/entries/",
    ]
    assert "photos" not in everything(client, [*open_pages, "/uploads/", "/uploads/new/"])
    refused = api(ada).post("/api/v1/uploads/", {"benchmark": "photos", "file": as_file(outputs())}, "multipart")
    assert "known: none yet" in refused.json()["detail"]
    assert {curator.get(url, follow=True).status_code for url in [*texts, *sources]} == {200}

    assert importing().version.benchmark.private, "another import does not publish it"
    importing(private=False)
    assert client.get(entry.get_absolute_url()).status_code == 200


def test_an_upload_that_was_waiting_does_not_enter_a_benchmark_that_is_now_private(importing, ada):
    upload = checked(ada, importing(), outputs())
    importing(private=True)
    with pytest.raises(RefusalError, match="has been made private"):
        receiving.confirm(fresh(upload), {"Alpha": "Alpha"})


def test_an_import_says_what_is_public_and_what_it_did_not_understand(fake, tmp_path, command):
    about = {"licnese": "Ours", "secret": True, "private_columns": ["answer", "notes"], "public_columns": "hint"}
    _, out, _ = command("import_benchmark", unpacked(tmp_path / "photos", files(**about)))
    assert "the key 'licnese' is not known, and was ignored. Did you mean 'licence'?" in out
    assert "the key 'secret' is not known" in out
    assert "no case has an extra column 'notes' to keep private." in out
    assert "no case has an extra column 'hint' to make public." in out
    assert "sources, the column 'source_prompt'. Not public: the column 'answer'." in out


def test_a_mistyped_private_column_publishes_nothing(importing):
    with pytest.raises(RefusalError, match="Did you mean 'answer'"):
        importing({"private_columns": ["anwser"]})
    assert not Benchmark.objects.exists()


def test_the_settings_refuse_a_mistyped_private_column(importing):
    benchmark = importing().version.benchmark
    form_class = modelform_factory(Benchmark, BenchmarkForm, fields=["private_columns"])
    form = form_class({"private_columns": "source_promt"}, instance=benchmark)
    assert "Did you mean 'source_prompt'?" in form.errors["private_columns"][0]
    assert form_class({"private_columns": "source_prompt, yet_to_come"}, instance=benchmark).is_valid()


def test_a_later_import_can_only_keep_more_back(importing):
    importing()
    assert importing({"download": "none", "private": True}).version.benchmark.download == "none"
    benchmark = importing({"download": "all", "private": False}).version.benchmark
    assert benchmark.download == "none"
    assert benchmark.private is True
    with pytest.raises(RefusalError, match="'private' must be true or false"):
        importing({"private": "maybe"})


def test_a_zip_in_the_admin_keeps_its_licence_and_limits(curator, client, version):
    content = files([("add", "0009")], download="none", licence="No redistribution", privat=True)
    curator.post(reverse("admin:import-zip", args=[version.benchmark_id]), {"file": as_file(content)})
    drain("curation")
    url = reverse("admin:import", args=[CaseImport.objects.get().pk])
    preview = curator.get(url).text
    assert "The zip sets download to: none" in preview
    assert "Did you mean &#x27;private&#x27;?" in preview
    assert fresh(version.benchmark).download == "all", "a preview changes nothing"

    curator.post(url)
    assert "No redistribution" in client.get("/benchmarks/toy/").text
    assert client.get("/benchmarks/toy/download.zip").status_code == 404


def test_a_download_takes_the_same_queries_for_any_size_and_is_limited(importing, client):
    counts = []
    for cases in (CASES, [("add", f"{number:04}") for number in range(20)]):
        importing(cases=cases)
        with CaptureQueriesContext(connection) as queries:
            client.get("/benchmarks/photos/download.zip").getvalue()
        counts.append(len(queries))
    assert counts[0] == counts[1]
    statuses = [client.head("/benchmarks/photos/download.zip").status_code for _ in range(59)]
    assert statuses == [200] * 58 + [429]


def test_removing_a_benchmark_leaves_only_what_others_use(importing, board, ada, fake, command, curator):
    kept = judged(ada, board, outputs())
    before = (stored_files(), Asset.objects.count(), Verdict.objects.count(), Run.objects.count())
    photos = importing()
    with_entries(photos, ada, fake)
    checked(ada, photos, outputs("Waiting"))
    curator.start(photos.version.benchmark)

    status, out, _ = command("remove_benchmark", "photos")
    assert status == 1
    assert "2 of them published" in out
    assert Benchmark.objects.count() == 2
    assert command("remove_benchmark", "photos", "--yes")[0] == 0
    assert (stored_files(), Asset.objects.count(), Verdict.objects.count(), Run.objects.count()) == before
    assert Upload.objects.count() == 1
    assert LogEntry.objects.count() == 0
    assert fresh(kept).state == "done"


def test_removing_a_benchmark_deletes_the_features_that_hold_its_sources(version, command):
    features = backend_options().feature_disk().folder
    features.mkdir(parents=True, exist_ok=True)
    (features / "a source").touch()

    assert command("remove_benchmark", "toy", "--yes")[0] == 0
    assert not features.exists()


def test_only_an_admin_removes_one_and_must_type_its_slug(version, curator, admin_client):
    url = reverse("admin:remove-benchmark", args=[version.benchmark_id])
    assert curator.post(url, {"slug": "toy"}).status_code == 403
    assert "Nothing was removed" in admin_client.post(url, {"slug": "to"}).text
    assert [admin_client.post(url, {"slug": "toy"}).status_code for _ in range(2)] == [302, 302]
    assert Benchmark.objects.count() == 0
    assert stored_files() == set()
