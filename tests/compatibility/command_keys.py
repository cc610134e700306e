"""The keys that the measuring commands print with `--json`. Their values hold timings, so only keys are compared."""

import io
import json
from contextlib import redirect_stdout, suppress

from tests.support.commands import run_command
from tests.support.files import write_rated_set


def command_keys(fake, folder):
    """`fake` must be registered as the judge "fake"."""
    fake.reference = lambda request: fake.judge([request])[0]
    fake.peak_memory = lambda: 0
    rated = str(write_rated_set(folder / "rated"))
    commands = {
        "agreement": ["agreement", rated, "--judge", "fake"],
        "check_judge": ["check_judge", "fake", "--set", rated, "--cases", "2"],
        "report_card": ["report_card", "fake"],
        "a refusal of score": ["score", rated, "--benchmark", "none"],
        "a refusal of validate": ["validate", rated, "--benchmark", "none"],
    }
    facts = set()
    for name, arguments in commands.items():
        printed = io.StringIO()
        with suppress(SystemExit), redirect_stdout(printed):  # the fake judge fails the probes
            run_command(*arguments, "--json")
        facts.update(f"{name} gives {key}" for key in _keys(json.loads(printed.getvalue())))
    return facts


def _keys(value, prefix=""):
    if isinstance(value, list):
        for item in value:
            yield from _keys(item, f"{prefix}*.")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield prefix + key
            yield from _keys(item, f"{prefix}{key}.")
