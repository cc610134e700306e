"""Making a submission out of one model's checked files, and adding outputs to it later.

The files are stored first. An output that is a copy of another model's gets a flag.
"""

import hashlib
import zipfile
from collections.abc import Callable, Collection, Sequence
from contextlib import closing
from dataclasses import replace

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from benchmarks import storage
from benchmarks.models import Asset, Benchmark, Version
from benchmarks.services.assets import protect_stored, store_assets, stored_hash
from editrank.errors import RefusalError
from editrank.media.facts import Kind
from editrank.outputs.bundles import Bundle
from editrank.outputs.report import Match, ModelReport, Target, in_archive_order
from editrank.text import name_key
from judging.models import Run
from judging.queue import runs
from leaderboard.boards.entries import create_entry, lock_submission, update_entry
from leaderboard.boards.opening import accepting_board
from leaderboard.challenges import rules
from leaderboard.entries import quotas
from leaderboard.entries.model_names import claim_editor
from leaderboard.models import Editor, Entry, Event, Output, Submission, Team, Upload, User


def store_outputs(
    bundle: Bundle,
    models: Sequence[ModelReport],
    kind: Kind,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Store each matched file as an asset, unless its content is stored already."""
    matches = in_archive_order(models)
    stored_hashes = protect_stored([match.sha256 for match in matches], kind)
    new_matches = {match.sha256: match for match in matches if match.sha256 not in stored_hashes}
    openers = [bundle.members[match.member].open for match in new_matches.values()]

    done = len(matches) - len(new_matches)
    progress(done, len(matches))
    with closing(store_assets(kind, openers)) as results:
        for match, result in zip(new_matches.values(), results, strict=True):
            if stored_hash(result, f"{match.path} passed the check, but now") != match.sha256:
                raise RefusalError(f"{match.path} changed while it was being read. Try again.")
            done += 1
            progress(done, len(matches))


def output_rows(submission: Submission, model: ModelReport) -> list[Output]:
    """Make an unsaved `Output` for each file that names a case, usable or not."""
    rows = []
    for match in model.matched:
        row = _output_row(submission, match.target, match.path)
        row.asset_id = match.sha256
        row.warning = match.flag
        row.unchanged = match.unchanged
        rows.append(row)
    for problem in model.problems:
        if problem.target:
            row = _output_row(submission, problem.target, problem.path)
            row.problem = problem.reason
            rows.append(row)
    return rows


def _output_row(submission: Submission, target: Target, path: str) -> Output:
    return Output(submission=submission, case_id=target.case, slot=target.slot, path=path)


@transaction.atomic
def submit(
    model: ModelReport, name: str, version: Version, language: str, upload: Upload | None, **details: float
) -> Entry:
    """Make a submission of a model whose files are stored, and queue it for the judge.

    The submission is private. One without an upload is the site's own example, and is published at once.
    """
    user = upload.owner if upload else None
    editor = claim_editor(name, user, version.benchmark)
    submission = Submission.objects.create(
        editor=editor,
        team=_team_for(editor, user, version) if user else None,
        version=version,
        language=language,
        uploader=user,
        upload=upload,
        folder=model.folder,
        published_at=None if upload else timezone.now(),
        **details,
    )
    if user:
        quotas.charge(submission, user)

    _confirm_flags(model, editor)
    Output.objects.bulk_create(output_rows(submission, model))
    return queue_on_latest(submission)


def _team_for(editor: Editor, user: User, version: Version) -> Team | None:
    """A board ranks one entry of each model, so two teams cannot share one."""
    team = rules.entering_team(user, version.benchmark)
    if team and editor.submissions.filter(team__challenge=team.challenge_id).exclude(team=team).exists():
        raise RefusalError(f"Another team has entered {editor}. Give yours another name.")
    return team


@transaction.atomic
def add_outputs(submission: Submission, model: ModelReport, upload: Upload | None = None) -> None:
    """Fill a submission's gaps with a model's files, and queue it again.

    A usable output is never replaced, or one entry could be tried against the judge for ever.
    """
    lock_submission(submission)
    require_pictures(submission)
    filled_slots = submission.filled_slots()

    _confirm_flags(model, submission.editor)
    new_outputs = {}
    for output in output_rows(submission, model):
        case_slot = (output.case_id, output.slot)
        if case_slot not in filled_slots:
            output.added_by = upload
            new_outputs[case_slot] = output

    unusable = submission.outputs.filter(asset=None)
    replaced_ids = [output.pk for output in unusable if (output.case_id, output.slot) in new_outputs]
    unusable.filter(pk__in=replaced_ids).delete()
    Output.objects.bulk_create(new_outputs.values())

    if new_outputs:
        end_verification(submission, "Outputs have been added.")
    if not submission.cancelled:
        queue_on_latest(submission)


def queue_on_latest(submission: Submission) -> Entry:
    """Have a submission judged on its benchmark's latest version, and return its entry there."""
    version = submission.version.benchmark.latest_version() or submission.version
    board = accepting_board(version, submission.language)
    priority = Run.Priority.BACKGROUND if submission.editor.is_example else Run.Priority.NORMAL

    existing_entry = submission.entries.filter(board=board).first()
    entry = existing_entry or create_entry(submission, board, priority)
    Entry.objects.filter(pk=entry.pk).update(mail_due=submission.uploader is not None)

    if existing_entry:
        update_entry(entry)
    else:
        runs.start_run(entry.run)
    return entry


def require_pictures(submission: Submission) -> None:
    """Refuse anything that would show or judge the submission's outputs, if they are gone."""
    if submission.pictures_deleted:
        raise RefusalError("This entry's pictures were deleted after the retention period. Upload them as a new entry.")


def end_verification(submission: Submission, reason: str, actor: User | None = None) -> None:
    """Take the verified mark off a submission, and put the reason in its history. Without a mark, do nothing."""
    if not submission.verified:
        return

    submission.verified = False
    submission.save(update_fields=["verified"])
    submission.events.create(kind=Event.Kind.UNVERIFY, actor=actor, reason=reason)


def flag_copies_in_upload(model: ModelReport, upload: Upload) -> None:
    """Flag copies while an upload is checked, before its owner has named the model.

    What seem to be the same model's earlier outputs do not count, and neither do the files of the site's sample zip.
    """
    if upload.adds_to:
        same_model = Editor.objects.filter(pk=upload.adds_to.editor_id)
    else:
        same_model = upload.owner.editors.filter(Q(key=name_key(model.name)) | Q(submissions__folder=model.name))
    _flag_copies(model, ignoring=same_model, sparing=sample_hashes(upload.version.benchmark))


def _confirm_flags(model: ModelReport, editor: Editor) -> None:
    """Check the flags again once the model's name is known. No output gets a flag that its owner has not seen."""
    unflagged = {match.sha256 for match in model.matched if not match.copied}
    _flag_copies(model, ignoring=Editor.objects.filter(pk=editor.pk), sparing=unflagged)


def _flag_copies(model: ModelReport, ignoring: QuerySet[Editor], sparing: Collection[str]) -> None:
    """Set or clear `copied` on each matched file of a report.

    The outputs of the models in `ignoring` are not searched. A file whose hash is in `sparing` is never flagged.
    Neither is a copy of its source, which has a flag for that already.
    """

    def may_be_flagged(match: Match) -> bool:
        return not match.unchanged and match.sha256 not in sparing

    candidates = [match for match in model.matched if may_be_flagged(match)]
    origin_by_hash = _find_origins(candidates, ignoring)

    matches = []
    for match in model.matched:
        origin = origin_by_hash.get(match.pixels) or origin_by_hash.get(match.sha256)
        if origin and may_be_flagged(match):
            matches.append(replace(match, copied=f"is the same as an earlier output of {origin}"))
        else:
            matches.append(replace(match, copied=""))
    model.matched = matches


def _find_origins(matches: Sequence[Match], ignoring: QuerySet[Editor]) -> dict[str | None, str]:
    """Who has these files already, by the hash of a file or of its pixels. Only a public entry's model is named."""
    file_hashes = [match.sha256 for match in matches]
    pixel_hashes = [match.pixels for match in matches if match.pixels]
    same_assets = Asset.objects.filter(Q(pk__in=file_hashes) | Q(pixels__in=pixel_hashes))

    # They are read newest first, so that the oldest output's name is the one left in the dict.
    outputs = Output.objects.filter(asset__in=same_assets).exclude(submission__editor__in=ignoring).order_by("-pk")
    public_submissions = Submission.objects.published().filter(version__benchmark__private=False)
    public_outputs = outputs.filter(submission__in=public_submissions)

    origins: dict[str | None, str] = {}
    for hashes in outputs.values_list("asset", "asset__pixels"):
        for content_hash in filter(None, hashes):
            origins[content_hash] = "another entry"
    for file_hash, pixel_hash, name in public_outputs.values_list("asset", "asset__pixels", "submission__editor__name"):
        for content_hash in filter(None, (file_hash, pixel_hash)):
            origins[content_hash] = name
    return origins


def sample_hashes(benchmark: Benchmark) -> set[str]:
    """The hashes of the files in a benchmark's sample zip, which the site itself hands out."""
    if not benchmark.sample_outputs:
        return set()

    with storage.open_file(str(benchmark.sample_outputs.name)) as file, zipfile.ZipFile(file) as archive:
        return {hashlib.sha256(archive.read(member)).hexdigest() for member in archive.infolist()}
