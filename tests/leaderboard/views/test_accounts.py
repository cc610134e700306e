import re
from urllib.parse import parse_qs, urlparse

import pytest
import requests

from editrank.errors import RefusalError
from leaderboard.models import ApiToken, User
from tests.support.files import outputs
from tests.support.flows import checked

PHRASE = "a-long-phrase-7"
FORM = {"username": "Grace", "email": "grace@example.org", "password1": PHRASE, "password2": PHRASE}


def link(mail):
    return re.search(r"http://testserver(\S+)", mail.body)[1]


@pytest.mark.parametrize(("wanted", "lands"), [("/uploads/", "/uploads/"), ("//elsewhere.example/", "/uploads/new/")])
def test_signing_up_signs_in_and_stays_on_this_site(client, site, wanted, lands):
    assert client.post(f"/accounts/signup/?next={wanted}", FORM).url == lands
    assert client.get(lands).context["user"].username == "Grace"


def test_a_name_that_differs_only_by_case_is_taken(client, ada):
    assert "already exists" in client.post("/accounts/signup/", FORM | {"username": "ADA"}).text
    assert User.objects.count() == 1


def test_where_mail_is_real_an_upload_waits_for_the_link_in_it(client, board, site, mailoutbox):
    site.EDITRANK_EMAIL_CHECK = True
    client.post("/accounts/signup/", FORM)
    with pytest.raises(RefusalError, match="Confirm your email"):
        checked(User.objects.get(), board, outputs())
    client.post(link(mailoutbox[0]))
    assert checked(User.objects.get(), board, outputs()).state == "checked"


def test_a_forgotten_password_is_reset_by_mail(client, ada, mailoutbox):
    client.post("/accounts/password/reset/", {"email": ada.email})
    client.post(client.get(link(mailoutbox[0])).url, dict.fromkeys(["password1", "password2"], "another-phrase-8"))
    assert client.post("/accounts/login/", {"login": "ada", "password": "another-phrase-8"}).url == "/uploads/"


def test_guessing_a_password_is_limited_and_the_admin_has_no_way_around(client, ada):
    for _ in range(5):
        client.post("/accounts/login/", {"login": "ada", "password": "wrong"})
    assert "Too many failed" in client.post("/accounts/login/", {"login": "ada", "password": PHRASE}).text
    assert client.post("/admin/login/", {"username": "ada", "password": PHRASE}).url.startswith("/accounts/login/")


def test_github_is_offered_once_it_is_set_up_and_signs_a_person_in(client, site, monkeypatch):
    assert "GitHub" not in client.get("/accounts/login/").text
    assert client.get("/accounts/github/login/").status_code == 404
    site.SOCIALACCOUNT_PROVIDERS = {"github": {"APPS": [{"client_id": "id", "secret": "s"}], "SCOPE": ["user:email"]}}
    assert "GitHub" in client.get("/accounts/login/").text
    replies = {
        "access_token": '{"access_token": "t"}',
        "user": '{"id": 7, "login": "grace"}',
        "emails": '[{"email": "grace@example.org", "primary": true, "verified": true}]',
    }

    def answer(session, request, **options):
        response = requests.Response()
        response.status_code, response._content = 200, replies[request.path_url.rpartition("/")[2]].encode()
        response.headers["content-type"] = "application/json"
        return response

    monkeypatch.setattr(requests.Session, "send", answer)
    state = parse_qs(urlparse(client.post("/accounts/github/login/").url).query)["state"][0]
    client.get("/accounts/github/login/callback/", {"code": "c", "state": state})
    assert "confirmed" in client.get("/account/").text
    assert User.objects.get().emailaddress_set.get().verified


def test_a_token_is_shown_once_stored_hashed_and_can_be_revoked(client, api, ada):
    client.force_login(ada)
    secret = client.post("/account/", {"name": "laptop"}).context["secret"]
    assert secret not in client.get("/account/").text + str(list(ApiToken.objects.values()))
    header = {"Authorization": f"Bearer {secret}"}
    assert api().get("/api/v1/account/", headers=header).json()["username"] == "ada"
    client.post(f"/account/tokens/{ApiToken.objects.get().pk}/revoke/")
    assert api().get("/api/v1/account/", headers=header).status_code == 401


def test_deleting_an_account_asks_for_the_password_again(client, ada):
    client.force_login(ada)
    client.post(client.get("/account/delete/").url, {"password": PHRASE})
    assert "Your account is deleted" in client.post("/account/delete/", follow=True).text
    assert not User.objects.exists()


def test_reports_of_cases_are_limited(client, version):
    cases = list(version.cases.all())
    answers = [client.post(f"/cases/{cases[n % 4].pk}/report/", {"text": f"Wrong {n}."}) for n in range(21)]
    assert answers[19].status_code == 302
    assert "too often" in answers[20].text
