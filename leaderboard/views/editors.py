"""The page of one editing model. In the code such a model is an `Editor`, to tell it from Django's models."""

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.db.models import Q
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from benchmarks.flash import showing_refusals
from leaderboard.accounts.rate_limits import count_request
from leaderboard.entries import owners
from leaderboard.models import Board, Editor, Entry, Viewer
from leaderboard.models.boards import EntryQuerySet
from leaderboard.standings.profiles import profiles, revisions_by_board
from leaderboard.views.common import posted_data, signed_in_user
from leaderboard.views.plots import revision_plot

ENTRIES_SHOWN = 100


def model(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a model's results across boards. It is a 404 unless the visitor may see one of its entries."""
    editor = _visible_editor(request, pk)
    namesakes = _namesakes(editor)
    visible = _visible_entries(request).filter(submission__editor__in=namesakes)
    entries = list(visible.for_display().order_by("-submission", "-pk")[:ENTRIES_SHOWN])

    board_profiles = profiles(namesakes)
    plots = {board: revision_plot(revisions) for board, revisions in revisions_by_board(entries).items()}

    # A board can have revisions and no profile, as when all of them are private.
    ranked_boards = {profile.board for profile in board_profiles}
    context = {
        "editor": editor,
        "cards": [(profile, plots.get(profile.board)) for profile in board_profiles],
        "other_plots": [(board, plot) for board, plot in plots.items() if plot and board not in ranked_boards],
        "entries": entries,
        "claim_waits": editor.claims.filter(user=request.user.pk or 0).exists(),
    }
    return render(request, "models/detail.html", context)


def _visible_entries(request: HttpRequest) -> EntryQuerySet:
    """A reviewers' link counts for nothing here, since the model's other entries can name its authors."""
    return Entry.objects.visible_to(Viewer(request.user)).exclude(board__state=Board.State.RETIRED)


def _visible_editor(request: HttpRequest, pk: int) -> Editor:
    entry = _visible_entries(request).filter(submission__editor=pk).first()
    if entry is None:
        raise Http404
    return entry.submission.editor


def _namesakes(editor: Editor) -> list[Editor]:
    """The models that share this one's page: those of its name that organisers ran too, or that share an owner."""
    related = Q(pk=editor.pk) | Q(owners__in=editor.owners.all())
    if editor.benchmark_id:
        related |= Q(benchmark__isnull=False)
    return list(Editor.objects.filter(related, key=editor.key).distinct().order_by("pk"))


class ClaimForm(forms.Form):
    evidence = forms.CharField(
        label="How can the organiser tell that it is yours?",
        max_length=1000,
        widget=forms.Textarea(attrs={"rows": 3}),
        help_text="Such as a page of your project that names your username here. They also see your email address.",
    )


@login_required
def claim(request: HttpRequest, pk: int) -> HttpResponse:
    """Ask to own a model that an organiser ran."""
    editor = _visible_editor(request, pk)
    form = ClaimForm(posted_data(request))
    if form.is_valid():
        with showing_refusals(request):
            count_request(request, "report")
            owners.claim(editor, signed_in_user(request), form.cleaned_data["evidence"])
            messages.info(request, "The organiser will look at your claim. If they agree, it appears under My models.")
        return redirect(editor)
    return render(request, "models/claim.html", {"editor": editor, "form": form})
