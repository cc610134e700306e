from dataclasses import replace

import pytest

from editrank.agreement.readers import folder
from editrank.judges import built_in_judges
from editrank.judges.base import Failed, Scored
from editrank.judges.students import HASH_START
from judging.models import Measurement
from judging.services.report_cards import register_judges_with_cards
from tests.support.files import shared, write_rated_set


@pytest.fixture
def rated(fake, tmp_path, monkeypatch):
    monkeypatch.setattr("editrank.agreement.statistics.RESAMPLES", 50)
    return write_rated_set(tmp_path / "tiny")


def test_agreement_judges_a_folder_once_and_keeps_the_result(command, rated, fake):
    status, report, _ = command("agreement", rated, "--judge", "fake", "--json")
    spearman = {name: found["value"] for name, found in report["spearman"].items()}
    assert status == 0
    assert spearman["overall"] == 1
    assert spearman["text_image_alignment"] == 1
    assert spearman["naturalness"] == -1
    assert report["model_order"]["value"] == 1
    assert report["k_way"]["3"]["accuracy"]["value"] == 1
    assert report["sources"] == 6
    assert "Picks the better of two edits" in command("agreement", rated, "--judge", "fake")[1]
    assert fake.calls == 18
    assert Measurement.objects.get().name == "tiny, rated by people"


def test_a_sample_takes_whole_sources(command, rated):
    report = command("agreement", rated, "--sources", 2, "--json")[1]
    assert report["sources"] == 2
    assert report["outputs"] == 6
    assert report["unscored"] == 12


def test_failures_are_counted_and_nothing_is_kept(command, rated, fake):
    fake.meddle = lambda request: Failed("No.") if request.instruction.endswith("0001") else None
    status, report, _ = command("agreement", rated, "--json")
    assert status == 1
    assert report["failed"] == 3
    assert report["outputs"] == 15
    assert Measurement.objects.count() == 0


def test_figures_on_training_pictures_are_flagged_and_not_kept(command, rated, monkeypatch):
    seen = frozenset({folder.read(rated, None).items["0001", "Good"].source.sha256[:HASH_START]})
    monkeypatch.setitem(built_in_judges(), "fake", replace(built_in_judges()["fake"], trained_on=seen))
    _, report, err = command("agreement", rated, "--json")
    assert report["seen_in_training"] == 3
    assert "flatter" in err
    assert Measurement.objects.count() == 0


def test_an_unreadable_picture_is_named(command, rated):
    (rated / "outputs/Good/images/add/0002.png").write_text("text")
    status, _, err = command("agreement", rated)
    assert status == 1
    assert "0002.png is not a PNG" in err


def test_a_sets_own_ready_scores_are_used_by_their_judges_name(command, rated):
    scores = shared("data/imagenhub-scores")
    assert "gpt4o_0shot, gpt4o_1shot" in command("agreement", scores, "--judge", "lite")[2]
    out = command("agreement", scores, "--judge", "gpt4o_0shot")[1]
    assert "0.3821" in out
    assert "0.4184" in out
    assert Measurement.objects.count() == 0


def test_check_judge_fails_a_judge_that_can_be_fooled_and_the_page_shows_it(command, client, rated):
    status, report, _ = command("check_judge", "fake", "--set", rated, "--json")
    black = {row["dimension"]: row["right"] for row in report["probes"] if row["probe"] == "black"}
    assert status == 1
    assert report["ok"] is False
    assert black["text_image_alignment"] == 6
    assert black["naturalness"] == 0
    assert "✗ Naturalness falls: 0 of 6" in client.get("/judges/fake/").text
    assert "FAILED" in command("report_card", "fake")[1]


@pytest.mark.parametrize(("shift", "equal"), [(0.01, 6), (1, 0)])
def test_check_judge_compares_the_fast_readout_with_its_reference(command, fake, rated, shift, equal):
    fake.peak_memory = lambda: 2 * 10**9
    fake.reference = lambda one: Scored({key: score - shift for key, score in fake.judge([one])[0].scores.items()})
    found = command("check_judge", "fake", "--set", rated, "--json")[1]["readout"]
    assert found["ok"] == bool(equal)
    assert found["equal"] == equal
    assert found["largest_difference"] == shift
    assert "Peak memory 2,000 MB" in command("check_judge", "fake", "--set", rated)[1]


def test_check_judge_needs_no_data(command, fake):
    assert {row["cases"] for row in command("check_judge", "fake", "--cases", 5, "--json")[1]["probes"]} == {5}


def test_a_board_says_how_far_its_judge_can_be_trusted(command, client, board, rated):
    assert "has not been established" in client.get(board.get_absolute_url()).text
    command("agreement", write_rated_set(rated.with_name("teacher"), "model-1"))
    assert "has not been established" in client.get(board.get_absolute_url()).text
    command("agreement", rated)
    page = client.get(board.get_absolute_url()).text
    assert "It agrees well with people" in page
    card = client.get(f"/judges/{board.judge.fingerprint}/")
    assert card.request["PATH_INFO"] in page
    assert all(text in card.text for text in ("teacher, rated by a model", "GPT-4o", "38.2", board.judge.fingerprint))


def test_every_known_judge_has_a_page(client, fake):
    listing = client.get("/judges/").text
    for name in built_in_judges():
        assert f'href="/judges/{name}/"' in listing
        assert client.get(f"/judges/{name}/").status_code == 200
    assert client.get("/judges/nobody/").status_code == 404


def test_a_shipped_card_shows_without_any_board(client, site):
    register_judges_with_cards()
    listing = client.get("/judges/").text
    assert "It agrees with people only in part" in listing
    assert "It is only a demonstration" in listing
    assert "trained without its picture" in client.get("/judges/lite/").text
