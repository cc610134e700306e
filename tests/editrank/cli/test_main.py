import json
import os
import socket
import subprocess
import sys
from unittest.mock import Mock

import pytest

from editrank import cli
from tests.support.commands import parsers
from tests.support.files import outputs, unpacked, write_benchmark
from tests.support.installation import Installation


@pytest.fixture
def installation(tmp_path):
    return Installation(tmp_path / "data", EDITRANK_JUDGE="smolvlm")


@pytest.mark.parametrize("arguments", [[], ["nonsense"], ["score"], ["serve", "--port", "x"]], ids=str)
def test_wrong_usage_exits_with_2(installation, arguments):
    result = installation.run(*arguments)
    assert result.returncode == 2
    assert result.stdout == ""
    assert "usage:" in result.stderr


def test_commands_prepare_a_fresh_data_folder(installation, tmp_path):
    assert installation.run("import_benchmark", write_benchmark(tmp_path / "toy")).returncode == 0
    result = installation.run("validate", unpacked(tmp_path / "o", outputs()), "--benchmark", "toy", "--json")
    assert result.returncode == 0
    assert json.loads(result.stdout)["ok"] is True
    assert result.stderr == ""


def test_a_port_in_use_gets_a_plain_message(installation):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = installation.run("serve", "--port", taken.getsockname()[1])
    assert result.returncode == 1
    assert "Try another --port" in result.stderr
    assert "Traceback" not in result.stderr


def test_the_web_process_fingerprints_validate_and_submit_need_no_torch(installation):
    program = """
import sys
import leaderboard.project.wsgi, leaderboard.project.urls
import editrank.cli.submit, editrank.cli.validate, leaderboard.management.host
from editrank.protocols import all_protocols
from judging.services.judges import configured_spec
[configured_spec(name).describe(one) for one in all_protocols().values() for name in ("lite", "smolvlm")]
print(sorted({"torch", "transformers", "peft"} & set(sys.modules)))
"""
    result = subprocess.run([sys.executable, "-c", program], env=installation.environment, capture_output=True)
    assert result.stdout == b"[]\n", result.stderr


@pytest.mark.parametrize("unbuffered", ["", "1"], ids=["buffered", "unbuffered"])
@pytest.mark.parametrize("arguments", [["--help"], ["help"]], ids=str)
def test_a_reader_that_leaves_early_ends_the_command_quietly(installation, arguments, unbuffered):
    reading, writing = os.pipe()
    os.close(reading)
    environment = installation.environment | {"PYTHONUNBUFFERED": unbuffered}
    with os.fdopen(writing, "wb") as pipe:
        result = subprocess.run(
            [installation.command, *arguments], env=environment, stdout=pipe, stderr=subprocess.PIPE
        )
    assert result.returncode == 1
    assert result.stderr == b""


def test_another_broken_pipe_is_not_hidden(installation):
    program = """
from unittest.mock import Mock
from editrank import cli
cli.site.hand_over = Mock(side_effect=BrokenPipeError("the decoder"))
cli.main()
"""
    result = subprocess.run([sys.executable, "-c", program, "help"], env=installation.environment, capture_output=True)
    assert b"BrokenPipeError: the decoder" in result.stderr


def test_the_help_begins_with_the_commands_that_most_people_need():
    names = [line.split()[0] for line in cli.usage().splitlines() if line.startswith("  ")]
    assert names[:4] == ["run", "score", "submit", "serve"]
    assert set(names) == set(parsers()) - {"sweep"}


def test_an_interruption_gets_no_traceback(monkeypatch):
    monkeypatch.setattr(cli.site, "hand_over", Mock(side_effect=KeyboardInterrupt))
    monkeypatch.setattr(sys, "argv", ["editrank", "serve"])
    with pytest.raises(SystemExit, match="Interrupted"):
        cli.main()
