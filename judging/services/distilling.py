"""Distilling a judge: gathering a teacher's scores, training a student on them, and installing it as a judge."""

import json
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from filelock import FileLock, Timeout

from benchmarks.services.assets import stored_assets
from editrank import judges
from editrank.agreement.readers import folder as folder_reader
from editrank.agreement.sets import Item, Key, RatedSet
from editrank.errors import RefusalError
from editrank.judges import students
from editrank.media.inputs import Medium
from editrank.protocols.arithmetic import with_overalls
from editrank.protocols.base import CaseDetails, Protocol
from editrank.training import Trainer, TrainingTask
from editrank.training.examples import teacher_examples
from judging.models import Job, Judge
from judging.queue.outages import ignoring_outages
from judging.services.direct import judge_items
from judging.services.judges import backend_options
from judging.services.student_delivery import exchange_students
from judging.services.verdicts import job_request


def table_teacher(table: Path, protocol: Protocol | None = None, encoding: str | None = None) -> RatedSet:
    """The scores in a table, with the outputs of the benchmark folder that it lies in."""
    if not table.is_file():
        raise RefusalError(f"{table} is not a table of scores. For a folder of outputs, name a --teacher.")
    return folder_reader.read(table.parent, table, protocol, encoding)


def folder_teacher(
    folder: Path, judge: Judge, progress: Callable[[int, int], None], encoding: str | None = None
) -> RatedSet:
    """A benchmark folder's outputs with the judge's scores. Verdicts that are not stored yet are made now."""
    rated = folder_reader.read(folder, None, judge.protocol, encoding)
    judged = judge_items(judge, rated.items, progress)
    rated.ratings = {key: {_rater_name(judge): scores} for key, scores in judged.scores.items()}
    return rated


def site_teacher(judge: Judge) -> RatedSet:
    """Every output on this site for which the judge has answered all of the case's questions."""
    protocol = judge.protocol
    rated = RatedSet(f"verdicts of {judge}")
    scores_so_far: dict[Key, dict[str, float]] = {}
    stored_hashes = set(stored_assets().values_list("pk", flat=True))

    answered_jobs = Job.objects.filter(run__judge=judge, verdict__isnull=False, repeats=None)
    for job in answered_jobs.select_related("case__category__parent", "verdict"):
        assert job.verdict is not None
        if not stored_hashes.issuperset(job.outputs):  # They were deleted after the retention period.
            continue

        case = job.case
        if case.turns or case.pictures or protocol.question(job.question).checklist:  # A student sees two pictures.
            continue

        request = job_request(judge, job)
        key = (str(case.pk), "#" + "+".join(job.outputs))

        scores = scores_so_far.setdefault(key, {})
        scores.update(request.question.report(job.verdict.scores))
        if not scores.keys() >= set(protocol.keys_for(case.extras, case.details)):
            continue

        # A request holds only the text that its own question sees, so the item takes its text from the case.
        output, *further = request.outputs
        details: CaseDetails[Medium] = CaseDetails(case.details.categories)
        rated.items[key] = Item(case.instruction, request.source, output, case.extras, tuple(further), details)
        rated.pictures[str(case.pk)] = str(case.extras.get("photo", case.source_id))

    complete = with_overalls(protocol, {key: scores_so_far[key] for key in rated.items})
    rated.ratings = {key: {_rater_name(judge): scores} for key, scores in complete.items()}
    return rated


def _rater_name(judge: Judge) -> str:
    """The name starts with "model", so that no report takes the judge's scores for people's."""
    return f"model {judge.name}"


def destination(name: str, out: Path | None) -> Path:
    """The folder for a new student: `out` if it is given, and otherwise the place that makes it one of our judges."""
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,49}", name):
        raise RefusalError("A student's name is up to 50 lower-case letters, digits, dots, hyphens or underscores.")

    if out is not None:
        is_occupied = out.exists() and (out.is_file() or any(out.iterdir()))
        if is_occupied and not (out / students.MANIFEST).exists():
            raise RefusalError(f"{out} holds something other than a student. Name an empty or new folder.")
        return out

    if name in judges.all_judges(backend_options()):
        raise RefusalError(f"There is already a judge called {name}. Choose another --name.")
    return students.students_folder(backend_options()) / name


def distil(
    trainer: Trainer,
    name: str,
    target: Path,
    protocol: Protocol,
    teachers: Sequence[RatedSet],
    measures: Sequence[RatedSet],
    seed: int,
    progress: Callable[[str, int, int], None],
) -> dict[str, Any]:
    """Train a student, put it in the folder `target`, and return its report card.

    The student appears whole or not at all. After an interruption, a second call resumes the first.
    """
    examples = teacher_examples(teachers, protocol)
    work = settings.EDITRANK_DATA / "distill"
    draft = work / "drafts" / name
    task = TrainingTask(protocol, teachers, measures, examples, seed, backend_options(), work, draft, progress)

    try:
        with FileLock(work / f"{name}.lock", timeout=0):
            card = _train_draft(trainer, name, task)
            _install(draft, target)
    except Timeout as error:
        raise RefusalError(f"Another process is training {name}.") from error

    with ignoring_outages("Storing the student"):  # The sweep of this machine would store it later.
        exchange_students()
    return card


def _train_draft(trainer: Trainer, name: str, task: TrainingTask) -> dict[str, Any]:
    shutil.rmtree(task.folder, ignore_errors=True)
    task.folder.mkdir(parents=True)

    student, spec, entries = trainer(task)

    card = {"fingerprint": judges.fingerprint(name, spec, task.protocol), "entries": entries}
    (task.folder / students.CARD).write_text(json.dumps(card, indent=1) + "\n", "utf-8")
    student.write()
    return card


def _install(draft: Path, target: Path) -> None:
    """Move the draft into place. The manifest goes last, since it is what makes the folder a judge."""
    shutil.copytree(draft, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(students.MANIFEST))
    shutil.copy(draft / students.MANIFEST, target)
    shutil.rmtree(draft)
