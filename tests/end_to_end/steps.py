"""What a researcher does in the browser."""

JUDGING_MS = 480_000  # a first run downloads the weights


def sign_up(page, site, username="researcher"):
    page.goto(site.url)
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Username").fill(username)
    page.get_by_label("Email").fill(f"{username}@example.org")
    page.get_by_label("Password", exact=True).fill("a-long-phrase-7")
    page.get_by_label("Password (again)").fill("a-long-phrase-7")
    page.get_by_role("button", name="Sign Up").click()


def send(page, site, content):
    page.goto(f"{site.url}/uploads/new/")
    page.get_by_label("Archive of outputs").set_input_files({"name": "mine.zip", "mimeType": "", "buffer": content})
    page.get_by_role("button", name="Upload and check").click()


def confirm(page):
    page.get_by_role("button", name="Judge privately").click()


def publish(page):
    page.get_by_role("link", name="Publish").click(timeout=JUDGING_MS)
    for question in ("rewritten", "trained"):
        page.get_by_role("group", name=question).get_by_label("No").check()
    page.get_by_label("Anyone may see").check()
    page.get_by_role("button", name="Publish").click()
