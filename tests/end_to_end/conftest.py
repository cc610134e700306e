import shutil

import pytest
from playwright.sync_api import expect, sync_playwright


@pytest.fixture
def page():
    """A page that fails on a script error, blocked content, a failed request that is no refusal, or another host."""
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on PATH.")
    faults = []
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        page = browser.new_page()
        page.set_default_timeout(60_000)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on(
            "response",
            lambda response: (
                response.status not in (400, 409) and response.status >= 400 and faults.append(response.url)
            ),
        )
        page.on("request", lambda sent: sent.url.startswith("http://127.0.0.1:") or faults.append(sent.url))
        yield page
        browser.close()
    assert faults == []
