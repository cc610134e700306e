import csv

import pytest

from benchmarks.models import Asset
from editrank.judges.base import Failed
from leaderboard.models import Submission
from tests.support.fake_judge import overall
from tests.support.files import outputs, picture, unpacked, zipped
from tests.support.flows import judged

FIRST = "outputs/Alpha/images/add/0001.png"


@pytest.fixture
def on_toy(command, version, tmp_path):
    def run(name, files, *flags):
        (tmp_path / "x.zip").write_bytes(zipped(files) if isinstance(files, dict) else files)
        return command(name, tmp_path / "x.zip", "--benchmark", "toy", *flags)

    return run


def test_validate_accepts_a_complete_folder(command, version, tmp_path):
    status, out, _ = command("validate", unpacked(tmp_path / "o", outputs()), "--benchmark", "toy", "--json")
    assert status == 0
    assert out["ok"] is True
    assert out["models"] == [
        {
            "name": "Alpha",
            "needs_name": False,
            "language": "en",
            "expected": 4,
            "matched": 4,
            "missing": [],
            "problems": [],
            "warnings": [],
            "refused": [],
            "errors": [],
            "run_of": None,
            "seed": None,
        }
    ]


def test_validate_lists_what_is_missing_and_unreadable(on_toy):
    status, out, _ = on_toy("validate", outputs(scores=(1, 1, 1, None)) | {FIRST: b""}, "--json")
    problems = [{"path": FIRST, "reason": "is empty"}]
    assert status == 1
    assert out["ok"] is False
    assert out["models"] == [
        {
            "name": "Alpha",
            "needs_name": False,
            "language": "en",
            "expected": 4,
            "matched": 2,
            "missing": ["0004"],
            "problems": problems,
            "warnings": [],
            "refused": [],
            "errors": [],
            "run_of": None,
            "seed": None,
        }
    ]


@pytest.mark.parametrize("name", ["validate", "score"])
def test_a_refusal_is_still_one_json_object(on_toy, name):
    status, out, err = on_toy(name, b"text", "--json")
    assert status == 1
    assert out["ok"] is False
    assert out["models"] == []
    assert "x.zip is not a zip archive" in err


def test_an_unknown_benchmark_names_the_known_ones(command, version, tmp_path):
    status, _, err = command("validate", tmp_path, "--benchmark", "nope")
    assert status == 1
    assert "known: toy" in err


def test_score_gives_the_floor_to_what_is_lacking_and_publishes_nothing(on_toy, board):
    status, out, _ = on_toy("score", outputs(scores=(1, 4, 2, None)) | {FIRST: picture()[:900]}, "--json")
    [model] = out["models"]
    assert status == 0
    assert out["benchmark"] == "toy"
    assert out["version"] == 1
    assert out["judge"] == "fake"
    assert out["fingerprint"] == board.judge.fingerprint
    assert model["overall"] == (overall(4) + overall(2)) / 4
    assert model["categories"] == {"add": overall(4) / 2, "remove": overall(2) / 2}
    assert model["dimensions"]["structural_fidelity"] == 1.5
    assert [case["status"] for case in model["cases"]] == ["unreadable", "ok", "ok", "missing"]
    assert model["cases"][3]["scores"] == dict.fromkeys(model["dimensions"], 0)
    assert Submission.objects.count() == 0
    assert Asset.objects.count() == 4


def test_score_agrees_with_the_board_and_shares_its_verdicts(on_toy, ada, board, fake):
    entry = judged(ada, board, outputs(scores=(1, 2, 3, 5)))
    _, out, _ = on_toy("score", outputs(scores=(1, 2, 3, 5)))
    assert entry.standing.overall == 2.625
    assert "2.63" in out
    assert fake.calls == 4


def test_score_goes_on_after_ctrl_c(on_toy, fake):
    def interrupt(request):
        if len(fake.batches) == 2:
            raise KeyboardInterrupt

    fake.meddle = interrupt
    with pytest.raises(KeyboardInterrupt):
        on_toy("score", outputs())
    fake.meddle, fake.batches, interrupted = lambda request: None, [], fake.batches[1]
    assert on_toy("score", outputs())[0] == 0
    assert fake.batches == [interrupted]


def test_score_fails_and_gives_no_total_when_the_judge_fails(on_toy, fake):
    fake.meddle = lambda request: Failed("No reply.") if request.instruction.endswith("0002") else None
    status, out, err = on_toy("score", outputs(), "--json")
    [model] = out["models"]
    assert status == 1
    assert model["overall"] is None
    assert model["cases"][1]["status"] == "failed"
    assert model["cases"][1]["scores"] == {}
    assert "add/0002: No reply." in err


def test_score_keeps_the_rest_of_a_batch_in_which_one_case_raises(on_toy, fake):
    fake.meddle = lambda request: 1 / 0 if request.instruction.endswith("0002") else None
    _, out, _ = on_toy("score", outputs(), "--json")
    assert [case["status"] for case in out["models"][0]["cases"]] == ["ok", "failed", "ok", "ok"]


def test_score_refuses_a_file_that_changes_after_its_check(command, version, fake, tmp_path):
    folder = unpacked(tmp_path / "o", outputs())
    fake.on_load = lambda progress: (folder / FIRST).write_bytes(picture(5))
    status, _, err = command("score", folder, "--benchmark", "toy")
    assert status == 1
    assert f"{FIRST} changed" in err


def test_validate_prints_a_table_by_category(on_toy):
    out = on_toy("validate", outputs(scores=(1, 1, 1, None)) | {FIRST: b""})[1]
    assert [line.split() for line in out.splitlines()[2:4]] == [
        ["add", "1", "-", "1", "-"],
        ["remove", "1", "1", "-", "-"],
    ]


def test_score_writes_csv_in_which_a_name_is_no_formula(on_toy, board, tmp_path):
    on_toy("score", outputs("=1+1", (5, 1, 1, None)), "--csv", tmp_path / "scores.csv")
    rows = list(csv.DictReader((tmp_path / "scores.csv").open(encoding="utf-8-sig")))
    assert [rows[0][key] for key in ("model", "id", "overall", "fingerprint")] == [
        "'=1+1",
        "0001",
        "3.75",
        board.judge.fingerprint,
    ]
    assert rows[3]["status"] == "missing"
    assert rows[3]["naturalness"] == "0.0"
