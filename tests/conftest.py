import gc
import json
import logging
import shutil
import signal
import threading
import uuid
from contextlib import closing, nullcontext
from functools import partial
from types import SimpleNamespace

import hypothesis
import pytest
from django.conf import settings as django_settings
from django.contrib.auth.models import Group
from django.core.cache import cache
from rest_framework.test import APIClient

from benchmarks.services.imports import import_cases
from editrank.cases.folder import read_dataset
from editrank.judges import built_in_judges
from editrank.judges.base import JudgeKind
from editrank.media.sandbox import DECODE_SECONDS, Sandbox
from judging.queue import processes
from judging.services import judges
from leaderboard.accounts.tokens import create_token
from leaderboard.models import User
from leaderboard.project import service_settings
from tests.support.commands import run_command
from tests.support.curator import Curator
from tests.support.fake_judge import FakeJudge
from tests.support.files import write_benchmark
from tests.support.services import BUCKET

hypothesis.settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("quick")


def pytest_collection_modifyitems(items):
    """On the real servers, only those tests run again that use any of them."""
    if django_settings.TEST_SERVICES:
        items[:] = [item for item in items if _uses_services(item)]
    else:
        items[:] = [item for item in items if not _needs_services(item)]


def pytest_collection_finish():
    """Torch and Django have loaded millions of objects by now, which each full garbage collection would walk."""
    gc.freeze()
    gc.set_threshold(50_000)


def _uses_services(item):
    if item.get_closest_marker("one_machine"):
        return False
    return "transactional_db" in item.fixturenames or _needs_services(item)


def _needs_services(item):
    return item.get_closest_marker("services")


@pytest.fixture(autouse=True)
def own_log_handlers():
    """A command sets up a handler for its test's standard error, which is closed by the next test."""
    handlers = list(logging.root.handlers)
    yield
    logging.root.handlers[:] = handlers


@pytest.fixture(scope="session")
def services():
    """None on one machine."""
    with django_settings.TEST_SERVICES or nullcontext() as running:
        yield running


@pytest.fixture(scope="session")
def django_db_modify_db_settings(services):
    """Each test process has a data folder and servers of its own, so the database needs no name of its own."""


@pytest.fixture(scope="session")
def decode_in_lasting_sandbox():
    """Stands in for `Sandbox.decode_file`. Starting a sandbox takes longer than all else in most tests of the site."""
    decode_file, lock = Sandbox.decode_file, threading.Lock()
    usual_limits = dict(DECODE_SECONDS)

    def decode(own, *arguments, **options):
        if usual_limits != DECODE_SECONDS:
            return decode_file(own, *arguments, **options)
        with lock:
            return decode_file(pictures if own.kind == "image" else videos, *arguments, **options)

    with closing(Sandbox("image")) as pictures, closing(Sandbox("video")) as videos:
        yield decode


@pytest.fixture
def site(transactional_db, settings, tmp_path, monkeypatch, decode_in_lasting_sandbox):
    """An empty installation. Commits are real, so that on-commit signals and messages happen."""
    monkeypatch.setattr(Sandbox, "decode_file", decode_in_lasting_sandbox)
    settings.MEDIA_ROOT = tmp_path / "files"
    for folder in ("judges/students", "distill"):
        shutil.rmtree(settings.EDITRANK_DATA / folder, ignore_errors=True)
    if settings.TEST_SERVICES:
        bucket = service_settings.storage_settings(
            f"{BUCKET}/{uuid.uuid4()}", settings.TEST_SERVICES.variables["EDITRANK_S3_URL"]
        )
        settings.STORAGES = settings.STORAGES | {"default": bucket}
    cache.clear()  # in Redis, the messages too
    processes._looked_at.clear()
    for message in (django_settings.EDITRANK_DATA / "queue").iterdir():
        message.unlink()
    return settings


@pytest.fixture
def fake(site, monkeypatch):
    fake = FakeJudge()
    monkeypatch.setitem(built_in_judges(), "fake", JudgeKind("A judge for tests.", lambda options: fake.spec()))
    monkeypatch.setattr(judges.loaded_judges, "_judges", {})
    site.EDITRANK_JUDGE = "fake"
    return fake


@pytest.fixture
def version(fake, tmp_path):
    """Four cases: add/0001, add/0002, remove/0003 and remove/0004."""
    return import_cases(read_dataset(write_benchmark(tmp_path / "toy")).records, slug="toy", name="Toy").version


@pytest.fixture
def board(version):
    return version.boards.get()


@pytest.fixture
def ada(site):
    return User.objects.create_user("ada", "ada@example.org", "a-long-phrase-7")


@pytest.fixture
def bob(site):
    return User.objects.create_user("bob")


@pytest.fixture
def command(capsys):
    def run(*arguments):
        try:
            run_command(*arguments)
            status = 0
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        return status, json.loads(out) if "--json" in arguments else out, err

    return run


@pytest.fixture
def hub(monkeypatch):
    """Takes the function that stands in for the hub client's download of a data set."""
    monkeypatch.setattr("huggingface_hub.dataset_info", lambda repo, timeout: SimpleNamespace(sha="0" * 40))
    return partial(monkeypatch.setattr, "huggingface_hub.snapshot_download")


@pytest.fixture
def api(site):
    """A client of the API with that user's token, or with none."""

    def as_user(user=None):
        client = APIClient()
        client.credentials(**{"HTTP_AUTHORIZATION": f"Bearer {create_token(user, 'test')[1]}"} if user else {})
        return client

    return as_user


@pytest.fixture
def curator(site):
    user, client = User.objects.create_user("cleo"), Curator()
    user.groups.add(Group.objects.get(name="Curators"))
    client.force_login(user)
    return client


@pytest.fixture
def ctrl_c():
    """Gives a function that presses Ctrl-C. A test run in the background would otherwise ignore that."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda: signal.raise_signal(signal.SIGINT)
    signal.signal(signal.SIGINT, handler)
