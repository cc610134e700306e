"""Schemathesis against a server of our own, with the ids of real rows so that it gets past the 404s."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from django.contrib.auth.models import Permission
from rest_framework.throttling import SimpleRateThrottle

from leaderboard.accounts.tokens import create_token
from tests.support.files import outputs
from tests.support.flows import checked, judged

HOOKS = """
import schemathesis
schemathesis.serializer.alias("application/offset+octet-stream", "application/octet-stream")
"""


def test_the_schema_is_valid_and_its_page_is_served_from_here(command, client, site, tmp_path):
    assert command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")[0] == 0
    page = client.get("/api/v1/docs/").text
    assert "swagger-ui-bundle.js" in page
    assert "https://" not in page


@pytest.mark.slow
def test_no_request_gets_a_500_or_an_answer_outside_the_schema(live_server, ada, board, tmp_path, monkeypatch):
    for scope in SimpleRateThrottle.THROTTLE_RATES:
        monkeypatch.setitem(SimpleRateThrottle.THROTTLE_RATES, scope, None)
    ada.user_permissions.add(Permission.objects.get(codename="change_submission"))
    entry, upload = judged(ada, board, outputs(), private=True), checked(ada, board, outputs("Beta"))
    ids = {
        "entries": entry.pk,
        "boards": board.pk,
        "uploads": f'"{upload.pk}"',
        "models": entry.submission.editor_id,
        "tus": f'"{upload.pk}"',
    }
    rules = [
        f'include-path-regex = "/{name}/"\nexclude-method = "DELETE"\nparameters = {{ "path.id" = {pk} }}'
        for name, pk in ids.items()
    ]
    rules += ['include-method = "DELETE"\nparameters = { "path.id" = 999 }']
    config = '[parameters]\n"path.slug" = "toy"\n"body.benchmark" = "toy"\n' + "".join(
        f"[[operations]]\n{rule}\n" for rule in rules
    )
    (tmp_path / "schemathesis.toml").write_text(config)
    (tmp_path / "hooks.py").write_text(HOOKS)
    result = subprocess.run(
        [
            *(Path(sys.executable).with_name("schemathesis"), "run", f"{live_server.url}/api/v1/schema/"),
            *("--header", f"Authorization: Bearer {create_token(ada, 'fuzz')[1]}", "--seed", "1"),
            *("--checks", "not_a_server_error,response_schema_conformance", "--phases", "coverage,fuzzing"),
            *("--max-examples", os.environ.get("FUZZ_EXAMPLES", "10")),
        ],
        cwd=tmp_path,
        env=os.environ | {"SCHEMATHESIS_HOOKS": str(tmp_path / "hooks.py")},
        capture_output=True,
        text=True,
    )
    sys.stdout.write(result.stdout[-9000:] + result.stderr)
    assert result.returncode == 0
