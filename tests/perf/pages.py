"""The board, compare and gallery pages' times with 50 and 500 entries of 1,100 cases, against the plainest page.

    python -m tests.perf.pages

"Kept" is the usual request. "New view" renders the page again, as the first visitor of an address does. "After a
change" is the one request in each process that ranks the board again.
"""

import gzip
import os
import re
import statistics
import time

import django

from tests.perf.scratch import enter_scratch_site

SCRATCH = enter_scratch_site()
os.environ |= {
    "EDITRANK_JUDGE": "lite",
    "EDITRANK_UNCHANGED_ROW": "false",
    "DJANGO_SETTINGS_MODULE": "leaderboard.project.settings",
}
django.setup()

from django.conf import settings  # noqa: E402
from django.core.cache import caches  # noqa: E402
from django.core.management import call_command  # noqa: E402
from django.db import transaction  # noqa: E402
from django.test import Client  # noqa: E402

from leaderboard.models.boards import mark_boards_changed  # noqa: E402
from leaderboard.operations.installation import migrate  # noqa: E402
from tests.support.crowd import add_entry  # noqa: E402
from tests.support.files import write_benchmark  # noqa: E402
from tests.support.flows import imported  # noqa: E402

PLAINEST = "/accounts/password/reset/done/"  # a sentence in the site's frame, with no query
CLIENT = Client(headers={"Host": "localhost", "Accept-Encoding": "gzip"})
STATES = {"kept": lambda: None, "new view": caches["pages"].clear, "after a change": mark_boards_changed}


def milliseconds(url, before, times):
    found = []
    for _ in range(times):
        before()
        started = time.perf_counter()
        assert CLIENT.get(url).status_code == 200
        found.append(1000 * (time.perf_counter() - started))
    return statistics.median(found)


def weight(url):
    """With its styles and scripts, all compressed."""
    page = CLIENT.get(url).content
    names = re.findall(r'(?:src|href)="/static/([^"]+)"', gzip.decompress(page).decode())
    return len(page) + sum(len(gzip.compress((settings.STATIC_ROOT / name).read_bytes())) for name in names)


def main():
    migrate()
    call_command("collectstatic", interactive=False, verbosity=0)
    board = imported(write_benchmark(SCRATCH / "big", [(f"kind{n % 22}", str(n)) for n in range(1100)]))
    base, pair = board.get_absolute_url(), "&".join(f"entry={pk}" for pk in range(1, 6))
    urls = {"board": base, "compare": f"{base}compare/?{pair}", "gallery": f"{base}cases/", "case": f"{base}cases/1/"}
    fewer = {}
    for count in (50, 500):
        with transaction.atomic():
            for number in range(board.entries.count(), count):
                add_entry(board, f"Model {number}", 0.3 + 0.5 * (number * 0.618 % 1))
        print(f"\n{count} entries. The board weighs {weight(base) / 1000:.0f} kB.")
        for name, url in urls.items():
            cells = []
            for state, before in STATES.items():
                plain, ours = (milliseconds(one, before, 40 if state == "kept" else 15) for one in (PLAINEST, url))
                growth = ours / plain / fewer.setdefault((name, state), ours / plain)  # the machine's speed drifts
                cells.append(f"{state} {ours:.1f} ms ({ours / plain:.1f} x plainest, {growth:.2f} x at 50)")
            print(f"{name:8}", "; ".join(cells))


if __name__ == "__main__":
    main()
