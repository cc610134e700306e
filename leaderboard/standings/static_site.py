"""A board as plain pages with no script: for a frame on a project's page, and as files for GitHub Pages."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string
from django.utils import timezone

from benchmarks.models import Category
from editrank.protocols.arithmetic import metrics
from leaderboard.models import Board
from leaderboard.standings import exports, tables
from leaderboard.standings.caveats import board_caveats
from leaderboard.standings.gallery import used_categories

TEMPLATE = "boards/plain.html"
STYLE_SHEET = "css/plain.css"


def page_context(
    board: Board, view: tables.View, site_url: str, link_to: Callable[[Category | None], str], most_rows: int | None
) -> dict[str, Any]:
    """What the page shows. `link_to` gives the address of a category's page, or with None that of all cases."""
    table = tables.table(board, view)
    protocol = board.version.protocol
    labels = metrics(protocol)
    scored_keys = table.rows[0].figures.scores if table.rows else labels
    columns = {key: labels[key] for key in (view.metric, *labels) if key in scored_keys}

    subset_key = next((subset.key for subset in protocol.subsets if subset.slug == view.subset), None)
    categories = used_categories(board.version, board.language, subset_key)
    links = [("All cases", link_to(None), not view.category)]
    links += [(category.name, link_to(category), category.key == view.category) for category in categories]

    return {
        "board": board,
        "benchmark": board.version.benchmark,
        "protocol": protocol,
        "caveats": table.changes + board_caveats(board),
        "lines": tables.with_gaps(table.rows, table.gaps)[:most_rows],
        "as_of": table.at,
        "metric": view.metric,
        "metrics": columns,
        "second_judge_note": table.second_judge_note,
        # Besides the metrics, there are the rank, the name, and the place under a second judge.
        "column_count": len(columns) + (3 if table.second else 2),
        "site_url": site_url,
        "links": links if len(categories) > 1 else [],
    }


def site_files(board: Board, site_url: str, at: datetime | None = None) -> dict[str, str]:
    """The text of each file, by its name. The pages need nothing from any server."""

    def file_name(category: Category | None) -> str:
        return f"category-{category.position + 1}.html" if category else "index.html"

    view = tables.View(metric=board.headline, at=at)
    table = tables.table(board, view)
    export = exports.Export(board, view, table, table.rows, table.at or timezone.now(), "")

    files = {}
    for category in [None, *used_categories(board.version, board.language)]:
        category_view = replace(view, category=category.key if category else None)
        context = page_context(board, category_view, site_url, file_name, None)
        files[file_name(category)] = render_to_string(TEMPLATE, context | {"is_exported": True, "as_of": export.at})

    return files | {
        "standings.csv": "".join(export.standings_file("csv")),
        "standings.json": "".join(export.standings_file("json")),
        "style.css": Path(str(finders.find(STYLE_SHEET))).read_text("utf-8"),
        ".nojekyll": "",  # GitHub Pages would otherwise read braces in a model's name as a template.
    }
