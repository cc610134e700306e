"""Proposing cases for a zip of pictures, as a step of a case import on the curation worker."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.conf import settings

from editrank.cases.folder import read_dataset
from editrank.cases.records import Dataset
from editrank.errors import RefusalError
from editrank.hashing import digest
from editrank.judges.base import Failed, Progress
from editrank.judges.forms import Answers, FillsForms, Form
from editrank.pipeline.model import Model, batch_size_for
from editrank.pipeline.proposal_run import Plan, write_proposals
from editrank.pipeline.proposed_cases import LEFT_OUT
from editrank.pipeline.taxonomy import UNICBENCH, taxonomy_from_text
from editrank.pipeline.work import Shard
from editrank.protocols import DEFAULT_PROTOCOL, get_protocol
from judging.models import Judge
from judging.services.judges import backend_for, configured_spec, register_judge
from judging.services.metering import metered, spending_of
from leaderboard.models import CaseImport

#: The curation worker does nothing else meanwhile, so larger sets are for `editrank propose`.
MAX_PICTURES = 500
_LISTED_LINES = 20


def propose_for(job: CaseImport, pictures: Path, progress: Progress) -> Dataset:
    """The answers stay in the job's folder until `forget`, so that a second try on this machine pays for none again."""
    asked = job.proposal
    plan = Plan(
        model=_site_model(asked["model"], len(asked["languages"]), progress) if asked["model"] else None,
        instruction=asked["instruction"],
        taxonomy=taxonomy_from_text("The kinds of edit", asked["subtasks"]) if asked["subtasks"] else UNICBENCH,
        languages=tuple(asked["languages"]),
        per_picture=asked["per_picture"],
    )

    folder = _folder_of(job)
    notices: list[str] = []
    proposals = write_proposals(plan, pictures, folder, Shard(), progress, notices.append)
    left_out = (folder / LEFT_OUT).read_text("utf-8").splitlines()
    if left_out:
        notices += [f"Pictures without a case: {len(left_out)}.", *left_out[:_LISTED_LINES]]
    if not proposals.cases:
        raise RefusalError("\n".join(notices))

    dataset = replace(read_dataset(folder), notices=notices)
    if plan.model:
        return dataset

    # Another instruction for the same picture is another case, and so needs another id.
    ending = digest(plan.instruction)[:4]
    return replace(dataset, records=[replace(record, id=f"{record.id}-{ending}") for record in dataset.records])


def forget(job: CaseImport) -> None:
    shutil.rmtree(_folder_of(job), ignore_errors=True)


def _folder_of(job: CaseImport) -> Path:
    return Path(settings.EDITRANK_DATA, "tmp", f"proposals-{job.pk}")


def _site_model(name: str, languages: int, progress: Progress) -> Model:
    judge = register_judge(name, get_protocol(DEFAULT_PROTOCOL))

    # A picture takes one call and then its translations, and its answers are kept only once it has had them all.
    pictures_today = max(1, spending_of(judge).calls_left // (languages + 1))
    batch_size = min(batch_size_for(configured_spec(name)), pictures_today)
    return Model(name, judge.fingerprint, partial(_fill, judge, progress), batch_size)


def _fill(judge: Judge, progress: Progress, forms: Sequence[Form]) -> list[Answers | Failed]:
    """An endpoint's calls count towards the site's caps."""
    backend = backend_for(judge, progress)
    with metered(judge, backend, len(forms)):
        assert isinstance(backend, FillsForms)
        return backend.fill(forms)
