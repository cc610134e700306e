from django.db import OperationalError, connection
from prometheus_client.parser import text_string_to_metric_families

from editrank.judges.base import Failed
from judging.queue.processes import announce
from tests.support.files import outputs
from tests.support.flows import exhaust, queued

PAGE = "/admin/judging/presence/"


def test_health_and_readiness(client, board):
    assert client.get("/healthz").json() == {"ok": True}
    assert client.get("/readyz").json() == {"ok": True, "database": True, "storage": True, "broker": True}


def test_a_lost_database_is_not_blamed_on_the_storage(client, board):
    def refuse(*_):
        raise OperationalError

    with connection.execute_wrapper(refuse):
        assert client.get("/readyz").json() == {"ok": False, "database": False, "storage": True, "broker": True}


def test_metrics_need_the_token_and_show_the_queue(client, ada, board, site):
    queued(ada, board, outputs())
    announce("judge")
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 403
    site.EDITRANK_METRICS_TOKEN = "right"
    assert client.get("/metrics", headers={"Authorization": "Bearer wrong"}).status_code == 403
    families = text_string_to_metric_families(client.get("/metrics", headers={"Authorization": "Bearer right"}).text)
    found = {(one.name, *sorted(one.labels.values())[-1:]): one.value for family in families for one in family.samples}
    judge = max("fake", board.judge.short_fingerprint)
    assert [found[f"editrank_judge_{name}", judge] for name in ("workers", "open_runs", "waiting_jobs")] == [1, 1, 4]
    assert found["editrank_processes", "sweep"] == 0
    assert found["editrank_up", "storage"] == 1


def test_the_admins_page_shows_workers_queue_and_failures(admin_client, client, ada, bob, board, fake):
    fake.meddle = lambda request: Failed("<No>.")
    queued(ada, board, outputs())
    assert "None can run it" in admin_client.get(PAGE).text
    exhaust()
    page = admin_client.get(PAGE).text
    for text in ("Not running: intake, curation, sweep.", "4 questions. Case 0001: &lt;No&gt;.", "Running for"):
        assert text in page
    bob.is_staff = True
    bob.save()
    client.force_login(bob)
    assert client.get(PAGE).status_code == 403
