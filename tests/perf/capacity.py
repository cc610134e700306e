"""What one submission costs the site besides its judge: the time of intake, and the space in storage and database.

    python -m tests.perf.capacity [--cases 100]

The outputs are 1024 x 1024 PNGs. With TEST_SERVICES=1 the site runs on PostgreSQL, Redis and S3.
"""

import argparse
import logging
import os
import time

import django

from tests.perf.scratch import enter_scratch_site

SCRATCH = enter_scratch_site()
os.environ |= {"EDITRANK_UNCHANGED_ROW": "false", "EDITRANK_JUDGE": "waiting", "WAITING_SECONDS": "0"}
os.environ |= {"WAITING_BATCH": "32", "DJANGO_SETTINGS_MODULE": "tests.support.live_settings"}
django.setup()

from django.core.files.storage import default_storage  # noqa: E402
from django.db import connection  # noqa: E402

from leaderboard.models import User  # noqa: E402
from leaderboard.operations.installation import migrate  # noqa: E402
from leaderboard.uploads import receiving  # noqa: E402
from tests.perf.score_speed import write_set  # noqa: E402
from tests.support.files import zipped  # noqa: E402
from tests.support.flows import as_file, drain, exhaust, fresh, imported, stored_files  # noqa: E402

DATABASE_SIZE = {
    "postgresql": "SELECT pg_database_size(current_database())",
    "sqlite": "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()",
}


def sizes():
    with connection.cursor() as cursor:
        cursor.execute(DATABASE_SIZE[connection.vendor])
        return sum(map(default_storage.size, stored_files())), cursor.fetchone()[0]


def timed(work):
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", type=int, default=100)
    count, folder = parser.parse_args().cases, SCRATCH / "set"
    logging.disable(logging.INFO)
    migrate()
    write_set(folder, count, 1)
    board, before = imported(folder), sizes()
    data = zipped({path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.glob("outputs/**/*.png")})
    upload = receiving.receive(User.objects.create_user("ada"), board, as_file(data))
    checking = timed(lambda: drain("intake"))
    receiving.confirm(fresh(upload), {"model0": "Model"})
    storing = timed(lambda: drain("intake"))
    exhaust()
    assert board.entries.get().standing.judged == count
    files, rows = ((after - earlier) / count for earlier, after in zip(before, sizes(), strict=True))
    print(f"An output of {len(data) / count / 1e6:.2f} MB: {files / 1e6:.2f} MB stored, {rows / 1e3:.1f} kB of rows")
    print(f"{1000 * checking / count:.0f} ms to check it, and {1000 * storing / count:.0f} ms to store it")


if __name__ == "__main__":
    main()
