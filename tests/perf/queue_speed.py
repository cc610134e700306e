"""Cases a second through the queue and real workers, against the judge's backend called directly.

    python -m tests.perf.queue_speed [--judge smolvlm --cases 24] [--workers 1 8 --entries 8]

The default judge only waits: 40 ms a case (WAITING_SECONDS) in batches of 32, as a GPU at its limit would.
Loading the judge is left out on both sides. With TEST_SERVICES=1 it runs on PostgreSQL, Redis and S3, which it starts.
"""

import argparse
import logging
import os
import subprocess
import sys
import time

import django

from tests.perf.scratch import enter_scratch_site

SCRATCH = enter_scratch_site()
os.environ |= {"EDITRANK_UNCHANGED_ROW": "false", "DJANGO_SETTINGS_MODULE": "tests.support.live_settings"}
os.environ |= {
    "WAITING_SECONDS": "0.04",
    "WAITING_BATCH": "32",
    "WAITING_ONLY": "1",
    "OMP_WAIT_POLICY": "PASSIVE",
} | os.environ
django.setup()

from django.conf import settings  # noqa: E402
from django.db.models import Max, Min  # noqa: E402

from editrank.progress import no_progress  # noqa: E402
from judging.models import Job, Presence, Run, Verdict  # noqa: E402
from judging.queue.processes import workers_by_judge  # noqa: E402
from judging.queue.worker import sweep_runs  # noqa: E402
from judging.services.judges import backend_for  # noqa: E402
from judging.services.verdicts import job_request  # noqa: E402
from leaderboard.models import User  # noqa: E402
from leaderboard.operations.installation import migrate  # noqa: E402
from tests.support.files import outputs, write_benchmark  # noqa: E402
from tests.support.flows import imported, queued  # noqa: E402
from tests.support.installation import wait_until  # noqa: E402


def through_the_queue(board, cases, workers, entries):
    names = [f"Model-{workers}-{number}" for number in range(entries)]
    runs = [queued(User.objects.create_user(one), board, outputs(one, [3] * len(cases), cases)).run for one in names]
    runs = Run.objects.filter(pk__in=[run.pk for run in runs])
    runs.update(state=Run.State.CANCELLED)  # held back until every worker has started
    Presence.objects.all().delete()
    commands = [["sweep"], *[["worker", "judge"]] * workers]
    processes = [
        subprocess.Popen([sys.executable, "-m", "editrank", *one], stderr=subprocess.DEVNULL) for one in commands
    ]
    try:
        wait_until(lambda: workers_by_judge()[board.judge_id] == workers)
        time.sleep(6)
        runs.update(state=Run.State.OPEN)
        sweep_runs()
        wait_until(lambda: time.sleep(1) or not runs.filter(state=Run.State.OPEN).exists(), 3600)
    finally:
        for process in processes:
            process.kill()
    verdicts = Verdict.objects.filter(jobs__run__in=runs)
    first = verdicts.earliest("created_at")
    ends = runs.aggregate(end=Max("finished_at")) | verdicts.aggregate(start=Min("created_at"))
    first_batch = first.seconds * min(len(cases), backend_for(board.judge, no_progress).batch_size)
    return verdicts.count() / ((ends["end"] - ends["start"]).total_seconds() + first_batch)


def bare(judge, count):
    backend = backend_for(judge, no_progress)
    requests = [job_request(judge, job) for job in Job.objects.select_related("case").order_by("pk")[:count]]
    started = time.perf_counter()
    for at in range(0, count, backend.batch_size):
        backend.judge(requests[at : at + backend.batch_size])
    return count / (time.perf_counter() - started)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--judge", default="waiting")
    parser.add_argument("--cases", type=int, default=633)
    parser.add_argument("--entries", type=int, default=1)
    parser.add_argument("--workers", type=int, nargs="+", default=[1])
    options = parser.parse_args()
    logging.disable(logging.INFO)
    settings.EDITRANK_JUDGE, cases = options.judge, [("add", str(number)) for number in range(options.cases)]
    migrate()
    board = imported(write_benchmark(SCRATCH / "speed", cases))
    rates = {count: through_the_queue(board, cases, count, options.entries) for count in options.workers}
    alone, first = bare(board.judge, options.cases), rates[options.workers[0]]
    print(f"{options.judge}, called directly: {alone:.3f} cases a second")
    for count, rate in rates.items():
        print(f"{count} workers: {rate:.3f} a second, {rate / alone / count:.1%} of that each, {rate / first:.2f} x")


if __name__ == "__main__":
    main()
