from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.errors import RefusalError
from benchmarks.media import decode, sandbox, video
from benchmarks.models import Benchmark
from benchmarks.services.versions import latest_versions
from judging.queue.processes import workers_by_judge
from leaderboard.accounts import mail, quotas
from leaderboard.accounts.rate_limits import count_request
from leaderboard.boards.opening import accepting_board, live_boards
from leaderboard.forms.uploads import ConfirmForm, UploadForm
from leaderboard.models import Board, Entry, Submission, Upload
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import missing_paths, site_limits
from leaderboard.views.common import check_visible, posted_data, signed_in_user, viewer_of


@login_required
def new_upload(request: HttpRequest) -> HttpResponse:
    boards = [board for benchmark in Benchmark.objects.visible_to(request.user) for board in live_boards(benchmark)]
    if request.method == "POST":
        form = UploadForm(boards, request.POST, request.FILES)
    else:
        slug, language = request.GET.get("benchmark"), request.GET.get("language")
        unfinished = _unfinished(request, None).last()
        if unfinished and not slug:  # so that "choose the same file" works after a reload
            slug = unfinished.version.benchmark.slug
            language = unfinished.language
        named = (one.pk for one in boards if one.version.benchmark.slug == slug and language in (None, one.language))
        form = UploadForm(boards, initial={"board": next(named, None)})
    return _take(request, form, boards, None)


@login_required
def add_outputs(request: HttpRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(Submission.objects.owned_by(request.user), entries=pk)
    check_visible(request, submission.version.benchmark)
    boards = list(live_boards(submission.version.benchmark).filter(language=submission.language))
    form = UploadForm(boards, *((request.POST, request.FILES) if request.method == "POST" else ()))
    return _take(request, form, boards, submission)


def _unfinished(request: HttpRequest, adds_to: Submission | None) -> QuerySet[Upload]:
    return signed_in_user(request).uploads.filter(state=Upload.State.RECEIVING, adds_to=adds_to).order_by("created_at")


def _take(request: HttpRequest, form: UploadForm, boards: list[Board], adds_to: Submission | None) -> HttpResponse:
    if form.is_valid():
        try:
            count_request(request, "upload")
            upload = receiving.receive(
                signed_in_user(request), form.cleaned_data["board"], form.cleaned_data["file"], adds_to
            )
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            return redirect(upload)
    workers = workers_by_judge()
    context = {
        "form": form,
        "unserved": [one for one in boards if not workers[accepting_board(one.version, one.language).judge_id]],
        "boards": boards,
        "adds_to": adds_to,
        "destinations": {one.pk: {"benchmark": one.version.benchmark.slug, "language": one.language} for one in boards},
        "unfinished": _unfinished(request, adds_to),
        "lacking": missing_paths(boards[0], adds_to) if adds_to and boards else [],
        "must_check_email": mail.must_confirm_email(signed_in_user(request)),
        "quota": quotas.quota(signed_in_user(request)),
        "video": video,
        "limits": site_limits(),
        "formats": decode.FORMAT_NAMES,
        "megapixels": decode.MAX_PIXELS // 10**6,
        "file_bytes": sandbox.MAX_FILE_BYTES,
    }
    return render(request, "uploads/new.html", context)


@login_required
def upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    if upload.state == Upload.State.ACCEPTED:
        entries = receiving.entries_of(upload)
        return redirect(entries[0] if len(entries) == 1 else "my-uploads")
    form = ConfirmForm(upload, posted_data(request) if upload.state == Upload.State.CHECKED else None)
    if form.is_valid():
        try:
            receiving.confirm(upload, form.names())
            return redirect(upload)
        except RefusalError as error:
            form.add_error(None, str(error))
    context = {"upload": upload, "report": upload.report, "form": form, "keep": receiving.KEEP_UNCONFIRMED}
    context["expires_at"] = receiving.expires_at(upload)
    return render(request, "uploads/detail.html", context)


@login_required
def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    return render(request, "uploads/progress.html", {"upload": upload}) if upload.busy else HttpResponseClientRefresh()


@login_required
@require_POST
def retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    receiving.retry(upload := _own_upload(request, pk))
    return redirect(upload)


@login_required
@require_POST
def discard(request: HttpRequest, pk: UUID) -> HttpResponse:
    if receiving.discard(upload := _own_upload(request, pk)):
        messages.info(request, f"{upload.filename} was discarded.")
        return redirect("my-uploads")
    return redirect(upload)


@login_required
def my_uploads(request: HttpRequest) -> HttpResponse:
    user = signed_in_user(request)
    entries = Entry.objects.visible_to(viewer_of(request)).filter(submission__editor__owners=user)
    entries = entries.exclude(board__state=Board.State.RETIRED)
    entries = entries.filter(Q(board__version__in=latest_versions()) | Q(submission__cancelled=True))
    pending = user.uploads.exclude(state=Upload.State.ACCEPTED).select_related("version__benchmark")
    context = {"entries": entries.for_display().order_by("-pk"), "uploads": pending.order_by("-created_at")}
    return render(request, "uploads/list.html", context)


def _own_upload(request: HttpRequest, pk: UUID) -> Upload:
    return get_object_or_404(signed_in_user(request).uploads, pk=pk)
