import pytest

from leaderboard.models import User

FORM = {"username": "Grace", "password1": "a-long-phrase-7", "password2": "a-long-phrase-7"}


@pytest.mark.parametrize(
    ("wanted", "lands"), [("/uploads/", "/uploads/"), ("//elsewhere.example/", "/uploads/new/"), ("x", "/uploads/new/")]
)
def test_signing_up_signs_in_and_stays_on_this_site(client, site, wanted, lands):
    assert client.post(f"/accounts/signup/?next={wanted}", FORM).url == lands
    assert client.get(lands).context["user"].username == "Grace"


def test_a_name_that_differs_only_by_case_is_taken(client, ada):
    assert "already exists" in client.post("/accounts/signup/", FORM | {"username": "ADA"}).text
    assert User.objects.count() == 1
