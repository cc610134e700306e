"""From a teacher's scores to a registered student."""

import json
import re
import shutil
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from django.conf import settings
from filelock import FileLock, Timeout

from benchmarks.errors import RefusalError
from benchmarks.protocols.base import Protocol
from judging import backends
from judging.agreement.readers import folder as folder_reader
from judging.agreement.sets import Item, RatedSet, with_overall
from judging.backends import students
from judging.distill import Trainer, TrainingTask
from judging.distill.examples import teacher_examples
from judging.models import Job, Judge
from judging.services.item_scores import judge_items
from judging.services.judges import backend_options
from judging.services.verdicts import job_request


def table_teacher(table: Path) -> RatedSet:
    if not table.is_file():
        raise RefusalError(f"{table} is not a table of scores. For a folder of outputs, name a --teacher.")
    return folder_reader.read(table.parent, table)


def folder_teacher(folder: Path, judge: Judge, progress: Callable[[int, int], None]) -> RatedSet:
    """A benchmark folder's outputs under the judge's verdicts. Those not stored yet are made now."""
    rated = folder_reader.read(folder, None)
    judged = judge_items(judge, rated.items, progress)
    rated.ratings = {key: {f"model {judge.name}": scores} for key, scores in judged.scores.items()}
    return rated


def site_teacher(judge: Judge) -> RatedSet:
    """Every verdict that the judge has given on this site."""
    rated = RatedSet(f"verdicts of {judge}")
    for job in Job.objects.filter(run__judge=judge, verdict__isnull=False).select_related("case", "verdict"):
        assert job.verdict is not None
        asked = job_request(judge, job)
        key = (str(job.case_id), f"#{job.outputs[0]}")
        rated.items[key] = Item(asked.instruction, asked.source, asked.outputs[0], asked.context)
        rated.pictures[key[0]] = str(job.case.extras.get("photo", job.case.source_id))
        rated.ratings[key] = {f"model {judge.name}": with_overall(job.verdict.scores)}
    return rated


def destination(name: str, out: Path | None) -> Path:
    if not re.fullmatch(r"[a-z0-9][a-z0-9._-]{0,49}", name):
        raise RefusalError("A student's name is up to 50 lower-case letters, digits, dots, hyphens or underscores.")
    if out is not None:
        if out.exists() and not (out / students.MANIFEST).exists() and (out.is_file() or any(out.iterdir())):
            raise RefusalError(f"{out} holds something other than a student. Name an empty or new folder.")
        return out
    if name in backends.all_judges(backend_options()):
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
    """Returns the student's card. The student appears whole or not at all, and a second call resumes the first."""
    options, examples = backend_options(), teacher_examples(teachers, protocol)
    work = settings.EDITRANK_DATA / "distill"
    draft = work / "drafts" / name
    try:
        with FileLock(work / f"{name}.lock", timeout=0):
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir(parents=True)
            lesson = TrainingTask(protocol, teachers, measures, examples, seed, options, work, draft, progress)
            student, spec, entries = trainer(lesson)
            card = {"fingerprint": backends.fingerprint(name, spec, protocol), "entries": entries}
            (draft / students.CARD).write_text(json.dumps(card, indent=1) + "\n", "utf-8")
            student.write()
            shutil.copytree(draft, target, dirs_exist_ok=True, ignore=shutil.ignore_patterns(students.MANIFEST))
            shutil.copy(draft / students.MANIFEST, target)  # last, since it is what makes the folder a judge
            shutil.rmtree(draft)
    except Timeout as error:
        raise RefusalError(f"Another process is training {name}.") from error
    return card
