"""A process dies, stalls or is overtaken."""

import socket

import httpx2
import pytest
from django.db import transaction

from benchmarks.services import drafts
from benchmarks.services.versions import freeze
from judging.models import Job, Presence, Verdict
from judging.queue.processes import wake_judge_workers
from leaderboard.accounts.tokens import create_token
from leaderboard.entries import deleting, publishing
from leaderboard.models import Entry, Upload
from leaderboard.uploads import receiving
from tests.faults.conftest import CASES, OVERALL, assert_undisturbed, files_of, mid_batch, recovering
from tests.leaderboard.api.test_tus import CREATE
from tests.support.files import poison, zipped
from tests.support.flows import as_file, drain, fresh, queued
from tests.support.installation import wait_until

pytestmark = pytest.mark.slow


def test_a_worker_is_killed_in_a_batch(cluster, entries):
    cluster.start("sweep", "judge")
    mid_batch()
    cluster.kill("judge")
    with recovering():
        cluster.start("judge")
        assert_undisturbed()


def test_a_worker_stalls_until_its_work_is_taken_over_and_then_wakes(cluster, entries):
    cluster.start("sweep", "judge")
    mid_batch()
    stalled = cluster.processes["judge"]
    with transaction.atomic():  # on SQLite, one that stalled inside a write would hold up everybody
        stalled.suspend()
    with recovering():
        cluster.start("judge 2")
        assert_undisturbed()
    before = list(Verdict.objects.order_by("pk").values())
    cluster.kill("judge 2")
    stalled.resume()
    queued(entries[0].submission.uploader, entries[0].board, files_of("Gamma"))
    assert_undisturbed(3)
    assert list(Verdict.objects.filter(pk__in=[one["key"] for one in before]).order_by("pk").values()) == before


def test_the_web_server_is_killed_in_an_upload(cluster, board, ada):
    cluster.start("web", "sweep", "intake", "judge")
    data, token = zipped(files_of("Alpha")), create_token(ada, "test")[1]
    headers = {"Authorization": f"Bearer {token}", "Tus-Resumable": "1.0.0"}
    piece = headers | {"Content-Type": "application/offset+octet-stream"}
    start = headers | CREATE | {"Upload-Length": str(len(data))}
    path = httpx2.post(f"{cluster.url}/api/v1/tus/", headers=start, timeout=60).headers["Location"]
    httpx2.patch(cluster.url + path, content=data[:9000], headers=piece | {"Upload-Offset": "0"}, timeout=60)
    with socket.create_connection(("127.0.0.1", cluster.port)) as wire:
        rest = piece | {"Host": "127.0.0.1", "Upload-Offset": 9000, "Content-Length": len(data) - 9000}
        lines = [f"PATCH {path} HTTP/1.1", *(f"{name}: {value}" for name, value in rest.items()), "", ""]
        wire.sendall("\r\n".join(lines).encode() + data[9000:20_000])
        httpx2.get(f"{cluster.url}/healthz")
        cluster.kill("web")
    with recovering():
        cluster.start("web")
        offset = httpx2.head(cluster.url + path, headers=headers, timeout=60).headers["Upload-Offset"]
        assert offset == "9000"
        httpx2.patch(cluster.url + path, content=data[9000:], headers=piece | {"Upload-Offset": offset}, timeout=60)
        receiving.confirm(wait_until(Upload.objects.filter(state="checked").first), {"Alpha": "Alpha"})
        assert_undisturbed(1)


def test_the_intake_worker_is_killed_while_it_stores(cluster, board, ada):
    upload = receiving.receive(ada, board, as_file(files_of("Alpha")))
    drain("intake")
    receiving.confirm(fresh(upload), {"Alpha": "Alpha"})
    cluster.start("sweep", "intake", "judge")
    wait_until(Upload.objects.filter(attempts=1).exists)
    cluster.kill("intake")
    with recovering():
        cluster.start("intake")
        assert_undisturbed(1)


def test_every_message_comes_many_times(cluster, board, ada):
    cluster.start("intake", "intake 2", "judge", "judge 2")
    wait_until(lambda: Presence.objects.alive().count() == 4)
    upload = receiving.receive(ada, board, as_file(files_of("Alpha")))

    def again():
        receiving.wake_intake_worker(upload)
        wake_judge_workers(board.judge_id)

    wait_until(lambda: again() or fresh(upload).state == "checked")
    receiving.confirm(fresh(upload), {"Alpha": "Alpha"})
    with recovering():
        assert_undisturbed(1, again)
    assert Entry.objects.count() == 1
    assert set(Job.objects.values_list("attempts", flat=True)) == {1}


def test_publishing_deleting_and_freezing_during_a_run(cluster, entries, ada):
    board, (kept, deleted) = entries[0].board, entries
    private = queued(ada, board, files_of("Gamma"), private=True)
    Job.objects.exclude(run=private.run).update(available_at="2999-01-01T00:00Z")
    cluster.start("sweep", "curation", "judge", "judge 2")
    wait_until(lambda: fresh(private).standing)
    Job.objects.update(available_at="2000-01-01T00:00Z")
    wait_until(Job.objects.filter(run=deleted.run).exclude(lease="").exists)
    with recovering():
        deleting.delete(deleted.submission)
        publishing.publish(fresh(private), ada, {"rewritten": False, "trained_on": False}, consent=True)
        draft = drafts.open_draft(board.version.benchmark)
        drafts.move_cases([draft.cases.first()], drafts.category_named(draft, "other"))
        freeze(draft)
        assert_undisturbed(4)
    assert Entry.objects.published().count() == 4
    assert fresh(kept).standing.overall == pytest.approx(OVERALL)
    assert cluster.all_alive() is True


def test_a_case_kills_its_worker_every_time(cluster, board, ada, bob):
    files = files_of("Alpha")
    bad = queued(ada, board, files | {next(iter(files)): poison()})
    good = queued(bob, board, files_of("Beta"))
    cluster.start("sweep", "judge")
    wait_until(Job.objects.filter(attempts=1).exists)
    with recovering():
        wait_until(lambda: cluster.restart_dead() or fresh(good).standing)
    with recovering():
        assert_undisturbed(1, cluster.restart_dead)
    assert fresh(bad).run.state == "failed"
    assert fresh(bad).standing is None
    assert list(Job.objects.unanswered().values_list("case__key", flat=True)) == [CASES[0][1]]


def test_a_worker_that_has_lost_its_gpu_ends_and_spoils_no_other_case(cluster, board, ada):
    files = files_of("Alpha")
    queued(ada, board, files | {next(iter(files)): poison()})
    cluster.environment["LOSES_DEVICE"] = "1"
    cluster.start("judge")
    assert cluster.processes["judge"].wait(60) != 0
    assert sorted(Job.objects.values_list("attempts", flat=True)) == [0] * 8 + [1] * 2
