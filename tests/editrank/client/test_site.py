"""Which failed requests are tried again, and after how long."""

import json

import httpx2
import pytest

from editrank.client import site as site_module
from editrank.client.site import Site
from editrank.errors import RefusalError


@pytest.fixture
def waits(monkeypatch):
    seconds = []
    monkeypatch.setattr(site_module, "sleep", seconds.append)
    return seconds


@pytest.fixture
def site_answering(monkeypatch):
    def make(*statuses):
        responses = (httpx2.Response(status, json={"detail": f"Status {status}."}) for status in statuses)
        monkeypatch.setattr(httpx2.Client, "request", lambda *args, **options: next(responses))
        return Site("https://site.invalid")

    return make


def test_waits_double_up_to_half_a_minute(site_answering, waits, caplog):
    site = site_answering(200, 429, *[503] * 6, 200)
    site.get("a/")
    assert site.get("a/") == {"detail": "Status 200."}
    assert waits == [1, 2, 4, 8, 16, 30, 30]
    assert caplog.messages[0] == "Status 429. Trying again in 1 s."


def test_a_site_that_has_never_answered_gets_one_try(site_answering, waits):
    with pytest.raises(RefusalError, match="Status 503"):
        site_answering(503).get("a/")
    assert waits == []


@pytest.mark.parametrize(("status", "patience"), [(429, 600), (400, 600), (503, 0)])
def test_a_refused_post_or_spent_patience_ends_the_tries(site_answering, waits, monkeypatch, status, patience):
    monkeypatch.setattr(site_module, "PATIENCE_SECONDS", patience)
    site = site_answering(200, status)
    site.get("a/")
    with pytest.raises(RefusalError, match=f"Status {status}"):
        site.post("a/", {})
    assert waits == []


@pytest.mark.parametrize("end", ["", "/", "/api/v1", "/api/v1/"])
def test_the_address_of_the_api_means_its_site(end):
    assert Site(f"https://site.invalid/rank{end}").url == "https://site.invalid/rank"


@pytest.mark.parametrize(
    "answer", [{"hello": "world"}, [], None, 3, {"results": ["a"]}, {"results": [{"slug": "toy"}]}]
)
def test_another_programs_json_is_refused(monkeypatch, answer):
    response = httpx2.Response(200, content=json.dumps(answer))
    monkeypatch.setattr(httpx2.Client, "request", lambda *args, **options: response)
    site = Site("https://site.invalid")

    with pytest.raises(RefusalError, match="does not answer as an EditRank site does"):
        site.must_confirm_email()
    with pytest.raises(RefusalError, match="does not answer as an EditRank site does"):
        site.expected("toy", None)
