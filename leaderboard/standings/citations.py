"""A board's citation in BibTeX."""

from datetime import datetime

from editrank.cases.languages import language_name
from editrank.hashing import digest
from editrank.results import latex
from leaderboard.models import Board


def bibtex(board: Board, at: datetime, link: str) -> str:
    """A citation of the board as `link` shows it, followed by the benchmark's own citation if it has one."""
    benchmark = board.version.benchmark
    title = latex.escape(f"{board.version} ({language_name(board.language)}) leaderboard")

    # A second pair of braces keeps BibTeX from changing the case of the title and the author.
    fields = {
        "title": "{" + title + "}",
        "author": "{EditRank}",
        "year": str(at.year),
        "url": link,
        "note": latex.escape(f"Judge {board.judge.full_name}; as it stood on {at:%Y-%m-%d %H:%M} UTC"),
    }
    body = ",\n".join(f"  {name} = {{{value}}}" for name, value in fields.items())

    # The link names the site, the board, the view and the moment, so two different citations never share a key.
    key = f"editrank-{benchmark.slug}-v{board.version.number}-{board.language}-{at:%Y%m%d}-{digest(link)[:6]}"

    text = f"@misc{{{key},\n{body}\n}}\n"
    if benchmark.citation:
        text += (
            f"\n% The benchmark's own paper. Leave it out if your bibliography has it already.\n{benchmark.citation}\n"
        )
    return text
