"""Everything that `agreement` is given is used, or the user is told."""

import json

import pytest

from editrank.agreement.readers import folder
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from tests.support.files import picture, unpacked

RATINGS = "case_id,model,worker,dimension,value,seconds\n" + "".join(
    f"{case},Café,{worker},{dimension},{case},9\n"
    for case in (1, 2, 3)
    for worker in "ab"
    for dimension in ("overall", "fun")
)
SCORES = "case_id,model,dimension,value\n" + "".join(f"{case},Café,overall,{case}\n" for case in (1, 2, 3, 3, 4))


@pytest.fixture
def rated(site, tmp_path, monkeypatch):
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 20)
    files = {"ratings.csv": RATINGS, "judge_scores.csv": SCORES}
    return unpacked(tmp_path / "set", {name: text.encode("cp1252") for name, text in files.items()})


def test_what_is_left_out_is_named(command, rated, caplog):
    assert "--encoding windows-1252" in command("agreement", rated)[2]
    report = command("agreement", rated, "--encoding", "cp1252", "--json")[1]

    assert report["raters"]["spearman"]["value"] == 1
    assert "These columns of ratings.csv are not used: seconds." in caplog.text
    assert "scores 1 outputs more than once" in caplog.text
    assert "without a rating are left out: 1, such as Café on 4." in caplog.text
    assert "so they get no figure: fun." in caplog.text


@pytest.mark.parametrize(
    ("flags", "words"), [(("--sources", 1), "for a judge that runs"), (("--judge", "lite"), "does not name its judge")]
)
def test_a_flag_that_ready_scores_cannot_follow_is_refused(command, rated, flags, words):
    status, _, error = command("agreement", rated, "--encoding", "cp1252", *flags)
    assert status == 1
    assert words in error


def test_the_judge_is_given_a_cases_turns_and_references(tmp_path):
    case = {"id": "1", "category": "add", "source": "s.png", "turns": ["Add it.", "Dye it."], "references": ["r.png"]}
    files = {"cases.jsonl": json.dumps(case).encode(), "s.png": picture(0), "r.png": picture(1)}
    files |= {f"outputs/Mine/images/add/1_turn{turn}.png": picture(turn + 1) for turn in (1, 2)}

    requests = folder.read(unpacked(tmp_path, files), None).items["1", "Mine"].requests(get_protocol(DEFAULT_PROTOCOL))
    assert [request.instruction for request in requests] == ["Add it.", "Dye it."]
    assert [role for role, _ in requests[0].pictures] == ["reference"]
