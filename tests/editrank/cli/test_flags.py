"""No flag is given to no effect."""

import pytest

import editrank
from tests.support.commands import parsers
from tests.support.files import outputs, picture, unpacked, write_benchmark

PARSERS = parsers()


@pytest.mark.parametrize("name", sorted(PARSERS))
def test_no_flag_keeps_only_the_last_of_its_values(name):
    parser = PARSERS[name]
    kinds = {type(action).__name__ for action in parser._actions}
    assert "_StoreAction" not in kinds


def test_a_second_value_is_refused_and_the_same_one_is_not(capsys):
    parser = PARSERS["score"]

    assert parser.parse_args(["out", "--benchmark", "a", "--benchmark", "a"]).benchmark == "a"
    with pytest.raises(SystemExit):
        parser.parse_args(["out", "--benchmark", "a", "--benchmark", "b"])
    assert "--benchmark takes one value, and was given both 'a' and 'b'" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["score", "--estimate", "--csv", "a.csv"], "--estimate judges nothing"),
        (["score", "--report", "a", "--csv", "./a"], "a file of their own"),
        (["submit", "--site", "http://127.0.0.1", "--name", "A", "--add-to", "1"], "keeps its model's name"),
    ],
)
def test_flags_that_undo_each_other_are_refused(site, command, arguments, cause):
    status, _, error = command(arguments[0], "outputs", "--benchmark", "toy", *arguments[1:])
    assert status == 2
    assert cause in error


def test_score_takes_a_name_for_one_model_only(version, command, tmp_path):
    flags = ["--benchmark", "toy", "--name", "Ours", "--json"]
    one = unpacked(tmp_path / "one", outputs())
    two = unpacked(tmp_path / "two", outputs() | outputs("Beta"))

    assert command("score", one, *flags)[1]["models"][0]["name"] == "Ours"
    assert "--name is for one model" in command("score", two, *flags)[1]["error"]


def test_add_user_says_what_an_existing_user_keeps(ada, command):
    assert "exists with another address" in command("add_user", "ada", "--email", "new@example.org")[2]
    assert "keeps their password" in command("add_user", "ada", "--password")[2]


def test_score_says_that_a_run_folder_was_made_for_other_cases(fake, command, tmp_path):
    folder = write_benchmark(tmp_path / "cases")
    editrank.evaluate(lambda image, text: image, folder, "fake", out=tmp_path / "run", progress=False)
    assert command("score", tmp_path / "run", "--benchmark", folder, "--json")[1]["caveats"] == []

    (folder / "source/add-0001.png").write_bytes(picture(seed="new"))
    [caveat] = command("score", tmp_path / "run", "--benchmark", folder, "--json")[1]["caveats"]
    assert "were made for other cases" in caveat


@pytest.mark.parametrize(("text", "value"), [("False", False), ("false", False), ("None", None), ("no", "no")])
def test_a_setting_is_read_in_pythons_spelling_too(text, value):
    parser = PARSERS["run"]
    options = parser.parse_args(["model", "--benchmark", "a", "--out", "b", "--set", f"cfg={text}"])
    assert options.set == [("cfg", value)]
