"""A case of two turns and a case with a reference, in Chromium, judged with SmolVLM2's real weights."""

import pytest
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, confirm, publish, send, sign_up
from tests.support.files import zipped
from tests.support.installation import Installation
from tests.support.rich_cases import TRY_ON, TURNS, rich_outputs, write_rich

pytestmark = [pytest.mark.weights, pytest.mark.slow]


def test_turns_and_a_reference_are_judged_and_shown_in_the_gallery(page, tmp_path):
    site = Installation(tmp_path / "site", CUDA_VISIBLE_DEVICES="", EDITRANK_STARTER="false")
    cases = write_rich(tmp_path / "rich", [TURNS, TRY_ON | {"mask": None, "target": None}])
    assert "2 cases (1 with several turns)" in site.run("import_benchmark", cases).stdout

    with site.serving():
        sign_up(page, site)
        send(page, site, zipped(rich_outputs()))
        confirm(page)
        publish(page)
        expect(page.get_by_text("Position 1 of 1")).to_be_visible(timeout=JUDGING_MS)
        assert site.query("select name from judging_judge j join leaderboard_board b on b.judge_id = j.id") == [
            ("smolvlm",)
        ]
        assert len(site.query("select distinct scores from judging_verdict")) == 3

        page.goto(f"{site.url}/boards/1/cases/1/")
        expect(page.get_by_text("Turn 2: Make it red.").first).to_be_visible()
        page.goto(f"{site.url}/boards/1/cases/2/")
        expect(page.get_by_role("link", name="Reference").locator("img")).to_be_visible()
