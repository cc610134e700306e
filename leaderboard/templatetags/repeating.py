"""The part of an entry's page that says how to repeat its score."""

import shlex
from typing import Any

from django import template
from django.http import HttpRequest

from editrank.errors import RefusalError
from leaderboard.entries.repeating import check_repeatable, needs_of
from leaderboard.models import Entry

register = template.Library()


@register.inclusion_tag("entries/repeat.html")
def how_to_repeat(request: HttpRequest, entry: Entry) -> dict[str, Any]:
    try:
        check_repeatable(entry)
    except RefusalError as error:
        return {"refusal": str(error)}

    needs = needs_of(entry.board)
    is_private = entry.submission.visibility != "published" or entry.board.version.benchmark.private

    command = ["editrank", "score", request.build_absolute_uri(entry.get_absolute_url())]
    if is_private:
        command.append("--private")
    if needs.withholds:
        command += ["--benchmark", needs.known_name or "FOLDER"]
    return {"command": shlex.join(command), "needs": needs, "is_private": is_private, "judge": entry.board.judge}
