from typing import cast
from uuid import UUID

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from benchmarks.errors import RefusalError
from benchmarks.media import decode, sandbox, video
from benchmarks.models import Benchmark
from benchmarks.services.versions import latest_versions
from leaderboard.forms import ConfirmForm, UploadForm
from leaderboard.models import Board, Entry, Submission, Upload, User
from leaderboard.services import uploads
from leaderboard.services.boards import live_boards
from leaderboard.services.expectations import site_limits
from leaderboard.views.common import go_to, is_htmx


@login_required
def new_upload(request: HttpRequest) -> HttpResponse:
    boards = [board for benchmark in Benchmark.objects.all() for board in live_boards(benchmark)]
    if request.method == "POST":
        form = UploadForm(boards, request.POST, request.FILES)
    else:
        slug, language = request.GET.get("benchmark"), request.GET.get("language")
        named = (one.pk for one in boards if one.version.benchmark.slug == slug and language in (None, one.language))
        form = UploadForm(boards, initial={"board": next(named, None)})
    return _take(request, form, boards, None)


@login_required
def add_outputs(request: HttpRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(Submission.objects.managed_by(request.user), entries=pk)
    boards = list(live_boards(submission.version.benchmark).filter(language=submission.language))
    form = UploadForm(boards, *((request.POST, request.FILES) if request.method == "POST" else ()))
    return _take(request, form, boards, submission)


def _take(request: HttpRequest, form: UploadForm, boards: list[Board], adds_to: Submission | None) -> HttpResponse:
    if form.is_valid():
        try:
            upload = uploads.receive(_user(request), form.cleaned_data["board"], form.cleaned_data["file"], adds_to)
        except RefusalError as error:
            form.add_error("file", str(error))
        else:
            return go_to(request, upload.get_absolute_url())
    context = {
        "form": form,
        "boards": boards,
        "adds_to": adds_to,
        "video": video,
        "limits": site_limits(),
        "formats": decode.FORMAT_NAMES,
        "megapixels": decode.MAX_PIXELS // 10**6,
        "file_bytes": sandbox.MAX_FILE_BYTES,
    }
    return render(request, "uploads/form.html" if is_htmx(request) else "uploads/new.html", context)


@login_required
def upload(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    if upload.state == Upload.State.ACCEPTED:
        if upload.adds_to:
            return redirect(upload.adds_to.entries.latest("pk"))
        entries = Entry.objects.filter(submission__upload=upload).order_by("pk")
        return redirect(entries[0] if len(entries) == 1 else "my-uploads")
    form = ConfirmForm(upload, request.POST if request.method == "POST" else None)
    if form.is_valid():
        uploads.confirm(upload, form.names())
        return redirect(upload)
    context = {"upload": upload, "report": upload.report, "form": form, "keep": uploads.KEEP_UNCONFIRMED}
    return render(request, "uploads/detail.html", context)


@login_required
def progress(request: HttpRequest, pk: UUID) -> HttpResponse:
    upload = _own_upload(request, pk)
    return render(request, "uploads/progress.html", {"upload": upload}) if upload.busy else HttpResponseClientRefresh()


@login_required
@require_POST
def retry(request: HttpRequest, pk: UUID) -> HttpResponse:
    uploads.retry(upload := _own_upload(request, pk))
    return redirect(upload)


@login_required
@require_POST
def discard(request: HttpRequest, pk: UUID) -> HttpResponse:
    if uploads.discard(upload := _own_upload(request, pk)):
        messages.info(request, f"{upload.filename} was discarded.")
        return redirect("my-uploads")
    return redirect(upload)


@login_required
def my_uploads(request: HttpRequest) -> HttpResponse:
    user = _user(request)
    entries = Entry.objects.filter(submission__editor__owners=user).exclude(board__state=Board.State.RETIRED)
    entries = entries.filter(board__version__in=latest_versions())
    pending = user.uploads.exclude(state=Upload.State.ACCEPTED).select_related("version__benchmark")
    context = {"entries": entries.for_display().order_by("-pk"), "uploads": pending.order_by("-created_at")}
    return render(request, "uploads/list.html", context)


def _user(request: HttpRequest) -> User:
    return cast(User, request.user)  # behind login_required


def _own_upload(request: HttpRequest, pk: UUID) -> Upload:
    return get_object_or_404(_user(request).uploads, pk=pk)
