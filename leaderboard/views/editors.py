"""The page of one editing model. In the code such a model is an `Editor`, to tell it from Django's models."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.models import Board, Entry
from leaderboard.standings.profiles import profiles
from leaderboard.views.access import viewer_of

ENTRIES_SHOWN = 100


def model(request: HttpRequest, pk: int) -> HttpResponse:
    """Show a model's results across boards. It is a 404 unless the visitor may see one of its entries."""
    visible = Entry.objects.visible_to(viewer_of(request)).filter(submission__editor=pk)
    current = visible.exclude(board__state=Board.State.RETIRED)
    entries = list(current.for_display().order_by("-submission", "-pk")[:ENTRIES_SHOWN])
    if not entries:
        raise Http404

    editor = entries[0].submission.editor
    context = {"editor": editor, "profiles": profiles(editor), "entries": entries}
    return render(request, "models/detail.html", context)
