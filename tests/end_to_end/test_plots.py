"""What Plotly draws in Chromium, on a board of 50 models."""

from itertools import combinations
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from judging.models import Run
from leaderboard.boards.opening import refresh_boards
from leaderboard.models import Editor, Entry
from tests.support.crowd import add_entry
from tests.support.files import write_benchmark
from tests.support.flows import drain, imported

pytestmark = pytest.mark.slow

LEADER = "<b>Best</b> & co"
BOXES = "elements => elements.map(element => element.getBoundingClientRect().toJSON()).filter(box => box.width)"


@pytest.fixture
def crowd(live_server, fake, site, tmp_path):
    """It comes before `page`, since Django refuses queries once Playwright's loop runs."""
    site.EDITRANK_UNCHANGED_ROW = True
    categories = ("add", "remove", "change_the_light_and_the_weather")
    cases = [(category, f"{number:04}") for category in categories for number in range(4)]
    board = imported(write_benchmark(tmp_path / "toy", cases))
    refresh_boards()
    drain()
    for number in range(49):
        add_entry(board, f"Model {number}" if number % 3 else f"Model-with-a-long-name {number}", number / 60)
    revisions = [add_entry(board, LEADER, skill, label=label) for label, skill in (("a", 0.3), ("b", 0.6), ("", 0.95))]

    # While an entry is being judged, the board refreshes itself.
    waiting = add_entry(board, "Waiting", 0.5)
    Entry.objects.filter(pk=waiting.pk).update(standing=None)
    Run.objects.filter(pk=waiting.run_id).update(state=Run.State.OPEN)

    return SimpleNamespace(
        board=live_server.url + board.get_absolute_url(),
        model=live_server.url + revisions[0].submission.editor.get_absolute_url(),
        revisions=[live_server.url + entry.get_absolute_url() for entry in revisions],
    )


def drawn_plot(page, url):
    page.goto(url)
    plot = page.locator(".plot")
    plot.scroll_into_view_if_needed()
    expect(plot.locator(".point").first).to_be_visible()
    return plot


def choose(page, point):
    """Plotly lays a sheet over its points, which takes the clicks."""
    point.hover(force=True)
    expect(page.locator(".hovertext")).to_be_visible()
    point.click(force=True)


def overlap(one, other):
    across = min(one["right"], other["right"]) - max(one["left"], other["left"])
    down = min(one["bottom"], other["bottom"]) - max(one["top"], other["top"])
    return across > 1 and down > 1


def lies_in(box, frame):
    fits_across = frame["left"] <= box["left"] and box["right"] <= frame["right"]
    return fits_across and frame["top"] <= box["top"] and box["bottom"] <= frame["bottom"]


@pytest.mark.parametrize("width", [360, 1280])
def test_labels_stay_inside_and_apart_and_the_leader_keeps_its_name(crowd, page, width):
    page.set_viewport_size({"width": width, "height": 800})

    for url, labels in ((f"{crowd.board}compare/", ".angularaxistick text"), (crowd.board, ".textpoint text")):
        plot = drawn_plot(page, url)
        [frame] = plot.evaluate_all(BOXES)
        boxes = plot.locator(labels).evaluate_all(BOXES)
        assert [box for box in boxes if not lies_in(box, frame)] == []
        assert [pair for pair in combinations(boxes, 2) if overlap(*pair)] == []
        assert page.evaluate("document.documentElement.scrollWidth") == width

    assert len(boxes) >= 18
    expect(plot.get_by_text("Unedited original")).to_be_visible()
    expect(plot.get_by_text(LEADER, exact=True)).to_be_visible()


@pytest.fixture
def long_name(crowd):
    editor = Editor.objects.get(name=LEADER)
    editor.name = "A rather long name of a model, with many words 2.5-Turbo"
    editor.save()


def test_a_long_name_on_hover_stays_inside_a_narrow_plot(long_name, crowd, page):
    page.set_viewport_size({"width": 360, "height": 800})
    plot = drawn_plot(page, crowd.model)
    plot.locator(".point").first.hover(force=True)
    expect(plot.locator(".hovertext")).to_contain_text("Turbo")

    [frame] = plot.evaluate_all(BOXES)
    [box] = plot.locator(".hovertext text").evaluate_all(BOXES)
    assert lies_in(box, frame)


def test_plotly_is_fetched_only_once_a_plot_comes_into_view(crowd, page):
    page.goto(crowd.board, wait_until="networkidle")
    script = page.locator("script[src*='plotly.min']")
    expect(script).to_have_count(0)

    page.locator(".plot").scroll_into_view_if_needed()
    expect(script).to_have_count(1)


def test_a_point_leads_to_its_entry(crowd, page):
    choose(page, drawn_plot(page, crowd.board).locator(".point").last)
    expect(page).to_have_url(crowd.revisions[-1])

    choose(page, drawn_plot(page, crowd.model).locator(".point").first)
    expect(page).to_have_url(crowd.revisions[0])


def test_a_plot_outlasts_a_refresh_and_follows_the_dark_mode(crowd, page):
    plot = drawn_plot(page, crowd.board)
    page.evaluate("() => new Promise(resolve => document.addEventListener('htmx:afterSettle', () => resolve()))")
    assert plot.locator(".point").count() >= 25

    page.emulate_media(color_scheme="dark")
    expect(plot.locator(".xtitle")).to_have_css("fill", "rgb(232, 235, 241)")


def test_a_refresh_keeps_the_ticks_in_the_table(crowd, page):
    page.goto(crowd.board)
    box = page.get_by_label(f"Compare {LEADER}")
    box.check()

    page.wait_for_timeout(7000)  # The table would refresh after five seconds.
    assert box.is_checked()
