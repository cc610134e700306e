"""The arrow keys on a case's page in Chromium, which both the slider and the links to other cases want."""

import pytest
from playwright.sync_api import expect

from tests.support.files import outputs
from tests.support.flows import judged

pytestmark = pytest.mark.slow


@pytest.fixture
def first_case(live_server, ada, board):
    """It comes before `page`, since Django refuses queries once Playwright's loop runs."""
    judged(ada, board, outputs())
    return f"{live_server.url}/boards/{board.pk}/cases/{board.version.cases.first().pk}/"


def test_the_slider_takes_the_arrow_keys_only_when_it_was_reached_by_keyboard(first_case, page):
    page.goto(first_case)
    slider = page.get_by_role("slider")

    page.get_by_role("link", name="Report this case").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    expect(slider).to_have_value("51")

    # The drag ends beyond the slider's left edge.
    slider.hover()
    box = slider.bounding_box()
    page.mouse.down()
    page.mouse.move(box["x"] - 5, box["y"] + box["height"] / 2, steps=3)
    page.mouse.up()
    expect(slider).to_have_value("0")

    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("heading", name="add thing 0002")).to_be_visible()
