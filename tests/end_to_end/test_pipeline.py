"""From plain pictures to a board and to training data, with the real commands, workers and pages."""

import json
import subprocess
from contextlib import contextmanager

import pytest
import skimage.data
from PIL import Image
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, sign_up
from tests.support.endpoint import Endpoint
from tests.support.files import encoded, unpacked, zipped
from tests.support.installation import Installation, wait_until
from tests.support.scripted_pipeline import photo, reply, rows_in, write_triplets

pytestmark = pytest.mark.slow
EDITOR = b"def edit(image, instruction):\n    return image if 'Add' in instruction else image.convert('L')\n"


@pytest.fixture
def site(tmp_path):
    with Endpoint() as server:
        server.answer = reply
        variables = {"EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_ENDPOINT_URL": server.url, "CUDA_VISIBLE_DEVICES": ""}
        yield Installation(tmp_path / "site", EDITRANK_STARTER="false", EDITRANK_OPEN_HOSTING="true", **variables)


def printed(site, *arguments):
    ended = site.run(*arguments, "--json")
    assert ended.stdout, ended.stderr
    return json.loads(ended.stdout)


@pytest.mark.weights
def test_a_photograph_becomes_a_board_with_an_entry_and_verified_triplets(site, page, tmp_path):
    unpacked(tmp_path, {"photos/cat.jpg": encoded(Image.fromarray(skimage.data.chelsea()), "JPEG"), "grey.py": EDITOR})

    assert printed(site, "propose", "photos", "--out", "cats", "--model", "smolvlm", "--per-picture", "3")["cases"] == 3
    assert any("cat" in row["instruction"] for row in rows_in(tmp_path / "cats/cases.jsonl"))
    assert site.run("import_benchmark", "./cats").returncode == 0
    assert printed(site, "run", "grey.py:edit", "--benchmark", "cats", "--out", "run", "--name", "Grey")["ok"]

    verified = printed(site, "verify", "run", "--benchmark", "cats", "--out", "data", "--model", "smolvlm")
    assert verified["total"] == 3
    assert verified["lost"]["copy"] == 1
    assert verified["lost"]["unreadable"] == 0

    assert printed(site, "add_baselines", "run", "--benchmark", "cats")["ok"]
    with site.serving():
        wait_until(site.overall_scores)
        page.goto(f"{site.url}/benchmarks/cats/leaderboard/")
        expect(page.locator("table.board").get_by_role("row", name="Grey")).to_contain_text("3/3", timeout=JUDGING_MS)


def test_a_curator_reviews_proposals_by_key(site, page):
    archive = zipped({"1.png": encoded(photo(1))})
    with site.serving():
        sign_up(page, site)
        page.goto(f"{site.url}/host/")
        page.get_by_label("Name", exact=True).fill("Shop")
        page.get_by_label("Short name").fill("shop")
        page.get_by_role("button", name="Start the benchmark").click()
        page.get_by_role("link", name="Propose cases").click()
        page.get_by_label("Zip of pictures").set_input_files({"name": "shop.zip", "mimeType": "", "buffer": archive})
        page.get_by_label("Instructions for each picture").fill("3")
        page.get_by_role("button", name="Propose cases").click()
        with page.expect_navigation(url="**/proposals/"):
            page.get_by_role("button", name="Add these to the draft").click()

        for keys in ("a", "r", "eWear a red scarf.\n"):
            with page.expect_navigation():
                page.keyboard.type(keys)
        page.get_by_role("link", name="Compare and freeze").click()

    cases = site.query(
        "select instruction, json_extract(extras, '$.reviewed_by') from benchmarks_case order by position"
    )
    assert cases == [("Do Subject_Addition.", "researcher"), ("Wear a red scarf.", "researcher")]


@contextmanager
def pipeline_worker(site):
    with subprocess.Popen([site.command, "worker", "pipeline"], env=site.environment) as worker:
        try:
            wait_until(lambda: site.query("select * from judging_presence"))
            yield
        finally:
            worker.terminate()


def test_workers_run_the_shards(site, tmp_path):
    write_triplets(tmp_path / "set", ["Do.", "nothing", "Do more."])
    arguments = ["set/triplets.csv", "--out", "data", "--workers", "2"]
    assert site.run("migrate").returncode == 0
    assert "No pipeline worker" in printed(site, "verify", *arguments, "--model", "endpoint")["error"]

    with pipeline_worker(site):
        assert "stopped: 'lite' is no model" in printed(site, "verify", *arguments, "--model", "lite")["error"]
        assert printed(site, "verify", *arguments, "--model", "endpoint")["kept"] == 2
    assert [row["kept"] for row in rows_in(tmp_path / "data/triplets.jsonl")] == [True, False, True]
