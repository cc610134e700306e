"""Voting in Chromium, on a phone and by key."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse
from playwright.sync_api import expect

from leaderboard.votes.services import offering
from tests.support.files import outputs, write_benchmark
from tests.support.flows import imported, judged


@pytest.fixture
def address(live_server, fake, ada, tmp_path, monkeypatch):
    """It comes before `page`, since Django refuses queries once Playwright's loop runs."""
    monkeypatch.setattr(offering, "CHECK_SHARE", 0)
    cases = [("add", f"{number:04}") for number in range(8)]
    board = imported(write_benchmark(tmp_path / "toy", cases))
    for name in ("Alpha", "Beta", "A-model-with-a-very-long-name"):
        judged(ada, board, outputs(name, [3] * 8, cases))
    return live_server.url + reverse("vote", args=[board.pk])


def give(page, act):
    """Answer, and wait for the next pair."""
    shown = page.locator("input[name=vote]")
    key = shown.input_value()
    act()
    expect(shown).not_to_have_value(key)
    expect(page.get_by_role("button", name="Both bad")).to_be_enabled()


@pytest.mark.slow
def test_votes_on_a_phone_need_no_scrolling_and_the_keys_work(address, page):
    page.set_viewport_size({"width": 360, "height": 640})
    page.goto(address)
    page.get_by_role("button", name="Start").click()

    places = set()
    for name in ("Left", "Right", "Both good", "Both bad") * 2:
        button = page.get_by_role("button", name=name, exact=True)
        places.add((name, round(button.bounding_box()["y"])))
        give(page, button.click)
        expect(page.get_by_text("Last pair:")).to_be_visible()
    size = page.evaluate("[document.documentElement.scrollWidth, document.documentElement.scrollHeight]")
    assert size == [360, 640]
    assert len(places) == 4
    assert [
        one["id"] for one in Axe().run(page).response["violations"] if one["impact"] in ("serious", "critical")
    ] == []

    page.locator(".asked").evaluate("one => { one.append('Remove the glass. '.repeat(80)) }")
    assert page.evaluate("document.documentElement.scrollHeight") == 640

    source, left = (page.locator(f"#ballot [data-side={side}]") for side in ("source", "left"))
    page.keyboard.press("f")
    assert left.evaluate("one => one.src") == source.evaluate("one => one.src")
    page.keyboard.press("z")
    page.keyboard.press("ArrowRight")
    assert page.locator("#zoom img").get_attribute("src").endswith("/right")
    page.get_by_role("button", name="Close").click()

    give(page, lambda: page.keyboard.press("ArrowLeft"))
    expect(page.locator(".reveal b")).to_be_visible()

    page.keyboard.press("u")
    expect(page.get_by_text("Your vote is taken back.")).to_be_visible()


@pytest.mark.slow
def test_no_answer_is_taken_on_a_pair_that_was_not_seen(address, page):
    page.clock.install()
    page.goto(address)
    page.get_by_role("button", name="Start").click()
    left = page.get_by_role("button", name="Left", exact=True)
    expect(left).to_be_enabled()
    posts = []
    page.on("request", lambda request: request.method == "POST" and posts.append(request))

    # While the page's clock stands still, the second tap is always quick.
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    left.click()
    expect(page.get_by_text("Last pair:")).to_be_visible()
    left.click(force=True)
    page.keyboard.press("ArrowLeft")
    page.clock.resume()
    expect(left).to_be_enabled()
    assert len(posts) == 1

    page.route("**/right", lambda route: route.abort())
    page.reload()
    expect(page.get_by_text("A picture did not load")).to_be_visible()
    expect(page.get_by_role("button", name="skip this one")).to_be_enabled()
    expect(left).to_be_disabled()

    page.unroute("**/right")
    page.get_by_role("link", name="Try again").click()
    expect(left).to_be_enabled()
