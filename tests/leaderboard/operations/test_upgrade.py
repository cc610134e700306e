"""Rows in earlier schemas, taken through every later migration."""

import io

import pytest
from django.core.files.storage import default_storage
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils import timezone

from benchmarks.models import Benchmark
from leaderboard.models import Breakdown, Editor, Entry, Output, Slice, Upload, User
from leaderboard.operations.installation import migrate
from tests.support.files import encoded, noise, outputs, picture
from tests.support.flows import judged
from tests.support.requests import PROTOCOL

FIRST = [("benchmarks", "0001_initial"), ("judging", "0001_initial"), ("leaderboard", "0001_initial")]


@pytest.fixture
def upgraded(site):
    executor, now = MigrationExecutor(connection), timezone.now()
    executor.migrate(FIRST)
    apps = executor.loader.project_state(FIRST).apps

    def add(model, **fields):
        return apps.get_model(model).objects.create(**fields)

    try:
        benchmark = add("benchmarks.Benchmark", slug="toy", name="Toy")
        version = add(
            "benchmarks.Version", benchmark=benchmark, number=1, protocol_key=PROTOCOL.key, digest="d", frozen_at=now
        )
        category = add("benchmarks.Category", version=version, key="add", name="Add", position=0)
        default_storage.save(f"previews/aa/{'a' * 64}-small.jpg", io.BytesIO(encoded(noise(), "JPEG")))
        source = add("benchmarks.Asset", sha256="a" * 64, size=1, width=1, height=1)
        case = add(
            "benchmarks.Case", version=version, category=category, key="1", instruction="Do.", source=source, position=0
        )
        judge = add("judging.Judge", name="lite", protocol_key=PROTOCOL.key, fingerprint="f" * 64, description={})
        cases = {"version": version, "language": "en"}
        board, user = (
            add("leaderboard.Board", judge=judge, state="live", **cases),
            add("leaderboard.User", username="ada"),
        )
        (editor := add("leaderboard.Editor", name="Alpha", key="alpha")).owners.add(user)
        submission = add("leaderboard.Submission", editor=editor, published_at=now, **cases)
        run = add("judging.Run", judge=judge, owner_key="user:1", state="done")
        entry, scores = (
            add("leaderboard.Entry", submission=submission, board=board, run=run),
            dict.fromkeys(PROTOCOL.keys, 3.25),
        )
        add("leaderboard.Output", submission=submission, case=case, path="1.png", asset=source)
        verdict = add("judging.Verdict", key="k", judge=judge, question="edit", scores=scores, seconds=1)
        add("judging.Job", run=run, case=case, question="edit", outputs=[source.pk], key="k", verdict=verdict)
        figures = {"overall": 3.25, "dimensions": scores, "cases": 1, "judged": 1}
        entry.standing = add(
            "leaderboard.Standing", entry=entry, categories={"add": figures}, authors_overall=3.25, **figures
        )
        entry.save()
        match = {
            "target": {"case": case.pk, "id": "1", "category": "add", "slot": ""},
            "member": 0,
            "path": "1.png",
            "sha256": "a",
        }
        report = {
            "models": [{"name": "Beta", "matched": [match], "missing": [], "problems": []}],
            "problems": [],
            "ignored": 0,
        }
        add("leaderboard.Upload", owner=user, filename="b.zip", size=1, state="checked", report_json=report, **cases)
    finally:
        migrate()


@pytest.mark.slow
def test_boards_entries_and_waiting_uploads_open_and_no_source_becomes_a_download(upgraded, client):
    for url in ("/benchmarks/toy/leaderboard/?category=add", Entry.objects.get().get_absolute_url()):
        assert "3.25" in client.get(url).text
    assert (
        client.get(f"/api/v1/boards/{Entry.objects.get().board_id}/standings/").json()["results"][0]["scores"][
            "unchanged"
        ]
        == 1
    )
    client.force_login(User.objects.get())
    assert "1 of 1 matched" in client.get(Upload.objects.get().get_absolute_url()).text
    assert Upload.objects.get().parts.get().name == f"uploads/{Upload.objects.get().pk}.zip"
    assert Editor.objects.get().attempts.count() == 1
    assert Benchmark.objects.get().download == "instructions"


def stored_estimates(entry):
    breakdown = Breakdown.objects.filter(standing=entry.standing_id).values_list("marks", "scores").get()
    slices = Slice.objects.filter(standing=entry.standing_id).order_by("pk")
    return breakdown, list(slices.values_list("subset", "category", "figures", "deviations"))


def test_an_old_standing_gets_what_a_new_one_stores_and_only_when_it_is_migrated(ada, board):
    files = outputs(scores=(5, 2, 3, None))
    files["outputs/Alpha/images/add/0002.png"] = picture(seed="source/add-0002.png")
    files["outputs/Alpha/images/remove/0003.png"] = b"no picture"
    entry = judged(ada, board, files)
    expected = stored_estimates(entry)
    assert entry.standing.breakdown.marks == "ocum"

    Breakdown.objects.all().delete()
    Slice.objects.update(deviations=b"")
    Output.objects.update(unchanged=None)
    migrate()
    assert not Breakdown.objects.exists()

    MigrationExecutor(connection).migrate([("leaderboard", "0024_split_shared_baselines")])
    migrate()
    assert stored_estimates(entry) == expected
