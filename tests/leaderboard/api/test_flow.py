from rest_framework.throttling import SimpleRateThrottle

from leaderboard.models import User
from tests.support.files import outputs
from tests.support.flows import as_file, drain, judged

API = "/api/v1"


def send(client, files, **fields):
    upload = client.post(f"{API}/uploads/", {"benchmark": "toy", "file": as_file(files), **fields}, "multipart").json()
    drain()
    client.post(f"{API}/uploads/{upload['id']}/confirm/")
    drain()
    return client.get(f"{API}/uploads/{upload['id']}/").json()


def test_from_an_upload_to_a_published_entry_and_back(api, ada, bob, board):
    client, visitor = api(ada), api()
    upload = send(client, outputs(scores=(5, 5, 5, None)))
    assert upload["state"] == "accepted"
    assert upload["report"]["models"][0]["missing"] == ["0004"]
    url = f"{API}/entries/{upload['entries'][0]}/"
    assert client.get(url).json()["position"] == {"rank": 1, "rank_best": 1, "rank_worst": 1, "of": 1, "ranked": False}
    assert (
        send(client, outputs(scores=(None, None, None, 1)), adds_to=upload["entries"][0])["entries"]
        == upload["entries"]
    )

    answers = {"rewritten": False, "trained_on": False}
    assert set(client.post(f"{url}publish/", {"consent": True}).json()["fields"]) == set(answers)
    assert "consent" in client.post(f"{url}publish/", answers | {"consent": False}).json()["detail"]
    entry = client.post(f"{url}publish/", answers | {"consent": True, "size": 1.5}).json()
    assert entry["visibility"] == "published"
    assert entry["details"]["size"] == 1.5
    assert entry["scores"]["overall"] == 3.25
    assert client.patch(url, {"rewritten": None}).status_code == 400

    model = client.patch(f"{API}/models/{entry['model_id']}/", {"name": "Beta"}).json()
    assert client.post(f"{API}/models/{model['id']}/owners/", {"username": "bob"}).json()["invited"] == ["bob"]
    [invitation] = api(bob).get(f"{API}/invitations/").json()["results"]
    api(bob).post(f"{API}/invitations/{invitation['id']}/accept/")
    assert client.get(f"{API}/models/{model['id']}/").json()["owners"] == ["ada", "bob"]
    [row] = visitor.get(f"{API}/boards/{board.pk}/standings/?category=add").json()["results"]
    assert row["rank"] == 1
    assert row["model"] == "Beta"
    assert row["scores"]["overall"] == 3.75
    page = visitor.get(f"{url}cases/?page_size=3&page=2").json()
    assert page["count"] == 4
    assert [(one["id"], one["scores"]["naturalness"]) for one in page["results"]] == [("0004", 4)]

    assert api(bob).post(f"{url}withdraw/").json()["visibility"] == "private"
    assert visitor.get(client.post(f"{url}review-link/").json()["review_url"]).status_code == 200
    assert client.delete(url).status_code == 204
    assert client.get(url).status_code == 404


def test_seeing_a_published_entry_gives_no_right_to_change_it(api, ada, bob, admin_user, board):
    url, verdict = f"{API}/entries/{judged(ada, board, outputs()).pk}/", {"decision": "verify", "reason": "We ran it."}
    other, admin = api(bob), api(admin_user)
    tries = [other.post(f"{url}{one}/") for one in ("publish", "withdraw", "cancel", "retry", "review-link")]
    tries += [
        other.delete(url),
        other.patch(url),
        api(ada).post(f"{url}decisions/", verdict),
        admin.post(f"{url}publish/"),
    ]
    assert {answer.status_code for answer in tries} == {403}
    assert admin.post(f"{url}decisions/", verdict).json()["verified"]


def test_a_token_alone_cannot_make_another_or_delete_the_account(api, ada):
    client = api(ada)
    for path, done in (("tokens", 201), ("account/delete", 204)):
        statuses = [
            client.post(f"{API}/{path}/", {"name": "x", "password": one}).status_code
            for one in ("no", "a-long-phrase-7")
        ]
        assert statuses == [403, done]
    assert not User.objects.exists()


def test_visitors_are_throttled_whatever_address_they_claim(api, monkeypatch):
    monkeypatch.setitem(SimpleRateThrottle.THROTTLE_RATES, "anon", "2/min")
    answers = [api().get(f"{API}/boards/", headers={"X-Forwarded-For": f"192.0.2.{n}"}) for n in range(3)]
    assert [one.status_code for one in answers] == [200, 200, 429]
    assert "Retry-After" in answers[2]
