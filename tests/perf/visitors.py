"""A Locust file. Each visitor reads a page with its pictures, and then thinks for 2 to 8 seconds."""

import html
import random
import re

from locust import FastHttpUser, between, task

#: The pages that a visitor goes on to.
LINKS = re.compile(r'href="((?:\?|/(?:boards|benchmarks|entries|models|judges)/)[^"#]*)"')
NOT_PAGES = re.compile(r"export|download|report|sample|\.(zip|csv|json|tex|bib|txt|jpg)")
#: Those that fit on a screen. The rest load lazily.
PICTURES = 6


class Visitor(FastHttpUser):
    wait_time = between(2, 8)

    def on_start(self):
        self.next, self.seen = "/", set()

    @task
    def read(self):
        page = self.client.get(self.next, name="page", headers={"Accept-Encoding": "gzip"}).text or ""
        for picture in set(re.findall(r'<img\s+src="(/(?:cases|entries)/[^"]+)"', page)[:PICTURES]) - self.seen:
            self.client.get(html.unescape(picture), name="picture")
            self.seen.add(picture)
        link = random.choice([html.unescape(one) for one in LINKS.findall(page) if not NOT_PAGES.search(one)] or ["/"])
        self.next = self.next.partition("?")[0] + link if link.startswith("?") else link
