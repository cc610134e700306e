import re

import pytest
from django.core.files.base import ContentFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from benchmarks.models import Benchmark
from benchmarks.services import drafts, versions
from benchmarks.services.imports import import_cases
from editrank.cases.folder import read_dataset
from leaderboard.entries import deleting
from leaderboard.models import Board, Challenge, Output
from leaderboard.models.boards import mark_boards_changed
from leaderboard.standings.gallery import sample_edits
from leaderboard.views import home
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.pages import compact_html


@pytest.fixture
def add_board(fake, tmp_path):
    """Adds a benchmark whose board ranks that many models."""
    folder = write_benchmark(tmp_path / "cases")

    def add(name, models):
        board = import_cases(read_dataset(folder).records, slug=name.lower(), name=name).version.boards.get()
        for number in range(models):
            add_entry(board, f"{name} model {number}", 0.9 - number / 10)
        return board

    return add


def add_starter(add_board, models):
    benchmark = add_board("Starter", models).version.benchmark
    benchmark.sample_outputs.save("starter-sample.zip", ContentFile(b""))


def headings(response):
    """The names of the page's leaderboards in order, each followed by its tags."""
    html = compact_html(response)
    found = re.findall(r"<h1>([^<]* leaderboard.*?)</h1>|<h3>(<a .*?)</h3>", html)
    return [" ".join(re.sub("<.*?>", " ", first or other).split()) for first, other in found]


def top_models(response):
    table = re.search(r"<tbody>.*?</tbody>", compact_html(response))[0]
    return re.findall(r'<a href="/entries/\d+/">(.*?)</a>', table)


def test_opens_on_the_fullest_real_board_and_ends_on_the_starter(client, curator, add_board):
    add_starter(add_board, 3)
    add_board("Few", 1)
    add_board("Many", 2)
    add_board("Secret", 3)
    Benchmark.objects.filter(slug="secret").update(private=True)

    assert headings(client.get("/")) == ["Many leaderboard", "Few", "Starter demo"]
    assert headings(client.get("/leaderboards/")) == ["Many", "Few", "Starter demo"]
    assert "Secret" not in client.get("/").text + client.get("/leaderboards/").text
    assert headings(curator.get("/")) == ["Many leaderboard", "Few", "Secret private", "Starter demo"]


def test_the_starter_opens_the_page_only_while_it_is_alone(client, add_board):
    add_starter(add_board, 1)
    assert headings(client.get("/")) == ["Starter leaderboard demo"]

    add_board("Real", 0)
    page = client.get("/")
    assert headings(page) == ["Real leaderboard", "Starter demo"]
    assert "Yours can be the first" in page.text


def test_a_real_benchmark_may_be_called_starter(client, add_board):
    add_board("Starter", 0)
    assert headings(client.get("/")) == ["Starter leaderboard"]


@pytest.mark.parametrize("path", ["/", "/leaderboards/"])
def test_an_empty_site_says_so(client, site, path):
    page = client.get(path).text
    assert "There is no leaderboard yet" in page
    assert '<a href="/leaderboards/">Leaderboards</a>' in page


def test_ranks_by_the_headline_and_says_who_judges(client, board, monkeypatch):
    # Timid keeps the picture well, but hardly follows the instruction.
    add_entry(board, "Bold", 0.6, organisation="Lab <One>")
    timid = add_entry(board, "Timid", 0.95)
    for piece in timid.standing.slices.all():
        piece.figures["metrics"]["strict"][0] = 0.5
        piece.save()

    for headline, expected in (("overall", ["Timid", "Bold"]), ("strict", ["Bold", "Timid"])):
        Board.objects.update(headline=headline)
        mark_boards_changed()
        page = client.get("/")
        assert top_models(page) == expected
        assert f"<b>{expected[0]}</b>" in page.text
        assert f"Edits by {expected[0]}" in page.text

    assert "Lab &lt;One&gt;" in page.text
    assert "only as far as it followed the instruction" in compact_html(page)
    assert f'<a href="/judges/{board.judge.fingerprint}/">' in page.text
    assert "An AI judge" in page.text


@pytest.mark.parametrize(
    ("download", "originals", "instructions"),
    [("all", True, True), ("instructions", False, True), ("none", False, False)],
)
def test_edits_show_only_what_the_benchmark_shares(client, board, download, originals, instructions):
    entry = add_entry(board, "Alpha", 0.8)
    Benchmark.objects.update(download=download)

    page = client.get("/").text
    assert ("/source/" in page) == originals
    assert ("thing 000" in page) == instructions

    links = re.findall(rf'href="(/boards/{board.pk}/cases/\d+/\?entry={entry.pk})"', page)
    assert len(links) == home.EDITS_SHOWN

    pictures = re.findall(r'<img\s+src="(/(?:cases|entries)/[^"]+)"', page)
    assert {client.get(address).status_code for address in [links[0], *pictures]} == {200}


def test_copies_and_unreadable_files_are_no_sample_edits(board):
    entry = add_entry(board, "Alpha", 0.8)
    Output.objects.filter(case__key="0001").update(unchanged=True)
    Output.objects.filter(case__key="0003").update(asset=None, problem="is empty")
    assert [output.case.key for output in sample_edits(board, entry, 3)] == ["0002", "0004"]

    Output.objects.update(unchanged=True)
    assert sample_edits(board, entry, 3) == []


def test_queries_grow_with_neither_models_nor_benchmarks(admin_client, add_board, monkeypatch):
    monkeypatch.setattr(home, "OTHER_BOARDS_SHOWN", 2)
    first = add_board("First", 2)
    addresses = [
        "/",
        "/leaderboards/",
        "/api/v1/benchmarks/",
        "/api/v1/boards/",
        f"/judges/{first.judge.fingerprint}/",
        "/admin/",
        "/admin/benchmarks/benchmark/",
        "/admin/benchmarks/case/",
    ]

    def add_one_of_each_kind(name):
        """A benchmark with two versions, and final results from which an entry was deleted."""
        benchmark = add_board(name, 1).version.benchmark
        draft = drafts.open_draft(benchmark)
        drafts.retire_cases(draft.cases.filter(key="0001"))
        versions.freeze(draft)

        final = add_board(f"{name}-final", 2)
        Challenge.objects.create(benchmark=benchmark, final=final.version.benchmark, revealed_at=timezone.now())
        deleting.delete(final.entries.first().submission)

    def uncached_queries(address):
        mark_boards_changed()
        with CaptureQueriesContext(connection) as captured:
            assert admin_client.get(address).status_code == 200
        return len(captured)

    add_one_of_each_kind("Second")
    before = {address: uncached_queries(address) for address in addresses}

    for number in range(5):
        add_entry(first, f"More {number}", 0.5)
    add_one_of_each_kind("Third")

    assert [address for address in addresses if uncached_queries(address) > before[address]] == []
    assert len(top_models(admin_client.get("/"))) == home.MODELS_SHOWN
    assert "See all leaderboards" in admin_client.get("/").text
