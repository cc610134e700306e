"""A service goes away or fills up. Every process must outlive that, and no attempt be spent on it."""

from contextlib import contextmanager

import httpx2
import pytest
from django.core.cache import cache
from django.db import connection

from judging.models import Job, Presence
from leaderboard.accounts.tokens import create_token
from leaderboard.models import Upload
from leaderboard.uploads import receiving
from tests.faults.conftest import assert_undisturbed, files_of, mid_batch, outlast_the_attempts, recovering
from tests.support.files import zipped
from tests.support.flows import checked
from tests.support.installation import wait_until

pytestmark = pytest.mark.slow


@contextmanager
def away(server):
    server.stop()
    try:
        yield
    finally:
        server.start()
        connection.close()


@contextmanager
def unmounted(folder):
    moved = folder.rename(folder.with_name("elsewhere"))
    try:
        yield
    finally:
        moved.rename(folder)


@pytest.fixture
def busy(cluster, entries, ada):
    """Two runs are under way, and a third model waits to be confirmed."""
    upload = checked(ada, entries[0].board, files_of("Gamma"))
    cluster.start("web", "sweep", "intake")
    wait_until(lambda: Presence.objects.alive().count() == 2 and not is_away(cluster))
    cluster.start("judge")
    mid_batch()
    yield upload
    assert cluster.all_alive() is True
    assert Job.objects.filter(attempts__gt=2).count() == 0
    assert is_away(cluster) == []


def is_away(cluster):
    answer = httpx2.get(f"{cluster.url}/readyz", timeout=60)
    assert (answer.status_code == 200) == answer.json()["ok"]
    return [name for name in ("database", "broker", "storage") if not answer.json()[name]]


@pytest.mark.services
def test_redis_is_flushed(cluster, busy):
    receiving.confirm(busy, {"Gamma": "Gamma"})
    for _ in range(20):
        cache.clear()
    with recovering():
        assert_undisturbed(3)


@pytest.mark.services
def test_redis_is_restarted(cluster, busy, services):
    with away(services.redis):
        receiving.confirm(busy, {"Gamma": "Gamma"})
        assert is_away(cluster) == ["broker"]
        assert httpx2.get(cluster.url, timeout=60).status_code == 200
        assert httpx2.get(f"{cluster.url}/api/v1/benchmarks/", timeout=60).status_code == 503
        outlast_the_attempts()
    with recovering():
        assert_undisturbed(3)


@pytest.mark.services
def test_postgresql_is_restarted(cluster, busy, services):
    receiving.confirm(busy, {"Gamma": "Gamma"})
    with away(services.postgres):
        page = httpx2.get(cluster.url, timeout=60)
        assert page.status_code == 503
        assert "away for a moment" in page.text
        assert is_away(cluster) == ["database"]
        assert httpx2.get(f"{cluster.url}/healthz").status_code == 200
        outlast_the_attempts()
    with recovering():
        assert_undisturbed(3)


def test_the_storage_is_lost_for_a_while(cluster, busy, services, site):
    with away(services.s3) if services else unmounted(site.MEDIA_ROOT):
        receiving.confirm(busy, {"Gamma": "Gamma"})
        assert is_away(cluster) == ["storage"]
        outlast_the_attempts()
    with recovering():
        assert_undisturbed(3)


def test_writes_fail_with_no_space_left(cluster, busy, bob):
    cluster.full_flag.touch()
    receiving.confirm(busy, {"Gamma": "Gamma"})
    answer = httpx2.post(
        f"{cluster.url}/api/v1/uploads/",
        headers={"Authorization": f"Bearer {create_token(bob, 'test')[1]}"},
        data={"benchmark": "toy"},
        files={"file": ("delta.zip", zipped(files_of("Delta")))},
        timeout=60,
    )
    assert answer.status_code == 503
    assert answer.headers["Retry-After"] == "10"
    assert bob.uploads.count() == 1
    assert_undisturbed(2)
    outlast_the_attempts()
    assert Upload.objects.get(pk=busy.pk).state == "storing"
    cluster.full_flag.unlink()
    with recovering():
        assert_undisturbed(3)
