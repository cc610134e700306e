"""What the site gives someone who repeats an entry's score on their own machine, and what they need there."""

from dataclasses import dataclass

from benchmarks.models import Version
from benchmarks.services.disclosure import columns_of, public_columns, roles_of
from editrank.client.entries import EntryCase, EntryJudge, ScoredEntry
from editrank.errors import RefusalError
from editrank.evaluation.entry_judge import is_built_in, server_prefix
from editrank.hashing import digest
from editrank.judges import built_in_judges
from editrank.media.facts import Kind
from editrank.protocols import definitions
from editrank.protocols.arithmetic import ACCURACY, OVERALL, STRICT
from editrank.protocols.base import METRICS, TARGET
from judging.models import Judge, Run
from leaderboard.models import Board, Entry
from leaderboard.standings.caveats import known_set
from leaderboard.standings.results import entry_results


@dataclass(frozen=True)
class Needs:
    """What a visitor's machine needs in order to repeat a board's scores."""

    #: Why the site's download of the cases is not enough. It is empty if it is.
    withholds: str
    #: The name under which the same cases can then be had from their authors, if there is one.
    known_name: str
    #: What the variables of a hosted judge start with. It is empty for any other judge.
    server_prefix: str
    #: Whether the judge comes with EditRank, unlike one that was trained here or comes from a plugin.
    is_built_in: bool
    full_install: bool
    video: bool


def needs_of(board: Board) -> Needs:
    judge = board.judge
    protocol = judge.protocol
    withholds = withheld_from_download(board.version)

    kind = built_in_judges().get(judge.name)
    metrics = [METRICS[question.metric.name] for question in protocol.questions if question.metric]
    return Needs(
        withholds=withholds,
        known_name=known_set(board.version, board.language) if withholds else "",
        server_prefix=server_prefix(judge.name) if judge.model_name else "",
        is_built_in=is_built_in(judge.name),
        full_install=bool(kind and kind.needs_torch) or not all(metric.by_pixel for metric in metrics),
        video=protocol.medium == Kind.VIDEO,
    )


def withheld_from_download(version: Version) -> str:
    """Say what the scores depend on that visitors do not get. It is empty if they get it all."""
    benchmark = version.benchmark
    protocol = version.protocol
    if not benchmark.shows_sources:
        return "This site does not pass on the benchmark's sources."

    shows_target = any(TARGET in question.shown_roles for question in protocol.questions)
    if shows_target and TARGET in roles_of(version):
        return "The judge sees the cases' targets, which this site keeps back."

    private_fields = {field.key for field in protocol.fields} - public_columns(benchmark, protocol)
    if private_fields and private_fields.intersection(columns_of(version)):
        return "The scores depend on columns of the cases that this site keeps back, such as their answers."
    return ""


def check_repeatable(entry: Entry) -> None:
    if entry.standing is None or entry.run.state != Run.State.DONE:
        raise RefusalError("This entry's score can be repeated once all of its outputs are judged.")
    if entry.submission.pictures_deleted:
        raise RefusalError("This entry's outputs are no longer kept, so its score cannot be repeated.")
    if entry.submission.editor.is_baseline and not entry.board.version.benchmark.shows_sources:
        raise RefusalError("This entry's outputs are the benchmark's sources, which this site does not pass on.")


def scored_entry(entry: Entry) -> ScoredEntry:
    """Describe an entry that has passed `check_repeatable`."""
    board = entry.board
    version = board.version
    benchmark = version.benchmark
    standing = entry.standing
    assert standing is not None

    cases = []
    for result in entry_results(entry, list(version.cases_in(board.language))):
        has_copy = result.status == "ok" and any(output.unchanged for output in result.outputs)
        described = {
            "id": result.case.key,
            "category": result.case.category.folder,
            "status": result.status,
            "scores": result.scores,
            "withheld": has_copy and not benchmark.shows_sources,
        }
        cases.append(EntryCase.model_validate(described))

    totals = {OVERALL: standing.overall, STRICT: standing.strict, ACCURACY: standing.accuracy}
    return ScoredEntry(
        model=entry.submission.editor.name,
        benchmark=benchmark.slug,
        version=version.number,
        version_digest=version.digest,
        language=board.language,
        definition=definitions.to_json(version.protocol),
        withholds=withheld_from_download(version),
        download_digest=digest([version.digest, sorted(public_columns(benchmark, version.protocol))]),
        judge=_entry_judge(board.judge),
        totals={key: total for key, total in totals.items() if total is not None},
        cases=cases,
    )


def _entry_judge(judge: Judge) -> EntryJudge:
    return EntryJudge(
        name=judge.name,
        fingerprint=judge.fingerprint,
        description=judge.description,
        definition=definitions.to_json(judge.standard_protocol),
        prompts=judge.prompts,
        model=judge.model_name,
        served_by=judge.served_by,
    )
