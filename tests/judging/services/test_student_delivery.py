"""Two data folders that share one storage stand for two machines."""

import io
import shutil

import pytest

from benchmarks import storage
from editrank.judges.lite import SHIPPED
from editrank.protocols import get_protocol
from judging.services import student_delivery
from judging.services.judges import known_judges, register_judge
from judging.services.student_delivery import exchange_students
from tests.support.flows import stored_files

PROTOCOL = get_protocol("unieditbench-image")


@pytest.fixture
def move_to(site, tmp_path):
    def move_to(machine):
        site.EDITRANK_DATA = tmp_path / machine
        (site.EDITRANK_DATA / "tmp").mkdir(parents=True, exist_ok=True)
        return site.EDITRANK_DATA / "judges/students"

    return move_to


@pytest.fixture
def shared(site, monkeypatch):
    if not site.TEST_SERVICES:  # There, the storage is a real bucket.
        monkeypatch.setattr(student_delivery, "has_shared_storage", lambda: True)


def test_a_student_reaches_another_machine_with_the_same_fingerprint(shared, move_to):
    shutil.copytree(SHIPPED, move_to("trainer") / "pupil")
    trained = register_judge("pupil", PROTOCOL)
    exchange_students()

    students = move_to("worker")
    assert "pupil" not in known_judges()
    exchange_students()
    exchange_students()
    assert register_judge("pupil", PROTOCOL) == trained
    assert [folder.name for folder in students.iterdir()] == ["pupil"]


def test_a_damaged_archive_gives_no_judge_and_a_warning(shared, move_to, caplog):
    storage.save("students/broken.zip", io.BytesIO(b"text"))
    students = move_to("worker")
    exchange_students()
    assert list(students.iterdir()) == []
    assert "broken cannot be fetched" in caplog.text


@pytest.mark.one_machine
def test_a_site_without_a_bucket_keeps_no_second_copy(move_to):
    shutil.copytree(SHIPPED, move_to("only") / "pupil")
    exchange_students()
    assert stored_files() == set()
