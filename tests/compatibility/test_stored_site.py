"""A release's data folder and backup must give the same standings, exports and addresses under today's code."""

import re

import pytest

from tests.compatibility import recorded, stored_site

#: By release, the answers that were wrong in it. That picture is half-way to its negative, and so all grey.
CORRECTED = {
    "d42be09": [
        "validate files/outputs --benchmark small --json.models[2].warnings was [], and is "
        "[{'path': 'Halfway/images/colour/0003.jpg', 'reason': 'is blank: it shows a single colour'}]"
    ]
}
#: These commands use `lite` as it is today, under its corrected fingerprint. `test_old_students.py` covers them.
BY_TODAYS_LITE = [
    ["score", "files/outputs", "--benchmark", "small", "--json"],
    ["score", "files/outputs", "--benchmark", "small", "--judge", "pupil", "--json"],
    ["report_card", "pupil", "--json"],
]
#: In 9169eaa, its totals counted a challenge's hidden cases.
ON_A_CHALLENGE = ["score", "lamps/outputs", "--benchmark", "lamps", "--json"]
PERMANENT_EXPORT = re.compile(r"/boards/1/export/(standings|cases)\.(csv|json)\?at=")


def with_public_cases_only(answer, board):
    """What `ON_A_CHALLENGE` should have printed: the released scores of the public cases, and the board's total."""
    [model] = answer["models"]
    [row] = [row for row in board["content"]["results"] if row["model"] == model["name"]]
    cases = [case for case in model["cases"] if int(case["id"]) % 3]
    return {"fingerprint": answer["fingerprint"], "models": [{"overall": row["scores"]["overall"], "cases": cases}]}


def without_withdrawn_rows(answer):
    """Both releases dropped the withdrawn entry from the exports of a permanent link, where it must now be marked."""
    content = answer["content"]
    table = content if isinstance(content, list) else next(one for one in content.values() if is_table(one))
    assert {row["model"] for row in table if row["changed_since"] == "withdrawn"} == {"Halfway"}
    table[:] = [row for row in table if row["changed_since"] != "withdrawn"]
    return answer


def is_table(value):
    return isinstance(value, list) and any("changed_since" in row for row in value)


@pytest.mark.parametrize("opened", ["data folder", "backup"])
@pytest.mark.slow
def test_a_stored_site_answers_as_it_did(release, tmp_path, opened):
    stored_site.unpack(release, tmp_path)
    if opened == "backup":
        site = stored_site.installation(tmp_path / "restored")
        done = site.run("restore", tmp_path / "backup")
    else:
        site = stored_site.installation(tmp_path / "data")
        done = site.run("report_card", "pupil")  # any command migrates the database first
    assert done.returncode == 0, done.stderr

    pairs = zip(recorded(release, "visits"), recorded(release, "answers"), strict=True)
    visits, released = zip(*(pair for pair in pairs if pair[0].get("command") not in BY_TODAYS_LITE), strict=True)
    found = []
    for visit, before, now in zip(visits, released, stored_site.answers(site, visits), strict=True):
        if visit.get("command") == ON_A_CHALLENGE:
            before = with_public_cases_only(before, released[visits.index({"address": "/api/v1/boards/2/standings/"})])
        if PERMANENT_EXPORT.match(visit.get("address", "")):
            now = without_withdrawn_rows(now)
        found += stored_site.differences(before, now, visit.get("address") or " ".join(visit["command"]))
    assert found == CORRECTED.get(release.name, [])


def test_the_comparison_allows_new_keys_and_nothing_else():
    released = {"rows": [{"overall": 3.5, "rank": 1}]}
    assert list(stored_site.differences(released, {"rows": [{"overall": 3.5, "rank": 1, "new": 0}]})) == []
    assert list(stored_site.differences(released, {"rows": [{"overall": 3.51}]})) == [
        ".rows[0].overall was 3.5, and is 3.51",
        ".rows[0].rank has gone",
    ]
