"""Mail through a real SMTP server on loopback that accepts, refuses or hangs, and with none at all."""

import asyncio
import re
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from django.test import Client

from leaderboard.accounts.sign_in import email_is_confirmed
from leaderboard.entries import notifications
from leaderboard.models import Entry, User
from tests.support.files import outputs
from tests.support.flows import judged
from tests.support.installation import free_port

PASSWORD = "a-long-phrase-7"
SIGN_UP = {"username": "eve", "email": "eve@example.org", "password1": PASSWORD, "password2": PASSWORD}


class Mailbox:
    def __init__(self):
        self.behaviour = "accepts"
        self.tries = 0
        self.texts = []
        self.deliveries = []
        self.unknown_addresses = set()

    async def handle_RCPT(self, server, session, envelope, address, options):  # noqa: N802
        self.tries += 1
        if self.behaviour == "hangs":
            await asyncio.sleep(30)
        if self.behaviour == "refuses" or address in self.unknown_addresses:
            return "550 No such mailbox"
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):  # noqa: N802
        message = message_from_bytes(envelope.content, policy=policy.default)
        self.texts.append(message.get_content())
        self.deliveries.append((message["To"], envelope.rcpt_tos))
        return "250 OK"

    def last_link(self):
        return re.search(r"http://[^/]+(\S+)", self.texts[-1])[1]


@pytest.fixture
def mailbox(site):
    server = Controller(Mailbox(), hostname="127.0.0.1", port=free_port())
    server.start()
    site.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    site.EMAIL_HOST = server.hostname
    site.EMAIL_PORT = server.port
    yield server.handler
    server.stop()


def test_a_mistyped_address_can_be_changed_and_then_confirmed(mailbox, client):
    assert "Confirmation email sent" in client.post("/accounts/signup/", SIGN_UP, follow=True).text
    client.post("/accounts/email/", {"action_add": "", "email": "right@example.org"})
    assert "right@example.org" in client.get("/account/").text
    client.post(mailbox.last_link())
    assert email_is_confirmed(User.objects.get(email="right@example.org"))

    client.post("/accounts/email/", {"action_add": "", "email": "later@example.org"})
    assert User.objects.get().email == "right@example.org", "a confirmed address stays until the next is confirmed"


@pytest.mark.parametrize("behaviour", ["refuses", "hangs"])
def test_a_failing_server_costs_no_account_and_no_page_says_sent(mailbox, site, client, behaviour):
    mailbox.behaviour = behaviour
    site.EMAIL_TIMEOUT = 0.3
    page = client.post("/accounts/signup/", SIGN_UP, follow=True).text
    assert "could not be sent" in page
    assert "email sent" not in page
    assert "Sign out" in page
    reset = Client().post("/accounts/password/reset/", {"email": "eve@example.org"}, follow=True)
    assert "could not be sent" in reset.text


def test_without_a_server_no_page_says_sent(site, client):
    site.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert "email sent" not in client.post("/accounts/signup/", SIGN_UP, follow=True).text
    changed = client.post("/accounts/email/", {"action_add": "", "email": "right@example.org"}, follow=True)
    reset = Client().post("/accounts/password/reset/", {"email": "right@example.org"}, follow=True)
    assert ["This site sends no mail" in page.text for page in (changed, reset)] == [True, True]


def test_a_password_reset_revokes_tokens(mailbox, client, api, ada):
    script = api(ada)
    client.post("/accounts/password/reset/", {"email": ada.email})
    form = client.get(mailbox.last_link())["Location"]
    client.post(form, {"password1": "another-phrase-8", "password2": "another-phrase-8"})
    assert script.get("/api/v1/account/").status_code == 401


def test_mail_about_entries_waits_for_the_server_and_leads_through_sign_in(mailbox, site, client, ada, board):
    entries = [judged(ada, board, outputs(name), private=True) for name in ("Alpha", "Beta")]
    mailbox.behaviour = "hangs"
    site.EMAIL_TIMEOUT = 0.3
    notifications.send_due_mail()
    assert mailbox.tries <= 1
    assert Entry.objects.filter(mail_due=True).count() == 2

    mailbox.behaviour = "accepts"
    site.EMAIL_TIMEOUT = 10
    notifications.send_due_mail()
    assert len(mailbox.texts) == 2
    sign_in = client.get(mailbox.last_link())["Location"]
    landed = client.post(sign_in, {"login": "ada", "password": PASSWORD})["Location"]
    assert landed in [entry.get_absolute_url() for entry in entries]


def test_each_owner_gets_a_mail_of_their_own_even_if_another_is_refused(mailbox, site, ada, board):
    entry = judged(ada, board, outputs(), private=True)
    for name in ("bob", "cleo"):
        entry.submission.editor.owners.add(User.objects.create(username=name, email=f"{name}@example.org"))
    Entry.objects.update(owed=1, mail_due=True)
    site.EDITRANK_EMAIL_CHECK = False
    mailbox.unknown_addresses = {"bob@example.org"}

    notifications.send_due_mail()

    assert sorted(mailbox.deliveries) == [(address, [address]) for address in (ada.email, "cleo@example.org")]
    assert all("never given" in text for text in mailbox.texts)
    assert not Entry.objects.get().mail_due
