"""Chromium against `editrank serve`: gunicorn, the real broker, real workers and SmolVLM2's real weights."""

import json
import re

import psutil
import pytest
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, confirm, publish, send, sign_up
from tests.support.files import CASES, outputs, picture, unpacked, write_benchmark, zipped
from tests.support.installation import Installation, wait_until

pytestmark = [pytest.mark.weights, pytest.mark.slow]


def verdicts(site):
    return site.query("select key, scores, created_at from judging_verdict order by created_at")


def test_upload_is_checked_judged_through_a_kill_and_ranked(page, tmp_path):
    variables = {"EDITRANK_JUDGE": "smolvlm", "EDITRANK_BATCH_SIZE": "1", "EDITRANK_STARTER": "false"}
    site = Installation(tmp_path / "site", EDITRANK_LEASE_SECONDS="6", **variables)
    cases = [*CASES, ("remove", "0005")]
    files = outputs("Alpha", (1, 2, 3, 4, None), cases)
    files["outputs/Alpha/images/remove/0004.png"] = picture()[:900]
    benchmark = write_benchmark(tmp_path / "toy", cases)
    assert site.run("import_benchmark", benchmark).returncode == 0

    with site.serving():
        sign_up(page, site)
        for content, message in ((b"notes", "mine.zip is not a zip archive"), (zipped({}), "mine.zip is empty")):
            send(page, site, content)
            expect(page.get_by_text(message)).to_be_visible()

        send(page, site, zipped(files))
        expect(page.get_by_role("button", name="Judge privately")).to_be_visible()
        for text in ("3 of 5 matched", "images/remove/0005.png", "remove/0004.png is cut short"):
            expect(page.get_by_text(text)).to_be_visible()
        assert site.query("select count(*) from judging_run") == [(0,)]
        confirm(page)
        expect(page.get_by_text(re.compile(r"Judging: \d of 3"))).to_be_visible()

        # One verdict is in and the worker holds the next case: kill it, and let `serve` start another.
        busy = "select 1 from judging_job where lease != '' and exists (select 1 from judging_verdict)"
        wait_until(lambda: site.query(busy), JUDGING_MS / 1000)
        site.judge_worker().kill()
        finished = verdicts(site)
        expect(page.get_by_text("Would take position 1 of 1")).to_be_visible(timeout=JUDGING_MS)
        assert verdicts(site)[: len(finished)] == finished
        attempts = site.query("select attempts from judging_job order by id")
        assert attempts[0] == (1,)
        assert sorted(attempts) == [(1,), (1,), (2,)]
        expect(page.get_by_alt_text("Edit for case 0001")).to_have_js_property("naturalWidth", 48)

        send(page, site, zipped(files))
        confirm(page)
        publish(page)
        expect(page.get_by_text("Position 1 of 1", exact=True)).to_be_visible()
        assert site.query("select sum(attempts), count(*) from judging_job") == [(4, 6)]

        undisturbed = Installation(tmp_path / "other", **variables)
        undisturbed.run("import_benchmark", benchmark)
        scored = undisturbed.run("score", unpacked(tmp_path / "o", files), "--benchmark", "toy", "--json")
        [model] = json.loads(scored.stdout)["models"]
        assert site.overall_scores() == [model["overall"]] * 2

        page.goto(f"{site.url}/benchmarks/toy/leaderboard/")
        page.get_by_role("link", name="Add", exact=True).first.click()
        row = page.locator("table.board").get_by_role("row", name="Alpha")
        expected = [model["categories"]["add"], *model["category_dimensions"]["add"].values()]
        # The strict score has the bar. The other scores follow it, and then two counts.
        expect(row.locator("td.number")).to_have_count(8)
        shown = [float(text) for text in row.locator("td.number").all_inner_texts()[1:6]]
        assert shown == pytest.approx(expected, abs=0.0051)


def test_a_first_start_answers_before_the_examples_are_judged_and_stops_whole(page, tmp_path):
    with Installation(tmp_path / "site", CUDA_VISIBLE_DEVICES="", EDITRANK_UNCHANGED_ROW="true").serving() as site:
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(f"{site.url}/benchmarks/starter/leaderboard/")
        expect(page.get_by_role("listitem").filter(has_text="Unchanged source")).to_contain_text("being scored")
        expect(page.locator("table.board tbody tr")).to_have_count(3, timeout=JUDGING_MS)  # with no reload
        page.get_by_role("link", name="How good is this judge?").click()
        expect(page.get_by_text("cannot be compared with those in papers")).to_be_visible()

        page.goto(f"{site.url}/admin/")
        page.get_by_label("Login").fill("admin")
        page.get_by_label("Password").fill(re.search(r"the password (\S+)", site.log.read_text())[1])
        page.get_by_role("button", name="Sign In").click()
        page.get_by_text("All tables").click()
        expect(page.get_by_role("link", name="Verdicts")).to_be_visible()
        children = site.server.children(recursive=True)
    assert site.server.returncode == 0
    _, alive = psutil.wait_procs(children, timeout=5)
    assert [child for child in alive if child.status() != psutil.STATUS_ZOMBIE] == []
