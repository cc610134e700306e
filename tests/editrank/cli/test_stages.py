"""The flags of `verify` and `distill`, and what a user hears from the workers."""

import json

import pytest

from leaderboard.management import shard_workers
from tests.support.commands import run_command
from tests.support.endpoint import Endpoint
from tests.support.scripted_pipeline import reply, write_triplets

pytestmark = pytest.mark.django_db
VERIFY = "verify triplets.csv --out out --model endpoint"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        *(
            (f"{VERIFY} {flag}", "a --benchmark")
            for flag in ("--limit 1", "--category a", "--language en", "--split a")
        ),
        (f"{VERIFY} --judge lite --min strict=3 --min strict=2", "two thresholds"),
        ("distill lite scores.csv --name one --steps 500", "no use for --steps"),
        ("distill lite scores.csv --name one --base a/b", "no use for --base"),
        ("distill lora --teacher fake --name one --encoding gbk", "--encoding is for"),
        ("distill verifier edits.csv --name one --protocol gedit", "no use for --protocol"),
        ("distill verifier edits.csv --name one --language zh", "no use for --language"),
    ],
)
def test_a_flag_that_could_have_no_effect_is_refused(command, arguments, message):
    status, _, error = command(*arguments.split())
    assert status == 1
    assert message in error


def test_a_shard_and_workers_do_not_go_together(command):
    status, _, error = command(*VERIFY.split(), "--shard", "0/2", "--workers", 2)
    assert status == 2
    assert "not allowed with" in error


@pytest.fixture
def verify_on_workers(command, tmp_path, monkeypatch, capsys, caplog):
    """Runs one shard for each of the models, as a worker that has that model would."""
    monkeypatch.chdir(tmp_path)
    write_triplets(tmp_path, ["Do."] * 2)

    def verify(models, *flags):
        def run_shards(stage, arguments, out, count, progress):
            for index, model in enumerate(models):
                monkeypatch.setenv("EDITRANK_ENDPOINT_MODEL", model)
                command(stage, *arguments, "--shard", f"{index}/{count}")
            caplog.clear()

        monkeypatch.setattr(shard_workers, "run_on_workers", run_shards)
        run_command(*VERIFY.split(), "--workers", len(models), "--json", *flags)
        return json.loads(capsys.readouterr().out)

    with Endpoint() as server:
        server.answer = reply
        monkeypatch.setenv("EDITRANK_ENDPOINT_URL", server.url)
        yield verify


def test_the_workers_warnings_reach_the_user(verify_on_workers, caplog):
    summary = verify_on_workers(["one", "one"], "--column", "model=editor")
    assert summary["kept"] == 2
    assert "has no column 'editor'" in summary["notices"][0]
    assert caplog.messages == summary["notices"]


def test_workers_with_different_models_are_refused_and_no_earlier_summary_is_shown(verify_on_workers, capsys):
    verify_on_workers(["one", "one"])
    with pytest.raises(SystemExit):
        verify_on_workers(["two", "three"])
    assert "The workers have different models" in capsys.readouterr().err
