"""Real workers, sweep and web server over the test's own database, broker and storage.

FAULT_LEASE=30 gives them the lease of a real site, and with -rP each test then shows how long recovery took.
"""

import os
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from django.db import connection

from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from judging.models import Job, Run, Verdict
from leaderboard.models import Entry
from tests.support.fake_judge import FakeJudge, overall
from tests.support.files import outputs, write_benchmark
from tests.support.flows import imported, queued
from tests.support.installation import free_port, is_listening, wait_until

LEASE = os.environ.get("FAULT_LEASE", "4")
CASES = [("add", f"{number:04}") for number in range(10)]
SCORES = [number % 6 for number in range(10)]
#: What an undisturbed run gives.
OVERALL = sum(map(overall, SCORES)) / len(SCORES)


class Cluster:
    def __init__(self, settings, folder):
        self._folder, self.processes, self.port = folder, {}, free_port()
        self.url, self.full_flag = f"http://127.0.0.1:{self.port}", folder / "full"
        self.environment = os.environ | {
            "DJANGO_SETTINGS_MODULE": "tests.support.live_settings",
            "EDITRANK_LEASE_SECONDS": LEASE,
            "EDITRANK_UNCHANGED_ROW": "false",
            "FULL_FLAG": str(self.full_flag),
            "WAITING_SECONDS": "0.25",
        }
        self._apart = bool(settings.TEST_SERVICES)
        if self._apart:
            server = os.environ["DATABASE_URL"].rpartition("/")[0]
            self.environment["DATABASE_URL"] = f"{server}/{connection.settings_dict['NAME']}"
            self.environment["EDITRANK_S3_BUCKET"] += f"/{settings.STORAGES['default']['OPTIONS']['location']}"

    def start(self, *names):
        """Each is `web`, `sweep` or a worker's kind, perhaps with a number. On many machines they share no folder."""
        for name in names:
            kind = name.split()[0]
            web = [
                "gunicorn",
                "--config=python:leaderboard.project.gunicorn",
                f"--bind=127.0.0.1:{self.port}",
                "--workers=1",
            ]
            command = {"web": web, "sweep": ["editrank", "sweep"]}.get(kind, ["editrank", "worker", kind])
            own = {"EDITRANK_DATA": str(self._folder / name)} if self._apart else {}
            self.processes[name] = psutil.Popen([sys.executable, "-m", *command], env=self.environment | own)
        if "web" in names:
            wait_until(lambda: is_listening(self.port))

    def kill(self, name):
        process = self.processes.pop(name)
        with suppress(psutil.NoSuchProcess):
            for one in (process, *process.children(recursive=True)):
                one.kill()
        process.wait()
        wait_until(lambda: name != "web" or not is_listening(self.port))

    def restart_dead(self):
        """As `serve` and Docker do."""
        self.start(*(name for name, process in self.processes.items() if process.poll() is not None))

    def all_alive(self):
        return all(process.poll() is None for process in self.processes.values())


@pytest.fixture
def cluster(site, tmp_path, monkeypatch):
    monkeypatch.setitem(built_in_judges(), "waiting", JudgeKind("", lambda options: FakeJudge().spec()))
    site.EDITRANK_JUDGE, site.EDITRANK_LEASE_SECONDS = "waiting", float(LEASE)
    site.MEDIA_ROOT = site.EDITRANK_DATA / "files"
    cluster = Cluster(site, tmp_path)
    yield cluster
    for name in list(cluster.processes):
        cluster.kill(name)


@pytest.fixture
def board(cluster, tmp_path):
    return imported(write_benchmark(tmp_path / "toy", CASES))


@pytest.fixture
def entries(board, ada, bob):
    """Two people's, which wait for a judge."""
    return [queued(user, board, files_of(name)) for user, name in ((ada, "Alpha"), (bob, "Beta"))]


def files_of(model):
    return outputs(model, SCORES, CASES)


def mid_batch():
    wait_until(lambda: Verdict.objects.exists() and Job.objects.unanswered().exclude(lease="").exists(), 120)


def assert_undisturbed(count=2, meanwhile=lambda: None):
    """Waits until so many entries are ranked and no run is open, and checks each score."""
    ranked = Entry.objects.exclude(standing=None)
    wait_until(lambda: meanwhile() or (ranked.count() >= count and not Run.objects.filter(state="open").exists()), 150)
    found = [(entry.standing.overall, entry.standing.judged, entry.standings.count()) for entry in ranked]
    assert found == [(pytest.approx(OVERALL), len(CASES), 1)] * count


@contextmanager
def recovering():
    """Around the wait for all work to be done, from the moment that the fault is over."""
    started = time.monotonic()
    yield
    sys.stdout.write(f"Recovered in {time.monotonic() - started:.1f} s\n")


def outlast_the_attempts():
    """Long enough for all of a job's tries, if an outage spent them."""
    time.sleep(1.5 * float(LEASE))
