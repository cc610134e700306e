"""Backups of a site at work, restored by the real command into the other kind of site or the same."""

import httpx2
import pytest
from django.db import connection
from django.urls import reverse

from leaderboard.models import Board, User
from tests.faults.conftest import OVERALL, assert_undisturbed, files_of, mid_batch
from tests.support.files import outputs, write_benchmark
from tests.support.flows import checked, queued
from tests.support.installation import Installation, wait_until

pytestmark = pytest.mark.slow


def test_a_backup_of_a_site_at_work_finishes_that_work_on_one_machine(cluster, entries, ada, command, tmp_path):
    checked(ada, entries[0].board, files_of("Gamma"))
    cluster.start("sweep", "judge")
    mid_batch()
    assert command("backup", tmp_path / "backup")[0] == 0
    assert_undisturbed()

    variables = {"DJANGO_SETTINGS_MODULE": "tests.support.live_settings", "EDITRANK_LEASE_SECONDS": "4"}
    copy = Installation(tmp_path / "copy", EDITRANK_STARTER="false", **variables)
    assert copy.run("restore", tmp_path / "backup").returncode == 0
    assert copy.query("select count(*) > 0 from judging_job where verdict_id is null") == [(1,)]
    confirm = (
        "from leaderboard.uploads.receiving import *; confirm(Upload.objects.get(state='checked'), {'Gamma': 'G'})"
    )
    assert copy.run("shell", "-c", confirm).returncode == 0
    with copy.serving():
        wait_until(lambda: len(copy.query("select 1 from leaderboard_standing")) == 3, 120)
    assert copy.overall_scores() == [pytest.approx(OVERALL)] * 3


@pytest.mark.services
def test_a_site_moves_from_sqlite_to_postgresql_and_s3(cluster, command, client, tmp_path):
    variables = {"DJANGO_SETTINGS_MODULE": "tests.support.live_settings", "EDITRANK_JUDGE": "waiting"}
    old = Installation(tmp_path / "old", EDITRANK_UNCHANGED_ROW="true", EDITRANK_STARTER="false", **variables)
    old.run("import_benchmark", write_benchmark(tmp_path / "toy"))
    with old.serving():
        wait_until(lambda: old.query("select 1 from leaderboard_standing"), 120)
        before = httpx2.get(f"{old.url}/api/v1/boards/1/standings/").json()["results"]
        assert old.run("backup", tmp_path / "backup").returncode == 0

    assert connection.vendor == "postgresql"
    assert command("restore", tmp_path / "backup")[0] == 0
    after = client.get("/api/v1/boards/1/standings/").json()["results"]
    assert [one["scores"] for one in after] == [one["scores"] for one in before] != []
    assert client.get(reverse("case-source", args=[1, "small"])).status_code == 200
    assert queued(User.objects.create_user("ada"), Board.objects.get(), outputs()).pk == 2
