"""What a researcher does in the browser."""

JUDGING_MS = 480_000  # a first run downloads the weights


def sign_up(page, site):
    page.goto(site.url)
    page.get_by_role("link", name="Sign up").click()
    page.get_by_label("Username").fill("researcher")
    page.get_by_label("Password", exact=True).fill("a-long-phrase-7")
    page.get_by_label("Password confirmation").fill("a-long-phrase-7")
    page.get_by_role("button", name="Create account").click()


def send(page, site, content):
    page.goto(f"{site.url}/uploads/new/")
    page.get_by_label("Zip of outputs").set_input_files({"name": "mine.zip", "mimeType": "", "buffer": content})
    page.get_by_role("button", name="Upload and check").click()


def publish(page):
    page.get_by_role("button", name="Judge and publish").click()
