"""Finding the best model from Python."""

import editrank
from tests.support.endpoint import Endpoint
from tests.support.files import outputs, unpacked, write_benchmark

CASES = [("add", f"{number:04}") for number in range(48)]


def test_the_winner_is_named_and_its_whole_score_takes_only_the_calls_that_were_left(judge, backend, tmp_path):
    benchmark = write_benchmark(tmp_path / "bench", CASES)
    unpacked(tmp_path, outputs("early", [1] * 48, CASES) | outputs("late", [5] * 48, CASES))
    folders = [tmp_path / "outputs" / name for name in ("early", "late")]

    best = editrank.find_best(folders, benchmark, judge)
    assert best.name == "late"
    assert [contender.result for contender in best.contenders] == [None, None]
    assert "made 64 calls to the judge and saved 32" in str(best)

    [whole] = editrank.score_outputs(folders[1], benchmark, judge)
    assert whole.values[best.metric] == best.contenders[1].partial_score
    assert backend.calls == 64 + 16


def test_the_calls_made_are_those_that_a_host_saw_with_the_checks_for_drift(tmp_path):
    benchmark = write_benchmark(tmp_path / "bench", CASES)
    unpacked(tmp_path, outputs("early", [1] * 48, CASES) | outputs("late", [5] * 48, CASES))

    with Endpoint() as host:
        settings = {"URL": host.url, "MODEL": "judge", "KEY": "key", "READOUT": "generate"}
        settings = {f"EDITRANK_ENDPOINT_{name}": value for name, value in settings.items()}
        best = editrank.find_best(tmp_path / "outputs", benchmark, editrank.load_judge("endpoint", settings=settings))

    assert best.calls.made == len(host.seen)
    assert best.calls.made > 64


def test_python_takes_the_judge_that_the_environment_names_as_the_command_does(tmp_path, monkeypatch):
    benchmark = write_benchmark(tmp_path / "bench", CASES[:2])
    unpacked(tmp_path, outputs("late", [5] * 2, CASES[:2]))

    with Endpoint() as host:
        monkeypatch.setenv("EDITRANK_JUDGE", "endpoint")
        for name, value in {"URL": host.url, "MODEL": "judge", "READOUT": "generate"}.items():
            monkeypatch.setenv(f"EDITRANK_ENDPOINT_{name}", value)
        [result] = editrank.score_outputs(tmp_path / "outputs", benchmark)

    assert result.judge.name == "endpoint"
    assert len(host.seen) == 2
