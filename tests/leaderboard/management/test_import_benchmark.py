import pytest

from tests.support.files import write_benchmark


def test_import_takes_its_slug_from_the_folder(command, fake, tmp_path):
    status, out, _ = command("import_benchmark", write_benchmark(tmp_path / "My Bench"))
    assert status == 0
    assert "Imported my-bench, version 1: 4 cases in 2 categories" in out


@pytest.mark.parametrize(
    ("flags", "message"), [(["--protocol", "x"], "no protocol 'x'"), (["--slug", "a/b"], "cannot be a slug")]
)
def test_import_refuses_plainly(command, fake, tmp_path, flags, message):
    status, _, err = command("import_benchmark", write_benchmark(tmp_path / "b"), *flags)
    assert status == 1
    assert message in err


def test_import_without_its_judge_keeps_the_cases_and_opens_the_board_next_time(command, fake, site, tmp_path):
    site.EDITRANK_JUDGE = "typo"
    status, _, err = command("import_benchmark", write_benchmark(tmp_path / "b"))
    assert status == 1
    assert "There is no judge 'typo'" in err
    site.EDITRANK_JUDGE = "fake"
    assert "judged by fake" in command("import_benchmark", tmp_path / "b")[1]
