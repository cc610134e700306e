"""What the leaderboard does on signals from Django, django-allauth, `benchmarks` and `judging`."""

from allauth.account.models import EmailAddress
from allauth.account.signals import email_added
from django.apps import AppConfig
from django.db.models.signals import m2m_changed, post_delete, post_migrate, post_save, pre_delete, pre_save
from django.dispatch import receiver

from benchmarks.models import Benchmark, Category, Membership, Version
from benchmarks.services.versions import checking_draft, version_frozen
from judging.models import Explanation, Judge, Measurement, Run
from judging.queue import runs
from judging.queue.runs import run_finished
from leaderboard.accounts import roles
from leaderboard.accounts.sign_in import email_is_confirmed
from leaderboard.boards import opening
from leaderboard.challenges import final_results, rules
from leaderboard.curation import freezing, rubric_trials
from leaderboard.models import Board, CaseImport, Challenge, Editor, Entry, RubricTrial, Submission, User
from leaderboard.models.boards import mark_boards_changed
from leaderboard.operations import benchmark_removal, judge_changes
from leaderboard.standings import contenders, results


@receiver(checking_draft)
def check_split(draft: Version, **_: object) -> None:
    rules.check_split(draft)


@receiver(version_frozen)
def open_boards(version: Version, **_: object) -> None:
    """Give a newly frozen version its boards, and have the earlier submissions carried over to them."""
    judge_changes.cancel_earlier_judge_changes(version)
    opening.open_first_boards(version)
    freezing.request_carry_over()


@receiver(run_finished)
def rank_entry(run: Run, **_: object) -> None:
    """Store the standing of the entry whose run has finished. That may be the last one that its board waits for."""
    if entry := Entry.with_second.filter(run=run).first():
        results.store_standing(entry)
        if not entry.follows_id:
            opening.promote_if_full(entry.board)
    elif trial := RubricTrial.objects.filter(run=run).first():
        rubric_trials.ask_for_reasons(trial)


@receiver(post_save, sender=Benchmark)
@receiver([post_save, post_delete], sender=Membership)
def update_final_results(instance: Benchmark | Membership, **_: object) -> None:
    """Pass a change of a benchmark's privacy or people on to the final results of its challenge."""
    benchmark_id = instance.pk if isinstance(instance, Benchmark) else instance.benchmark_id
    if challenge := Challenge.objects.filter(benchmark=benchmark_id, final__isnull=False).first():
        final_results.keep_in_step(challenge)


@receiver(pre_save, sender=Submission)
@receiver(pre_save, sender=Editor)
def keep_what_was_cited(instance: Submission | Editor, **_: object) -> None:
    """Store the name and the details that are about to change, for past tables."""
    contenders.remember_details_before_saving(instance)


@receiver([post_save, post_delete], sender=Submission)
def submission_changed(instance: Submission, created: bool = False, **_: object) -> None:
    """Expire the boards that may show a submission or its final copy. A new private one shows on none."""
    if instance.published_at or not created:
        mark_boards_changed(version__benchmark__versions=instance.version_id, language=instance.language)
        unrevealed = Challenge.objects.filter(benchmark__versions=instance.version_id, revealed_at=None)
        mark_boards_changed(version__benchmark__final_of__in=unrevealed)


@receiver([post_save, post_delete], sender=Entry)
def entry_changed(instance: Entry, **_: object) -> None:
    """Expire the board of a published entry. An entry of a second opinion shows on its first board."""
    if Submission.objects.published().filter(pk=instance.submission_id).exists():
        mark_boards_changed(pk=instance.board.first_board_id or instance.board_id)


@receiver(post_delete, sender=Entry)
def delete_second_run(instance: Entry, **_: object) -> None:
    """Whoever deletes a submission sees only its first entries, and so deletes only their runs."""
    if instance.follows_id:
        Run.objects.filter(pk=instance.run_id).delete()


@receiver([post_save, post_delete], sender=Measurement)
@receiver([post_save, post_delete], sender=Challenge)
@receiver(post_save, sender=Benchmark)
@receiver(post_save, sender=Board)
@receiver(post_save, sender=Category)
@receiver(post_save, sender=Version)
def frame_changed(**_: object) -> None:
    """Expire every board. These models change seldom, and show on the pages of several boards."""
    mark_boards_changed()


@receiver(post_save, sender=Judge)
def judge_changed(update_fields: frozenset[str] | None, **_: object) -> None:
    """Expire every board when a judge is stopped or goes on. Any other change shows on no board's page."""
    if update_fields and "drifted_at" in update_fields:
        mark_boards_changed()


@receiver(post_save, sender=Explanation)
def explained(instance: Explanation, **_: object) -> None:
    """Expire the boards whose pages show a verdict that has just been explained."""
    if instance.text:
        mark_boards_changed(entries__run__jobs__verdict=instance.pk)


@receiver(pre_delete, sender=Run)
def trace_jobs(instance: Run, **_: object) -> None:
    runs.leave_traces(instance.jobs.all())


@receiver(pre_delete, sender=Submission)
@receiver(pre_delete, sender=CaseImport)
def trace_files(instance: Submission | CaseImport, **_: object) -> None:
    benchmark_removal.trace_files(instance)


@receiver(pre_save, sender=Benchmark)
def trace_public_ranks(instance: Benchmark, **_: object) -> None:
    if instance.private:
        benchmark_removal.trace_public_ranks(instance)


@receiver(email_added)
def replace_unconfirmed_address(user: User, email_address: EmailAddress, **_: object) -> None:
    """Make a new address the primary one if the user has no confirmed address.

    allauth drops an unconfirmed address when another is added, which would leave the account without any.
    """
    if not email_is_confirmed(user):
        email_address.set_as_primary()


@receiver(post_migrate)
def add_curators(app_config: AppConfig, **_: object) -> None:
    """Create the curators' group once its permissions exist.

    Django makes an app's permissions on that app's own signal, so this waits for `auth`, which comes after our apps.
    """
    if app_config.label == "auth":
        roles.ensure_curators_group()


@receiver(m2m_changed, sender=User.groups.through)
def let_curators_in(action: str, **_: object) -> None:
    """Make each new curator a member of staff, since only staff can open the admin."""
    if action == "post_add":
        User.objects.filter(groups__name=roles.CURATORS, is_staff=False).update(is_staff=True)
