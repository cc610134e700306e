"""A `lite` student that a release has trained must still score, and much as it did."""

import json

import pytest

from tests.compatibility import recorded, stored_site
from tests.support.installation import Installation


def overall_scores(answer):
    return [model["overall"] for model in answer["models"]]


@pytest.mark.weights
@pytest.mark.slow
def test_a_student_judges_the_same_outputs_under_a_new_fingerprint(release, tmp_path):
    arguments = ["score", "files/outputs", "--benchmark", "small", "--judge", "pupil", "--json"]
    released = recorded(release, "answers")[recorded(release, "visits").index({"command": arguments})]

    stored_site.unpack(release, tmp_path)
    site = Installation(tmp_path / "data")
    answer = json.loads(site.run("score", tmp_path / "files/outputs", *arguments[2:]).stdout)

    # The release's encoders computed in 8 bits, which gave other scores on each kind of processor.
    assert answer["fingerprint"] != released["fingerprint"]
    assert overall_scores(answer) == pytest.approx(overall_scores(released), abs=0.1)
