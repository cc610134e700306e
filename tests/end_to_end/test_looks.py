"""Every kind of page in Chromium: narrow and dark, wide and light, and without scripts."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from benchmarks.services.imports import import_source
from editrank.progress import no_progress
from leaderboard.challenges import teams
from leaderboard.models import Challenge
from tests.support import downloads
from tests.support.crowd import add_entry
from tests.support.files import outputs, write_benchmark
from tests.support.flows import checked, imported, judged

pytestmark = pytest.mark.slow


def video_paths(folder):
    downloads.unieditbench(folder / "both")
    _, imported_videos = import_source(str(folder / "both"), no_progress)
    board = imported_videos.version.boards.get()
    for name, skill in (("Steady", 0.8), ("Shaky", 0.4)):
        entry = add_entry(board, name, skill)

    base = board.get_absolute_url()
    case = board.version.cases.first()
    return [base, f"{base}compare/", f"{base}cases/", f"{base}cases/{case.pk}/", entry.get_absolute_url()]


@pytest.fixture
def world(live_server, client, ada, fake, site, tmp_path):
    """It comes before `page`, since Django refuses queries once Playwright's loop runs."""
    site.EDITRANK_UNCHANGED_ROW = True
    cases = [(category, f"{number:04}") for category in ("add", "remove", "light") for number in range(6)]
    board = imported(write_benchmark(tmp_path / "toy", cases))
    for number in range(4):
        add_entry(board, f"Model-with-a-long-name {number}", 0.2 * number + 0.2)
    entry = judged(ada, board, outputs("Alpha", [*[3] * 17, None], cases))
    client.force_login(ada)
    upload, base, case = (
        checked(ada, board, outputs("Beta", [3] * 18, cases)),
        board.get_absolute_url(),
        board.version.cases.first(),
    )
    paths = [
        "/",
        base,
        f"{base}compare/",
        f"{base}cases/",
        f"{base}cases/{case.pk}/",
        "/benchmarks/toy/",
        "/published/gedit/",
    ]
    paths += [entry.get_absolute_url() + end for end in ("", "manage/", "publish/")]
    paths += [entry.submission.editor.get_absolute_url(), upload.get_absolute_url(), "/uploads/", "/uploads/new/"]
    paths += [
        "/leaderboards/",
        "/judges/",
        "/judges/lite/",
        "/judges/fake/",
        "/account/",
        "/accounts/password/change/",
        f"/cases/{case.pk}/report/",
    ]
    teams.create_team(Challenge.objects.create(benchmark=board.version.benchmark, total_limit=3), ada, "Red")
    paths += ["/host/", "/benchmarks/toy/challenge/", "/benchmarks/toy/embed/", f"{base}votes/", f"{base}studies/"]
    paths += video_paths(tmp_path)
    cookie = {"name": "sessionid", "value": client.cookies["sessionid"].value, "url": live_server.url}
    return [live_server.url + path for path in paths], cookie


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (360, "light"), (1280, "dark"), (1280, "light")])
def test_no_page_overflows_or_has_a_serious_fault_of_accessibility(world, page, width, scheme):
    urls, cookie = world
    page.context.add_cookies([cookie])
    page.set_viewport_size({"width": width, "height": 800})
    page.emulate_media(color_scheme=scheme)
    faults = []
    for url in urls:
        page.goto(url)
        found = Axe().run(page).response["violations"]
        faults += [
            (url, one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")
        ]
        faults += [(url, "overflow")] * (page.evaluate("document.documentElement.scrollWidth") > width)
    assert faults == []


def test_the_radar_the_slider_and_the_keys(world, page):
    urls, _ = world
    page.goto(urls[2])
    page.locator("#plot-radar").scroll_into_view_if_needed()
    expect(page.locator("#plot-radar .scatterlayer .trace")).to_have_count(2)

    page.goto(urls[4])
    page.get_by_role("slider").fill("20")
    expect(page.locator(".slider img + img")).to_have_css("clip-path", "inset(0px 0px 0px 20%)")
    page.get_by_role("slider").blur()
    second = page.locator(".tile").nth(1).get_attribute("href")
    with page.expect_navigation():
        page.keyboard.press("j")
    with page.expect_navigation():
        page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="add thing 0001")).to_be_visible()
    assert page.url.endswith(second)


def test_filtering_and_comparing_need_no_scripts(world, page):
    plain = page.context.browser.new_page(java_script_enabled=False)
    plain.goto(world[0][1])
    plain.get_by_label("Find a model").fill("long")
    plain.get_by_role("button", name="Filter").click()
    for number in (0, 3):
        plain.get_by_label(f"Compare Model-with-a-long-name {number}").check()
    plain.get_by_role("button", name="Compare the ticked").click()
    expect(plain.get_by_text("name 3 is clearly ahead of")).to_be_visible()
