"""Each way in which a table reaches a site holds it to the site's limits."""

from django.urls import reverse

from leaderboard.models import CaseImport
from tests.support.files import outputs
from tests.support.flows import as_file, drain
from tests.support.oversized import json_row, parquet

LONG_CELL = json_row(note="a" * 1_000_001)
CAUSE = "'note' is longer than the limit of 1,000,000 characters."


def test_the_command(db, command, tmp_path):
    (tmp_path / "cases.json").write_bytes(LONG_CELL)
    status, _, error = command("import_benchmark", tmp_path / "cases.json", "--slug", "long")
    assert status == 1
    assert CAUSE in error


def test_a_zip_in_the_admin(curator, version):
    curator.post(reverse("admin:import-zip", args=[version.benchmark_id]), {"file": as_file({"cases.json": LONG_CELL})})
    drain("curation")
    assert CAUSE in CaseImport.objects.get().message


def test_the_details_of_baselines(admin_client, board):
    data = {"board": board.pk, "file": as_file(outputs()), "table": as_file(parquet(100_001), "models.parquet")}
    page = admin_client.post(reverse("admin:add-baselines", args=[board.version.benchmark_id]), data)
    assert "models.parquet: the table has more than the limit of 100,000 rows." in page.text
