"""`score` finds the cases that `run` made of a folder of photographs, or says how they differ."""

import shutil
import sys

import pytest

from tests.support.files import noise

NIGHT = ("--instruction", "Make it night")
RAIN = ("--instruction", "Add rain")


@pytest.fixture
def photos(site, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    folder = tmp_path / "photos"
    folder.mkdir()
    for number in (1, 2):
        noise(number).save(folder / f"{number}.png")
    return folder


@pytest.fixture
def run(command, photos):
    def run(*flags):
        return command(
            "run", "tests.support.editing:random_editor", "--benchmark", photos, "--out", photos / "out", *flags
        )

    return run


@pytest.fixture
def score(command, photos):
    def score(*flags, outputs=photos / "out"):
        return command("score", outputs, "--benchmark", photos, "--json", *flags)

    return score


def test_the_instructions_come_from_the_record_in_a_folder_or_an_archive(run, score, photos, tmp_path):
    run(*NIGHT, *RAIN)
    archive = shutil.make_archive(tmp_path / "outputs", "zip", photos / "out")

    status, answer, _ = score()

    assert status == 0
    assert answer["models"] == score(*NIGHT, *RAIN)[1]["models"]
    assert answer["models"] == score(outputs=archive)[1]["models"]


def test_a_new_photograph_is_refused_until_it_has_been_run(run, score, photos, caplog):
    run(*NIGHT)
    noise(3).save(photos / "3.png")
    assert "was run without these cases: make_it_night/3." in score()[2]

    run(*NIGHT)
    assert "2 of 3 outputs" in caplog.text
    status, answer, _ = score()
    assert status == 0
    assert "were made for other cases" not in str(answer)


def test_a_photograph_that_was_replaced_is_refused(run, score, photos):
    run(*NIGHT)
    noise(3).save(photos / "2.png")

    assert "has changed: make_it_night/2." in score()[2]
    assert "outputs for other cases" in run(*NIGHT)[2]


def test_models_with_different_instructions_are_scored_only_on_those_they_share(run, score):
    run(*NIGHT, "--name", "one")
    run(*NIGHT, *RAIN, "--name", "two")

    assert "one was run with 'Make it night', and two with 'Make it night' and 'Add rain'." in score()[2]
    assert "one was run without these cases: add_rain/1" in score(*RAIN)[2]
    assert score(*NIGHT)[0] == 0


def test_without_instructions_the_flag_is_named(run):
    assert "as in --instruction 'Make it night'" in run()[2]
