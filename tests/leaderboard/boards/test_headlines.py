"""Which score a board leads with, and which addresses follow that."""

import json
from importlib import import_module

import pytest
from django.apps import apps
from django.urls import reverse

from benchmarks.models import Benchmark
from editrank.known.unieditbench import importer
from leaderboard.boards.opening import choose_headline
from leaderboard.models import Board
from leaderboard.operations.starter import DESCRIPTION
from tests.support.crowd import add_entry
from tests.support.files import CASES, write_benchmark
from tests.support.flows import fresh, imported


@pytest.mark.parametrize(
    ("about", "headline"),
    [({"name": "Mine"}, "strict"), ({"url": importer.ABOUT["url"]}, "overall"), ({"protocol": "gedit"}, "overall")],
)
def test_only_ones_own_benchmark_under_a_lenient_protocol_leads_with_the_strict_score(fake, tmp_path, about, headline):
    folder = write_benchmark(tmp_path / "any-name")
    (folder / "benchmark.json").write_text(json.dumps(about))
    assert imported(folder).headline == headline


def test_an_admin_chooses_the_headline_and_the_next_version_inherits_it(admin_client, board, tmp_path):
    address = reverse("admin:board-headline", args=[board.pk])
    assert "followed the instruction" in admin_client.post(address, {"headline": "best"}).text
    assert fresh(board).headline == "strict"

    admin_client.post(address, {"headline": "overall"})
    folder = write_benchmark(tmp_path / "more", [*CASES, ("add", "0005")])
    later = imported(folder, slug=board.version.benchmark.slug)
    assert later.version.number == 2
    assert later.headline == "overall"


def test_pages_follow_the_headline_and_links_exports_and_the_api_do_not(client, board):
    entry = add_entry(board, "Alpha", 0.6)
    page = board.get_absolute_url()

    state = client.get(page).context["state"]
    assert state.view.metric == "strict"
    assert client.get(page, {"at": "2100-01-01"}).context["state"].view.metric == "overall"
    assert b'"ranked_by": "overall"' in client.get(f"{page}export/standings.json").getvalue()
    assert client.get(f"/api/v1/boards/{board.pk}/").json()["headline"] == "strict"
    assert client.get(f"/api/v1/boards/{board.pk}/standings/").json()["results"][0]["entry"] == entry.pk

    choose_headline(board, "overall")
    assert "sort=strict" in state.permanent_link
    assert client.get(page).context["state"].view.metric == "overall"


@pytest.mark.parametrize(("description", "headline"), [(DESCRIPTION, "strict"), ("An admin's own.", "overall")])
def test_the_migration_changes_the_starter_alone(board, description, headline):
    Board.objects.update(headline="overall")
    Benchmark.objects.update(slug="starter", description=description)

    import_module("leaderboard.migrations.0012_starter_headline").lead_with_the_strict_score(apps, None)
    assert fresh(board).headline == headline
