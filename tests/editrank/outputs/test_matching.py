import json
from dataclasses import asdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from editrank.outputs.report import Expected, Target
from leaderboard.models import Upload
from tests.support.archives import match_paths

TARGETS = [Target(1, "0007", "Light_Source"), Target(2, "0008", "Light_Source"), Target(3, "0007", "add")]


def match(*paths, targets=TARGETS):
    return match_paths(paths, Expected(targets), "fallback")


@given(
    top=st.sampled_from(["", "outputs/", "./outputs/", "/home/me/run 3/outputs/"]),
    level=st.sampled_from(["images/", "Images/", ""]),
    category=st.sampled_from(["Light_Source", "light source", "LIGHT-SOURCE"]),
    stem=st.sampled_from(["0007", "7", "000007"]),
    extension=st.sampled_from([".png", ".PNG", ".jpeg", ".JPG", ".webp", ".png.png"]),
)
def test_ordinary_spellings_find_the_same_case(top, level, category, stem, extension):
    [model] = match(f"{top}FLUX.1 dev/{level}{category}/{stem}{extension}").models
    assert model.name == "FLUX.1 dev"
    assert [one.target for one in model.matched] == [TARGETS[0]]
    assert model.problems == []


@pytest.mark.parametrize("path", ["add/0007.png", "images/add/0007.png", "outputs/images/add/0007.png"])
def test_a_model_without_a_folder_takes_the_fallback_name(path):
    assert match(path).models[0].name == "fallback"


def test_clutter_is_counted_and_no_problem():
    clutter = ["__MACOSX/M/images/add/0007.png", "M/images/add/._0007.png", "M/.DS_Store", "M/Thumbs.db", "log.txt"]
    report = match("M/images/add/0007.png", *clutter)
    assert report.ignored == 5
    assert report.all_problems() == []
    assert len(report.models[0].matched) == 1


def test_two_files_for_one_case_are_both_named_and_neither_is_used():
    [model] = match("M/images/add/0007.png", "M/images/add/7.jpg").models
    [problem] = model.problems
    assert problem.path == "M/images/add/0007.png"
    assert problem.target == TARGETS[2]
    assert model.matched == []
    assert "M/images/add/7.jpg" in problem.reason


def test_an_exact_name_wins_and_a_name_between_two_cases_is_no_guess():
    targets = [Target(1, "7", "a"), Target(2, "007", "a")]
    [model] = match("M/a/7.png", "M/a/07.png", targets=targets).models
    assert [one.target.case for one in model.matched] == [1]
    assert model.problems[0].reason == "fits more than one case: a/7 and a/007"


@pytest.mark.parametrize(
    ("path", "reason"),
    [
        ("M/images/add/0008.png", "belongs in a folder named Light_Source"),
        ("M/images/0008.png", "belongs in a folder named Light_Source"),
        ("M/images/add/0099.png", "the category add has no id 0099"),
        ("M/grid.png", "matches no category or case"),
        ("M/more.zip", "is an archive"),
    ],
)
def test_a_stray_picture_gets_a_hint(path, reason):
    [problem] = match("M/images/add/0007.png", path).models[0].problems
    assert problem.path == path
    assert reason in problem.reason


def test_a_model_with_no_matching_file_is_not_passed_over_in_silence():
    report = match("A/images/add/0007.png", "B/images/typo/0007.png", targets=TARGETS[2:])
    assert [problem.path for problem in report.problems] == ["B/images/typo/0007.png"]
    assert not report.ok


parts = st.sampled_from(["A", "B", "images", "outputs", "add", "Light_Source", "0007.png", "8.jpg", ".", "", "x"])


@given(st.lists(st.lists(parts | st.text(max_size=3), max_size=5).map("/".join), max_size=10))
def test_every_target_is_accounted_for_once_and_the_report_survives_storage(paths):
    report = match(*paths, "A/add/0007.png")
    for model in report.models:
        accounted = [*(one.target for one in model.matched), *model.missing, *model.unreadable]
        assert sorted(target.case for target in accounted) == [1, 2, 3]
    assert Upload(report_json=json.loads(json.dumps(asdict(report)))).report == report
