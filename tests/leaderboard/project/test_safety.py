import json

import pytest
from django.urls import reverse

from tests.support.files import outputs, picture
from tests.support.flows import judged
from tests.support.installation import Installation

PUBLIC = {"EDITRANK_URL": "https://rank.example.org"}


def test_a_site_on_https_passes_the_deployment_checks_with_no_other_setting(tmp_path):
    result = Installation(tmp_path / "site", **PUBLIC).run("check", "--deploy", "--fail-level", "WARNING")
    assert result.returncode == 0, result.stderr
    assert "no issues (2 silenced)" in result.stdout


def test_hsts_leaves_subdomains_alone(client, site):
    site.SECURE_HSTS_SECONDS = 60
    assert client.get("/healthz", secure=True)["Strict-Transport-Security"] == "max-age=60"


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        (PUBLIC | {"EDITRANK_DEBUG": "true"}, "EDITRANK_DEBUG"),
        (PUBLIC | {"EDITRANK_SECRET_KEY": "changeme"}, "EDITRANK_SECRET_KEY"),
        ({"DATABASE_URL": "mysql://me:secret@127.0.0.1/x"}, "DATABASE_URL"),
        ({"DATABASE_URL": "postgres://me:secret@%2Fnowhere/x"}, "The database cannot be used"),
        ({"CELERY_BROKER_URL": "amqp://me:secret@127.0.0.1"}, "CELERY_BROKER_URL"),
    ],
)
def test_a_wrong_setting_gets_a_plain_message_without_the_password(tmp_path, variables, message):
    result = Installation(tmp_path / "site", **variables).run("sweep")
    assert result.returncode == 1
    assert message in result.stderr
    assert "Traceback" not in result.stderr
    assert "secret" not in result.stderr


def test_logs_can_be_lines_of_json(tmp_path):
    program = "import logging; logging.getLogger('judging').info('a\\nb', extra={'run': 7})"
    line = json.loads(Installation(tmp_path / "site", EDITRANK_LOG_FORMAT="json").run("shell", "-c", program).stderr)
    assert line["message"] == "a\nb"
    assert line["run"] == 7
    assert line["levelname"] == "INFO"


def test_pages_allow_no_inline_or_foreign_script_and_no_shared_cache(client, admin_client, ada, board):
    entry = judged(ada, board, outputs())
    for url in ("/", "/admin/", "/api/v1/docs/", "/api/v1/boards/", entry.get_absolute_url(), "/nowhere/"):
        answer = admin_client.get(url)
        policy = dict(part.split(" ", 1) for part in answer["Content-Security-Policy"].split("; "))
        assert policy["default-src"] == "'none'"
        assert policy["script-src"] == "'self'"
        assert policy["base-uri"] == "'none'"
        assert ("unsafe" in str(policy)) == url.endswith("docs/")
        assert "private" in answer["Cache-Control"]


def test_what_was_uploaded_comes_back_reencoded_or_as_an_attachment(client, ada, board):
    files, script = outputs(), b"<script>alert(1)</script>"
    entry = judged(ada, board, files | {next(iter(files)): picture() + script})
    shown = client.get(reverse("entry-output", args=[entry.pk, board.version.cases.first().pk, "large"]))
    assert shown["Content-Type"] == "image/jpeg"
    assert shown["X-Content-Type-Options"] == "nosniff"
    assert script not in shown.getvalue()
    assert "private" in shown["Cache-Control"]
    client.force_login(ada)
    assert client.get(reverse("entry-outputs", args=[entry.pk]))["Content-Disposition"].startswith("attachment")


def test_guessing_locks_the_sign_in_which_is_also_the_admins(client, site, admin_user):
    right = {"username": "admin", "login": "admin", "password": "password"}
    assert client.post("/admin/login/", right).url.startswith("/accounts/login/")
    for _ in range(5):
        client.post("/accounts/login/", right | {"password": "wrong"})
    assert "Too many failed login attempts" in client.post("/accounts/login/", right).text
    assert client.get("/admin/").status_code == 302
