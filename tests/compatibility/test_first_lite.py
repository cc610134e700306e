"""Heads for version 1 of lite's measures must give the scores that they gave in the release."""

import json

import pytest

from tests.compatibility import recorded, stored_site
from tests.support.installation import Installation


def overall_scores(answer):
    return [model["overall"] for model in answer["models"]]


@pytest.mark.weights
@pytest.mark.slow
@pytest.mark.parametrize("choice", [[], ["--judge", "pupil"]], ids=["the board's lite", "a student"])
def test_the_same_outputs_are_judged_as_before(release, tmp_path, choice):
    arguments = ["score", "files/outputs", "--benchmark", "small", *choice, "--json"]
    released = recorded(release, "answers")[recorded(release, "visits").index({"command": arguments})]

    # Bytes after a picture's end change its hash, so that no stored verdict is found.
    stored_site.unpack(release, tmp_path)
    for file in (tmp_path / "files/outputs").rglob("*.jpg"):
        file.write_bytes(file.read_bytes() + b"\0")

    site = Installation(tmp_path / "data")
    answer = json.loads(site.run("score", tmp_path / "files/outputs", *arguments[2:]).stdout)

    assert answer["fingerprint"] == released["fingerprint"]
    # On another processor, the release's own code moves single scores of these tiny pictures by up to 0.6.
    assert overall_scores(answer) == pytest.approx(overall_scores(released), abs=0.1)
