"""A board on its authors' own page: framed, read by script, or exported."""

import io
import json
import re
import zipfile

from benchmarks.services.versions import rename_category
from tests.support.files import outputs
from tests.support.flows import judged


def test_only_the_plain_table_can_be_framed_and_it_is_the_same_for_everyone(board, ada, client, curator):
    judged(ada, board, outputs("<b>Low", (1, 1, 5, 5)))
    judged(ada, board, outputs("High", (4, 4, 4, 4)))
    judged(ada, board, outputs("Secret"), private=True)
    client.force_login(ada)

    response = client.get("/benchmarks/toy/embed/")
    assert "X-Frame-Options" not in response
    assert "frame-ancestors *" in response["Content-Security-Policy"]
    assert re.findall(r"noopener\"\s*>(\S+)</a>", response.text) == ["High", "&lt;b&gt;Low"]
    assert "High" not in client.get("/benchmarks/toy/embed/?category=remove&top=1").text
    assert client.get(board.get_absolute_url())["X-Frame-Options"] == "DENY"

    type(board.version.benchmark).objects.update(private=True)
    assert curator.get("/benchmarks/toy/embed/").status_code == 404


def test_a_renamed_category_shows_its_new_name_at_once(board, client):
    pages = ("/benchmarks/toy/", "/benchmarks/toy/embed/", board.get_absolute_url())
    for page in pages:
        client.get(page)

    rename_category(board.version.categories.get(key="remove"), "Erasing")

    for page in pages:
        assert re.search(r">\s*Erasing\s*</a>", client.get(page).text), page


def test_other_sites_can_read_the_api_and_exports_but_never_as_a_user(board, ada, api):
    def allowed(response):
        assert "Access-Control-Allow-Credentials" not in response
        return response.get("Access-Control-Allow-Origin")

    assert allowed(api().get(f"/api/v1/boards/{board.pk}/standings/")) == "*"
    assert allowed(api().get(f"/boards/{board.pk}/export/standings.json")) == "*"
    assert allowed(api(ada).get("/api/v1/account/")) is None
    assert allowed(api().options("/api/v1/entries/")) is None
    assert allowed(api(ada).post("/api/v1/entries/1/withdraw/")) is None


def test_the_export_needs_no_server(board, ada, client, command, tmp_path):
    judged(ada, board, outputs())
    folder = tmp_path / "pages"
    assert command("export_board", "toy", "--out", folder)[0] == 0

    for page in folder.glob("*.html"):
        text = page.read_text()
        assert "Alpha" in text
        assert "<script" not in text
        assert all((folder / link).exists() for link in re.findall(r'href="(?!http)([^"]+)"', text))
    assert json.loads((folder / "standings.json").read_text())["fingerprint"] == board.judge.fingerprint

    archive = zipfile.ZipFile(io.BytesIO(client.get(f"/boards/{board.pk}/export/pages.zip").getvalue()))
    assert sorted(archive.namelist()) == sorted(path.name for path in folder.iterdir())
    assert len(archive.namelist()) == 7
