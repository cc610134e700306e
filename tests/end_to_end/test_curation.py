"""A curator in Chromium, against `editrank serve` with SmolVLM2's real weights."""

import pytest
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, confirm, publish, send, sign_up
from tests.support import downloads
from tests.support.files import zipped
from tests.support.installation import Installation

pytestmark = [pytest.mark.weights, pytest.mark.slow]
CASES = downloads.UNIC[:2]
MAKE_CURATOR = "User.objects.get(username='researcher').groups.add(Group.objects.get(name='Curators'))"


def test_retiring_one_case_and_correcting_another_judges_only_the_second_again(page, tmp_path):
    site = Installation(tmp_path / "site", CUDA_VISIBLE_DEVICES="", EDITRANK_STARTER="false")
    assert site.run("import_benchmark", downloads.unicbench(tmp_path / "set", CASES)).returncode == 0
    with site.serving():
        sign_up(page, site)
        send(page, site, zipped(downloads.unicbench_outputs(cases=CASES)))
        confirm(page)
        publish(page)
        expect(page.get_by_text("Position 1 of 1")).to_be_visible(timeout=JUDGING_MS)
        page.goto(f"{site.url}/boards/1/")
        expect(page.get_by_text("Only a demonstration.")).to_be_visible()
        old_table, before = page.locator("table.board").inner_text(), site.query("select * from judging_verdict")
        assert len(before) == 7

        assert site.run("shell", "-c", MAKE_CURATOR).returncode == 0
        page.goto(f"{site.url}/admin/benchmarks/benchmark/")
        page.get_by_role("link", name="UnicBench").click()
        page.get_by_role("button", name="Start a draft").click()
        page.get_by_role("link", name="Edit its 4 cases").click()
        page.get_by_role("link", name="a" * 32, exact=True).first.click()
        page.get_by_text("Retire this case").click()
        page.get_by_role("button", name="Yes, retire it").click()
        page.get_by_role("link", name="b" * 32, exact=True).first.click()
        page.get_by_label("Reasoning points").fill("The cup is right of the jug.")
        page.get_by_role("button", name="Save").click()
        page.get_by_role("link", name="Compare and freeze").click()
        expect(page.get_by_text("0 added, 2 changed, 2 retired")).to_be_visible()
        page.get_by_role("button", name="Freeze version 2").click()

        page.get_by_role("link", name="View on the site").click()
        expect(page.locator("table.board").get_by_role("row", name="Alpha")).to_contain_text("1/1", timeout=JUDGING_MS)
        added = [row[0] for row in site.query("select * from judging_verdict") if row not in before]
        asked = "select question, c.key from judging_job j join benchmarks_case c on c.id = case_id where j.key = '{}'"
        assert [site.query(asked.format(key)) for key in added] == [[("ra", "b" * 32)]]

        page.goto(f"{site.url}/boards/1/")
        expect(page.get_by_text("for an earlier version")).to_be_visible()
        assert page.locator("table.board").inner_text() == old_table
