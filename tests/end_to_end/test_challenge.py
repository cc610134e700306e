"""An organiser and two teams in Chromium, against `editrank serve`, on picabench. A scripted endpoint judges."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from PIL import ImageChops, ImageStat
from playwright.sync_api import expect

from tests.end_to_end.steps import JUDGING_MS, confirm, send, sign_up
from tests.support.endpoint import Endpoint, completion, pictures_of, prompt_of
from tests.support.files import shared, zipped
from tests.support.installation import Installation, wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def endpoint():
    with Endpoint() as server:
        yield server


def by_amount_of_change(body):
    source, output = (picture.convert("L").resize((16, 16)) for picture in pictures_of(body))
    change = ImageStat.Stat(ImageChops.difference(source, output)).mean[0]
    keys = re.findall(r'"(\w+)": <score>', prompt_of(body))
    return completion(json.dumps({"reason": "Some pixels changed.", **dict.fromkeys(keys, min(5, 1 + change // 6))}))


def files_under(folder, prefix):
    return {f"{prefix}/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def attach(field, name, content):
    field.set_input_files({"name": name, "mimeType": "", "buffer": content})


def import_cases(page, picabench):
    files = files_under(picabench / "source", "source") | {"cases.jsonl": (picabench / "cases.jsonl").read_bytes()}
    page.get_by_role("link", name="Import a zip").click()
    attach(page.locator("input[type=file]"), "cases.zip", zipped(files))
    page.get_by_role("button", name="Upload and preview").click()
    page.get_by_role("button", name="Add these to the draft").click()


def write_and_try_rubric(page):
    page.get_by_role("link", name="Rubric", exact=True).click()
    page.get_by_label("Name of the rubric").fill("Physics")
    page.get_by_label("Label 2").fill("Shadows")
    page.get_by_label("Question 2").fill("Do shadows and reflections fit the change?")
    page.get_by_role("button", name="Save the rubric").click()

    page.get_by_role("link", name="Try the rubric").click()
    page.get_by_role("button", name="Try it on 5 cases").click()
    expect(page.locator(".tried", has_text="Some pixels changed.")).to_have_count(5)


def set_closing_time(page, home, hours_from_now):
    page.goto(home)
    page.get_by_role("link", name="Challenge", exact=True).click()
    closes_at = datetime.now(UTC) + timedelta(hours=hours_from_now)
    page.get_by_label("Closes").fill(f"{closes_at:%Y-%m-%dT%H:%M}")
    page.get_by_label("Entries in all").fill("3")
    page.locator("button[name=save]").click()


def add_baselines(page, models):
    files = {}
    for folder in models:
        files |= files_under(folder, f"outputs/{folder.name}")

    page.get_by_role("link", name="Add baselines").click()
    attach(page.get_by_label("Archive of outputs"), "baselines.zip", zipped(files))
    attach(page.get_by_label("Table of details"), "details.csv", b"model,organisation\nBagel,ByteDance\n")
    page.get_by_role("button", name="Upload and check").click()
    page.get_by_role("button", name="Publish and judge").click()


def enter(page, site, team, archive):
    sign_up(page, site, team.lower())
    page.goto(f"{site.url}/benchmarks/physics/challenge/")
    page.get_by_role("textbox", name="Team's name").fill(team)
    page.get_by_label("The final results may show").check()
    page.get_by_role("button", name="Make the team").click()
    send(page, site, archive)
    confirm(page)
    expect(page.get_by_role("link", name="Publish")).to_be_visible(timeout=JUDGING_MS)


def switch_to(page, cookies):
    page.context.clear_cookies()
    page.context.add_cookies(cookies)


def test_a_challenge_from_its_cases_to_its_final_ranks(page, tmp_path, endpoint):
    picabench = shared("data/picabench")
    models = sorted((picabench / "outputs").iterdir())
    endpoint.answer = by_amount_of_change
    site = Installation(
        tmp_path / "site",
        EDITRANK_STARTER="false",
        EDITRANK_OPEN_HOSTING="true",
        EDITRANK_JUDGE="endpoint",
        EDITRANK_ENDPOINT_URL=endpoint.url,
        EDITRANK_ENDPOINT_MODEL="judge",
        EDITRANK_ENDPOINT_KEY="key",
    )

    with site.serving():
        sign_up(page, site, "organiser")
        organiser = page.context.cookies()
        page.goto(f"{site.url}/leaderboards/")
        page.get_by_role("link", name="Host").first.click()
        page.get_by_label("Name", exact=True).fill("Physics")
        page.get_by_label("Short name").fill("physics")
        page.get_by_role("button", name="Start the benchmark").click()
        home = page.url

        import_cases(page, picabench)
        write_and_try_rubric(page)
        page.goto(home)
        page.get_by_text("Hidden split").click()
        page.get_by_role("button", name="Choose them at random").click()
        expect(page.get_by_text("Hidden split: 29 cases")).to_be_visible()
        page.get_by_role("button", name="Freeze version 1").click()
        add_baselines(page, models[:11])
        set_closing_time(page, home, 1)

        for team, folder in (("Red", models[11]), ("Blue", models[0])):
            switch_to(page, [])
            enter(page, site, team, zipped(files_under(folder, f"outputs/{team}-1")))
        page.goto(f"{site.url}/benchmarks/physics/challenge/")
        page.get_by_role("button", name="Choose").click()
        expect(page.get_by_text("chosen", exact=True)).to_be_visible()
        blue = page.context.cookies()

        switch_to(page, organiser)
        set_closing_time(page, home, -1)
        switch_to(page, blue)
        send(page, site, zipped(files_under(models[1], "outputs/Blue-2")))
        expect(page.get_by_role("alert").filter(has_text="closed")).to_be_visible()

        switch_to(page, organiser)
        wait_until(lambda: not site.query("select * from judging_run where state = 'open'"))
        page.goto(home)
        page.get_by_role("link", name="Challenge", exact=True).click()
        page.get_by_role("button", name="Start the final scoring").click()
        page.get_by_role("button", name="Reveal the final ranks").click(timeout=JUDGING_MS)

        switch_to(page, [])
        page.goto(f"{site.url}/benchmarks/physics/challenge/")
        page.get_by_role("link", name="See the final results").click()
        board = page.locator("table.board")
        expect(board.locator("tbody tr")).to_have_count(13)
        expect(board.get_by_role("row", name="Red-1")).to_contain_text("/29")
        expect(board.get_by_role("row", name="Blue-2")).to_have_count(0)
