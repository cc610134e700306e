import pytest

import editrank
from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from tests.support.fake_judge import FakeJudge
from tests.support.files import write_benchmark


@pytest.fixture(autouse=True)
def no_data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("EDITRANK_DATA", str(tmp_path / "no-data"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def backend(monkeypatch):
    """The fake judge, with no site around it. These tests would fail if they touched the database."""
    backend = FakeJudge()
    monkeypatch.setitem(built_in_judges(), "fake", JudgeKind("A judge for tests.", lambda options: backend.spec()))
    return backend


@pytest.fixture
def judge(backend):
    return editrank.load_judge("fake")


@pytest.fixture
def toy(tmp_path):
    """Twelve cases: eight of `add`, three of `remove` and one of `light`."""
    categories = ["add"] * 8 + ["remove"] * 3 + ["light"]
    cases = [(category, f"{number:04}") for number, category in enumerate(categories)]
    return editrank.load_benchmark(write_benchmark(tmp_path / "toy", cases))
