from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render

from leaderboard.models import Board, Entry
from leaderboard.standings.profiles import profiles
from leaderboard.views.common import viewer_of

ENTRIES_SHOWN = 100


def model(request: HttpRequest, pk: int) -> HttpResponse:
    visible = (
        Entry.objects.visible_to(viewer_of(request))
        .filter(submission__editor=pk)
        .exclude(board__state=Board.State.RETIRED)
    )
    if not (entries := list(visible.for_display().order_by("-submission", "-pk")[:ENTRIES_SHOWN])):
        raise Http404
    editor = entries[0].submission.editor
    return render(request, "models/detail.html", {"editor": editor, "profiles": profiles(editor), "entries": entries})
