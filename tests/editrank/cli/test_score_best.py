"""`editrank score --best`."""

import json

import pytest

from editrank.judges.base import Failed, JudgeUnavailableError
from tests.support.files import outputs, unpacked, write_benchmark

CASES = [("add" if number < 30 else "remove", f"{number:04}") for number in range(50)]
GOOD = [5, 4] * 25
CLOSE = [4, 5] * 24 + [4, 4]
POOR = [1] * 50


@pytest.fixture
def score(command, fake, tmp_path):
    """Scores the models of its keywords, and those of any earlier call."""
    folder = write_benchmark(tmp_path / "bench", CASES)

    def score(*flags, **models):
        for name, scores in models.items():
            unpacked(tmp_path, outputs(name, scores, CASES))
        return command("score", tmp_path / "outputs", "--benchmark", folder, *flags)

    return score


def by_name(answer):
    return {model["name"]: model for model in answer["models"]}


def test_a_clear_winner_ends_the_judging_and_no_partial_score_passes_for_whole(score, fake, command, tmp_path):
    status, answer, _ = score("--best", "--json", good=GOOD, poor=[*POOR[:-5], *[None] * 5])
    poor = by_name(answer)["poor"]

    assert status == 0
    assert answer["best"] == "good"
    assert poor["dropped"]["behind"] == "good"
    assert poor["cases_judged"] == 32
    for model in answer["models"]:
        assert set(model) == {"name", "cases_judged", "judge_failures", "dropped", "partial_score"}
    assert answer["calls"]["made"] == fake.calls
    assert answer["calls"]["saved"] == 95 - fake.calls

    (tmp_path / "best.json").write_text(json.dumps(answer))
    status, _, errors = command("table", tmp_path / "best.json")
    assert status == 1
    assert "partial" in errors


def test_a_close_pair_is_judged_to_the_end_and_gets_the_scores_of_a_plain_run(score):
    answer = score("--best", "--json", good=GOOD, close=CLOSE, poor=POOR)[1]
    text = score("--best")[1]
    plain = score("--json", "--no-baseline")[1]

    assert answer["best"] == "good"
    assert [(one["name"], one["more_cases"]["count"] > 0) for one in answer["too_close"]] == [("close", True)]
    assert by_name(answer)["close"]["intervals"] == by_name(plain)["close"]["intervals"]
    assert "overall" not in by_name(answer)["poor"]
    assert "its lead is too close to call" in text
    assert "further cases" in text
    assert "made 0 calls to the judge and saved 18.\n" in text
    assert "without --best on the winner" in text
    assert by_name(score("--best", "--json")[1])["poor"]["overall"] == by_name(plain)["poor"]["overall"]


def test_equal_outputs_are_one_call_and_a_retry_is_another(score, fake, tmp_path):
    copies = {path.replace("poor", "copy"): content for path, content in outputs("poor", POOR, CASES).items()}
    unpacked(tmp_path, copies)
    fake.meddle = lambda request: Failed("Busy.") if len(fake.batches) == 1 else None

    assert score("--best", "--json", good=GOOD, poor=POOR)[1]["calls"] == {"made": 2 * 32 + 2, "saved": 2 * 18}


def test_a_stopped_search_goes_on_without_repeating_a_call(score, fake):
    def stop(request):
        if fake.calls > 20:
            raise JudgeUnavailableError("Stopped.")

    fake.meddle = stop
    assert score("--best", good=GOOD, poor=POOR)[0] == 1

    fake.meddle = lambda request: None
    assert score("--best", "--json")[1]["calls"] == {"made": 64 - 20, "saved": 36}


def test_a_model_is_not_dropped_for_the_judges_failures(score, fake):
    def fail_on_good(request):
        return Failed("No answer.", final=True) if request.outputs[0].load().getpixel((0, 0))[0] > 150 else None

    fake.meddle = fail_on_good
    status, text, errors = score("--best", good=GOOD, fair=[3] * 50)
    assert status == 1
    assert "No model can be named the best" in text
    assert "dropped" not in text
    assert "No answer." in errors

    fake.meddle = lambda request: None
    assert score("--best", "--json")[1]["best"] == "good"


def test_several_seeds_count_by_their_mean_and_never_by_the_best_run(score, tmp_path):
    for folder, seed, run_of in (("lucky", 0, ""), ("lucky@seed1", 1, "lucky")):
        record = {"benchmark": "bench", "digest": "", "settings": {}, "seed": seed, "run_of": run_of}
        unpacked(tmp_path, {f"outputs/{folder}/run.json": json.dumps(record).encode()})
    answer = score("--best", "--json", steady=[4] * 50, lucky=[5] * 50, **{"lucky@seed1": POOR})[1]

    assert answer["best"] == "steady"
    assert set(by_name(answer)) == {"steady", "lucky"}


def test_an_estimate_gives_the_first_round_and_the_most_and_spends_nothing(score, fake):
    estimate = score("--best", "--estimate", "--json", good=GOOD, poor=POOR)[1]["estimate"]

    assert estimate["first_round_calls"] == 64
    assert estimate["calls"] == 100
    assert fake.calls == 0


def test_one_model_and_the_flags_that_need_whole_scores_are_refused(score, fake, tmp_path):
    assert "two models or more" in score("--best", good=GOOD)[2]
    for flag in ("--report", "--csv", "--latex", "--against"):
        status, _, errors = score("--best", flag, tmp_path / "file")
        assert status == 2
        assert f"cannot go with {flag}" in errors
        assert "without --best on the winner" in errors
    assert fake.calls == 0
