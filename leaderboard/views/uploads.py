"""The pages of an upload: sending an archive, reading its report, and confirming that it should be judged."""

from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.models import Benchmark
from benchmarks.services.versions import latest_versions
from editrank.errors import RefusalError
from editrank.media import decode, sandbox, video
from judging.queue.processes import workers_by_judge
from leaderboard.accounts import email_confirmation, quotas
from leaderboard.accounts.rate_limits import count_request
from leaderboard.accounts.rights import Action, may
from leaderboard.boards.opening import live_boards
from leaderboard.forms.uploads import ConfirmForm, UploadForm
from leaderboard.models import Board, Challenge, Entry, Submission, Upload
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import missing_paths, site_limits
from leaderboard.views.access import check_visible, viewer_of
from leaderboard.views.common import posted_data, signed_in_user


@login_required
def new_upload(request: HttpRequest) -> HttpResponse:
    """Take an archive of outputs for any live board."""
    benchmarks = Benchmark.objects.visible_to(request.user).filter(final_of=None)
    live = Board.objects.filter(version__in=latest_versions().filter(benchmark__in=benchmarks), state=Board.State.LIVE)
    boards = list(live.select_related("version__benchmark").order_by("version__benchmark__name", "pk"))

    if request.method == "POST":
        form = UploadForm(boards, request.POST, request.FILES)
    else:
        form = UploadForm(boards, initial={"board": _preselected_board_id(request, boards)})
    return _upload_form_page(request, form, boards, adds_to=None)


def _preselected_board_id(request: HttpRequest, boards: list[Board]) -> int | None:
    """Pick the board that the address names, or else that of the user's latest unfinished upload."""
    slug = request.GET.get("benchmark")
    language = request.GET.get("language")

    # With its board selected, an interrupted upload resumes once the same file is chosen again.
    unfinished = _unfinished_uploads(request, adds_to=None).last()
    if unfinished and not slug:
        slug = unfinished.version.benchmark.slug
        language = unfinished.language

    for board in boards:
        if board.version.benchmark.slug == slug and language in (None, board.language):
            return board.pk
    return None


@login_required
def add_outputs(request: HttpRequest, pk: int) -> HttpResponse:
    """Take an archive that fills the gaps of an entry."""
    submission = get_object_or_404(Submission, entries=pk)
    if not may(request.user, Action.ADD_OUTPUTS, submission):
        raise Http404
    benchmark = submission.version.benchmark
    check_visible(request, benchmark)

    boards = list(live_boards(benchmark).filter(language=submission.language))
    form = UploadForm(boards, request.POST, request.FILES) if request.method == "POST" else UploadForm(boards)
    return _upload_form_page(request, form, boards, adds_to=submission)


def _upload_form_page(
    request: HttpRequest, form: UploadForm, boards: list[Board], adds_to: Submission | None
) -> HttpResponse:
    """Receive the archive of a valid form, and otherwise show the form."""
    user = signed_in_user(request)
    if form.is_valid():
        try:
            count_request(request, "upload")
            upload = receiving.receive(user, form.cleaned_data["board"], form.cleaned_data["file"], adds_to)
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            return redirect(upload)

    # The page's script sends the archive through the API, which names a board by benchmark and language.
    destinations = {
        board.pk: {"benchmark": board.version.benchmark.slug, "language": board.language} for board in boards
    }
    challenges = Challenge.objects.filter(benchmark__in=[board.version.benchmark_id for board in boards])
    context = {
        "form": form,
        "unserved": _boards_without_workers(boards),
        "boards": boards,
        "preselected": next((board for board in boards if board.pk == form.initial.get("board")), None),
        "challenges": challenges.select_related("benchmark"),
        "adds_to": adds_to,
        "destinations": destinations,
        "unfinished": _unfinished_uploads(request, adds_to),
        "lacking": missing_paths(boards[0], adds_to) if adds_to and boards else [],
        "must_check_email": email_confirmation.must_confirm_email(user),
        "quota": quotas.quota(user),
        "video": video,
        "limits": site_limits(),
        "formats": decode.FORMAT_NAMES,
        "megapixels": decode.MAX_PIXELS // 10**6,
        "file_bytes": sandbox.MAX_FILE_BYTES,
    }
    return render(request, "uploads/new.html", context)


def _unfinished_uploads(request: HttpRequest, adds_to: Submission | None) -> QuerySet[Upload]:
    uploads = signed_in_user(request).uploads.filter(state=Upload.State.RECEIVING, adds_to=adds_to)
    return uploads.select_related("version__benchmark").order_by("created_at")


def _boards_without_workers(boards: list[Board]) -> list[Board]:
    """Return the boards where a new upload would wait, because no worker runs the judge that it would get."""
    workers = workers_by_judge()

    # While a board's judge is being changed, uploads go to the board that will replace it.
    filling = Board.objects.filter(state=Board.State.FILLING)
    next_judges = {(board.version_id, board.language): board.judge_id for board in filling}
    return [
        board for board in boards if not workers[next_judges.get((board.version_id, board.language), board.judge_id)]
    ]


@login_required
def upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Show an upload's state and report. A POST confirms a checked upload, under the names in its form."""
    upload = _own_upload(request, pk)
    if upload.state == Upload.State.ACCEPTED:
        if upload.is_baselines:
            return redirect("leaderboard", upload.version.benchmark.slug)

        entries = receiving.entries_of(upload)
        return redirect(entries[0] if len(entries) == 1 else "my-uploads")

    can_confirm = upload.state == Upload.State.CHECKED
    form = ConfirmForm(upload, posted_data(request) if can_confirm else None)
    if form.is_valid():
        try:
            receiving.confirm(upload, form.names())
        except RefusalError as error:
            form.add_error(None, str(error))
        else:
            return redirect(upload)

    context = {
        "upload": upload,
        "report": upload.report,
        "form": form,
        "keep": receiving.KEEP_UNCONFIRMED,
        "expires_at": receiving.expires_at(upload),
    }
    return render(request, "uploads/detail.html", context)


@login_required
def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    """Answer the upload page's polling. Once the work on the upload has ended, tell the page to reload."""
    upload = _own_upload(request, pk)
    if not upload.busy:
        return HttpResponseClientRefresh()
    return render(request, "uploads/progress.html", {"upload": upload})


@login_required
@require_POST
def retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    receiving.retry(upload)
    return redirect(upload)


@login_required
@require_POST
def discard(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    was_discarded = receiving.discard(upload)
    if not was_discarded:
        return redirect(upload)

    messages.info(request, f"{upload.filename} was discarded.")
    return redirect("my-uploads")


@login_required
def my_uploads(request: HttpRequest) -> HttpResponse:
    """List the user's current entries, and their uploads that have not become entries."""
    user = signed_in_user(request)

    entries = Entry.objects.visible_to(viewer_of(request)).filter(submission__in=Submission.objects.owned_by(user))
    entries = entries.exclude(board__state=Board.State.RETIRED)
    entries = entries.filter(Q(board__version__in=latest_versions()) | Q(submission__cancelled=True))

    pending = user.uploads.exclude(state=Upload.State.ACCEPTED).select_related("version__benchmark")

    context = {"entries": entries.for_display().order_by("-pk"), "uploads": pending.order_by("-created_at")}
    return render(request, "uploads/list.html", context)


def _own_upload(request: HttpRequest, pk: UUID) -> Upload:
    return get_object_or_404(signed_in_user(request).uploads, pk=pk)
