"""Trying a draft's rubric on a few of its cases, so that its author can read the judge's replies before freezing it."""

from contextlib import closing
from dataclasses import dataclass
from datetime import timedelta
from typing import IO

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from benchmarks.models import Case, Version
from benchmarks.services.assets import store_assets, stored_hash
from benchmarks.services.versions import across_categories
from editrank.errors import RefusalError
from editrank.outputs.archives import open_zip
from editrank.outputs.check import match_bundle
from editrank.protocols.base import TARGET
from judging.models import Run
from judging.queue import runs
from judging.services import explanations, verdicts
from leaderboard.boards.opening import current_judge
from leaderboard.models import Output, RubricTrial, Submission
from leaderboard.standings.results import EntryCaseResult, case_results
from leaderboard.uploads.expected_files import expected_files_of, site_limits

CASES = 5
#: All trials take their turns with the judge as one owner.
_OWNER_KEY = "rubric trials"
#: This is shorter than the grace period of a file that nothing refers to.
_KEPT = timedelta(days=7)

#: For some cases, the hash of an output in each slot.
_Outputs = dict[Case, list[str]]


@dataclass(frozen=True)
class TriedCase:
    result: EntryCaseResult
    #: The hashes of the outputs that were judged.
    outputs: list[str]
    #: The judge's words, as pairs of a label and a text.
    reasons: list[tuple[str, str]]
    is_explaining: bool

    @property
    def is_unedited(self) -> bool:
        return set(self.outputs) == {self.result.case.source_id}


def start_trial(draft: Version, archive: IO[bytes] | None = None, archive_name: str = "") -> None:
    """Have a few cases judged, in place of the draft's last trial.

    The outputs come from the archive. Without one, a case gets a published output, or its target, or its source.
    """
    if not draft.cases.exists():
        raise RefusalError("The draft has no cases to try the rubric on. Import some first.")

    language = draft.languages()[0]
    cases = across_categories(draft.cases_to_answer(language))
    if archive:
        outputs = _from_archive(draft, cases, archive, archive_name)
    else:
        outputs = {case: _published_outputs(case) or _stand_ins(case) for case in cases[:CASES]}

    judge = current_judge(draft, language)
    with transaction.atomic():
        Version.objects.select_for_update().get(pk=draft.pk)
        Run.objects.filter(trial__version=draft).delete()
        run = runs.create_run(judge, outputs.items(), owner_key=_OWNER_KEY)
        RubricTrial.objects.create(version=draft, run=run)
        runs.leave_traces(run.jobs.all())  # The jobs go with a retired case or a discarded draft.
        runs.start_run(run)


def _from_archive(draft: Version, cases: list[Case], archive: IO[bytes], name: str) -> _Outputs:
    """Take the first model's outputs for the first cases that it has answered."""
    bundle = open_zip(archive, name, site_limits())
    report = match_bundle(bundle, expected_files_of(draft, cases[0].language), site_limits())
    matches = {(match.target.case, match.target.slot): match for match in report.models[0].matched}
    answered = [case for case in cases if all((case.pk, slot) in matches for slot in case.slots)]
    if not answered:
        raise RefusalError(f"{name} answers no case in full.")

    wanted = [(case, matches[case.pk, slot]) for case in answered[:CASES] for slot in case.slots]
    openers = [bundle.members[match.member].open for _, match in wanted]

    outputs: _Outputs = {}
    with closing(store_assets(draft.protocol.medium, openers)) as results:
        for (case, match), result in zip(wanted, results, strict=True):
            outputs.setdefault(case, []).append(stored_hash(result, match.path))
    return outputs


def _published_outputs(case: Case) -> list[str]:
    published = Submission.objects.published().filter(version__benchmark=case.version.benchmark_id)
    edits = Output.objects.filter(submission__in=published, asset__isnull=False).exclude(unchanged=True)
    same_task = edits.filter(case__source=case.source_id, case__instruction=case.instruction)

    newest = same_task.order_by("pk").last()
    if newest is None:
        return []
    hash_by_slot = dict(same_task.filter(submission=newest.submission_id).values_list("slot", "asset"))
    return [hash_by_slot[slot] for slot in case.slots] if hash_by_slot.keys() >= set(case.slots) else []


def _stand_ins(case: Case) -> list[str]:
    [picture] = case.details.pictures_of(TARGET) or [case.source_id]
    return [picture] * len(case.slots)


def ask_for_reasons(trial: RubricTrial) -> None:
    """Have the judge explain the verdicts that came without words."""
    if explanations.can_explain(trial.run.judge):
        for case in _cases_of(trial):
            explanations.request_explanation(trial.run, case)


def tried_cases(trial: RubricTrial) -> list[TriedCase]:
    run = trial.run
    outputs_by_case = dict(run.jobs.values_list("case", "outputs"))
    return [
        TriedCase(
            result=result,
            outputs=outputs_by_case[result.case.pk],
            reasons=explanations.reasons(run, result.case),
            is_explaining=explanations.is_waiting(run, result.case),
        )
        for result in case_results(run, run.judge.protocol, _cases_of(trial), [])
    ]


def is_outdated(trial: RubricTrial) -> bool:
    """Whether the rubric, or one of the cases, has been edited since the trial."""
    judge = trial.run.judge
    if not judge.has_rubric_of(trial.version.protocol):
        return True
    return any(verdicts.is_outdated(judge, job) for job in trial.run.jobs.select_related("case__category__parent"))


def _cases_of(trial: RubricTrial) -> list[Case]:
    return list(trial.version.all_cases().filter(pk__in=trial.run.jobs.values("case")))


def delete_old_trials() -> None:
    """Delete the runs of old trials, and of those whose draft has gone."""
    is_over = Q(created_at__lt=timezone.now() - _KEPT) | Q(trial=None)
    Run.objects.filter(is_over, owner_key=_OWNER_KEY).delete()
