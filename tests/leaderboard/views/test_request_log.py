import logging

import pytest

from leaderboard import middleware


@pytest.fixture
def logged(caplog):
    caplog.set_level(logging.INFO)
    return lambda: [record for record in caplog.records if record.name == middleware.__name__]


def test_a_request_is_logged_with_its_time_and_without_its_secrets(client, board, site, logged):
    site.EDITRANK_LOG_REQUESTS = True
    for path in (f"/boards/{board.pk}/?q=SECRET", "/review/SECRET/", "/SECRET", "/healthz"):
        client.get(path)

    page, review, nowhere = logged()
    assert page.getMessage().startswith(f"GET /boards/<int:pk>/ pk={board.pk} 200 in ")
    assert page.ids == {"pk": board.pk}
    assert page.milliseconds > 0
    assert review.route == "/review/<slug:key>/"
    assert review.status == 404
    assert nowhere.route == "(no route)"
    assert not any("SECRET" in str(vars(record)) for record in logged())


def test_otherwise_only_slow_requests_are_logged(client, board, logged, monkeypatch):
    monkeypatch.setattr(middleware, "SLOW_SECONDS", 3600)
    client.get("/")
    monkeypatch.setattr(middleware, "SLOW_SECONDS", 0)
    client.get("/leaderboards/")
    assert [(record.levelname, record.route) for record in logged()] == [("WARNING", "/leaderboards/")]
