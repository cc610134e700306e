"""What a reader must know before quoting a board's scores. Every page and export takes it from here."""

from functools import lru_cache
from typing import Any

from django.utils import timezone

from benchmarks.models import Case, Version
from editrank.judges.endpoint.shutdown import find_shutdown, shutdown_notice
from editrank.judges.students import HASH_START
from editrank.known import loading
from editrank.known.published import count_difference, paper_method_sentence, papers_by_protocol
from editrank.protocols.definitions import scoring_digest
from editrank.results.intervals import THIN_CASES
from judging.services.judges import blind_spot_notice, known_judges
from judging.services.report_cards import report_card
from leaderboard.models import Board


def board_caveats(board: Board) -> list[str]:
    """Whole sentences, for wherever the scores are shown without the board's page."""
    version = board.version
    sentences = version.note.splitlines()

    if hidden_count := version.cases_to_answer(board.language).filter(hidden=True).count():
        sentences.append(f"The scores leave out the hidden cases, of which there are {hidden_count:,}.")

    if (case_count := version.cases_in(board.language).count()) < THIN_CASES:
        sentences.append(f"The scores are rough, since the number of cases is only {case_count}.")

    card = report_card(board.judge)
    if card.published_as:
        difference = difference_from_paper(version, board.language)
        sentences.append(paper_method_sentence(version.protocol_key, card.published_as, difference))
    elif model := card.stand_in_model:
        sentences.append(f"The prompts are the authors', but the model ({model}) or its settings are not the paper's.")

    # A paper's own judge needs no remark that this site has not measured it.
    trust = card.assessment
    if not card.published_as or trust.level != "unknown":
        sentences.append(f"About the judge: {trust.summary}")
    if board.judge.drifted_at:
        sentences.append("The judge has been stopped, because it no longer scores as it did.")
    sentences.append(training_warning(board))
    sentences.append(blind_spot_notice(board.judge.name, version))
    return [sentence for sentence in sentences if sentence]


def judge_shutdown(board: Board) -> str:
    """Say when the host shuts down the judge's model. It is empty if no day is known, or the board takes no outputs."""
    model = board.judge.model_name
    shutdown = find_shutdown(model)
    if shutdown is None or board.state == Board.State.RETIRED or board.version.benchmark.sealed:
        return ""

    today = timezone.now().date()
    notice = shutdown_notice(model, today)
    if today < shutdown.day:
        return f"{notice} Upload before then. The scores here will stay."
    return f"{notice} The scores here stay. This board is closed to new outputs, unless it uses another host."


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


def difference_from_paper(version: Version, language: str) -> str:
    """Say why even the paper's own judge gives no scores here that can stand beside the paper's. Empty if it does."""
    paper = papers_by_protocol().get(version.protocol_key)
    if paper is None or paper.url != version.benchmark.url:
        return "on other cases"
    if scoring_digest(version.protocol) != scoring_digest(paper.protocol):
        return "with other arithmetic"
    return _difference_in_cases(version, version.digest, language)


@lru_cache(maxsize=256)
def _difference_in_cases(version: Version, digest: str, language: str) -> str:
    """A frozen version never changes, so the answer is cached. `digest` is only there to be part of the cache's key."""
    cases = _content(version, language)
    if difference := count_difference(version.protocol_key, len(cases)):
        return difference
    if not known_set(version, language):
        return "on cases that are worded otherwise"

    # Curators may have reworded or replaced cases since the whole set was imported.
    for earlier in version.benchmark.versions.filter(number__lt=version.number).order_by("number"):
        earlier_cases = _content(earlier, language)
        if len(earlier_cases) == len(cases):
            return "" if earlier_cases == cases else f"on cases that were changed after version {earlier.number}"
    return ""


def known_set(version: Version, language: str) -> str:
    """The name of the published cases that the version has, such as "imgedit-uniworld". It is empty for any others."""
    return _known_set(version, version.digest, version.benchmark.url, language)


@lru_cache(maxsize=256)
def _known_set(version: Version, digest: str, url: str, language: str) -> str:
    cases = list(version.cases_in(language).values_list("key", "instruction"))
    return loading.published_as(version.protocol_key, url, cases)


def _content(version: Version, language: str) -> list[tuple[Any, ...]]:
    cases = version.cases_in(language).order_by("category__key", "key")
    return list(cases.values_list("category__key", "key", "instruction", "source", "extras"))
