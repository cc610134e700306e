"""What a board's visitors and readers must be told about its judge."""

from dataclasses import dataclass
from functools import lru_cache

from benchmarks.models import Case
from editrank.judges.card import Trust
from editrank.judges.students import HASH_START
from judging.services.judges import known_judges
from judging.services.report_cards import ReportCard, report_card
from leaderboard.models import Board


@dataclass(frozen=True)
class BoardTrust:
    """How far to trust one board's scores."""

    trust: Trust
    #: A sentence that says that the judge was trained on some of the board's cases. Empty if it was not.
    training_warning: str


def board_trust(board: Board, card: ReportCard | None = None) -> BoardTrust:
    """Assess a board's judge. Pass its report card if that is loaded already."""
    card = card or report_card(board.judge)
    return BoardTrust(card.assessment, training_warning(board))


def training_warning(board: Board) -> str:
    """Warn of a judge that saw the board's own pictures in training. Return an empty text for any other."""
    seen, total = _cases_seen(
        board.version_id, board.version.digest, board.language, board.judge.name, board.judge.fingerprint
    )
    if not seen:
        return ""

    how_many = f"all {total:,}" if seen == total else f"{seen:,} of the {total:,}"
    return f"It was trained on {how_many} cases of this leaderboard, so it may favour the models that it saw there."


@lru_cache(maxsize=256)
def _cases_seen(version_id: int, digest: str, language: str, judge_name: str, fingerprint: str) -> tuple[int, int]:
    """Count the cases whose source the judge was trained on, and all cases.

    A frozen version and a fingerprint never change, so the answer is cached. `digest` and `fingerprint` are only there
    to be part of the cache's key.
    """
    kind = known_judges().get(judge_name)
    if kind is None or not kind.trained_on:
        return 0, 0

    sources = Case.objects.filter(version=version_id, language=language).values_list("source", flat=True)
    seen = [sha256 for sha256 in sources if sha256[:HASH_START] in kind.trained_on]
    return len(seen), len(sources)
