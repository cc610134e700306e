"""Check an upload in two steps: match its paths to cases, which is quick, and then decode every matched file.

Files are decoded on several cores while the archive is read in order. `preflight` does the first step before an
archive is uploaded: a zip keeps its file list at its end, so the browser sends only the first and last bytes.
"""

import io
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, NoReturn

from editrank.cases.languages import language_name
from editrank.errors import RefusalError, RowErrors
from editrank.media.decode import UnreadableError
from editrank.media.facts import Facts, Kind
from editrank.media.sandbox import DecoderStoppedError, SandboxPool, SpooledFile
from editrank.media.similarity import alike, is_blank
from editrank.outputs.archives import explain_not_a_zip, is_tar, open_zip
from editrank.outputs.bundles import Bundle, Limits, Member, Span, SpanReader, check_size
from editrank.outputs.flags import BLANK, UNCHANGED, flag_repeats, joined_with_source, unlike_source
from editrank.outputs.lists import LIST_SUFFIXES, read_listing
from editrank.outputs.matching import match_paths
from editrank.outputs.report import Expected, Match, Problem, Report, in_archive_order, join_flags
from editrank.outputs.runs import first_runs, note_causes, note_runs, refused_runs

#: A zip's closing record lies within this many bytes of its end.
FIRST_TAIL = 2**17


class Decoded(NamedTuple):
    facts: Facts
    sketch: bytes


#: A file that is being decoded, or why it could not be read from the archive.
_Started = tuple[SpooledFile, Future[Facts]] | UnreadableError


class NothingToJudgeError(RefusalError):
    """An upload has no usable output. The message names its first problems, unless a hint explains them."""

    def __init__(self, message: str, report: Report) -> None:
        lines = [message]
        if not report.hints:
            problems = report.all_problems()
            lines += [f"{problem.path} {problem.reason}." for problem in problems[: RowErrors.LISTED]]
            if len(problems) > RowErrors.LISTED:
                lines.append(f"And {len(problems) - RowErrors.LISTED:,} more.")
        super().__init__("\n".join(lines))
        self.report = report


def match_bundle(bundle: Bundle, expected: Expected, limits: Limits, *, with_refused_runs: bool = False) -> Report:
    """Match an upload's files to cases by their paths. Nothing is decoded, so this can run in a web request.

    `with_refused_runs` also takes the runs that made no output. They count in scores, but have nothing to upload.
    """
    if not bundle.members:
        noun = expected.kind.noun
        raise RefusalError(f"{bundle.name} is empty. It should hold {noun}s at paths such as {expected.example}.")

    paths = [member.path for member in bundle.members]
    listing = read_listing(bundle.members, expected.kind)
    report = match_paths(paths, expected, bundle.name, listing, limits.models)
    if with_refused_runs:
        report.models += refused_runs(bundle, report, expected)

    if not report.models:
        reason = _why_nothing_matches(bundle.name, expected, report)
        raise NothingToJudgeError("\n".join([*report.hints, reason]), report)

    note_runs(bundle, report)
    return report


def _why_nothing_matches(name: str, expected: Expected, report: Report) -> str:
    if report.settled:
        return f"{name} holds only outputs that the entry has already. It lacks ones such as {expected.example}."
    if report.other_languages:
        theirs = " and ".join(map(language_name, report.other_languages))
        ours = language_name(expected.language)
        return f"The outputs in {name} are for cases in {theirs}, and these are in {ours}."
    return f"No file in {name} matches a case. Paths should look like {expected.example}."


def check_bundle(
    bundle: Bundle,
    expected: Expected,
    limits: Limits,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Report:
    """Match an upload's files to cases, and decode each match."""
    report = match_bundle(bundle, expected, limits)
    decode_matches(bundle, report, expected, limits, progress)
    return report


def decode_matches(
    bundle: Bundle, report: Report, expected: Expected, limits: Limits, progress: Callable[[int, int], None]
) -> None:
    """Complete a report from `match_bundle`. A file that cannot be used becomes a problem."""
    matches = in_archive_order(report.models)

    outcomes: dict[Match, Match | Problem] = {}
    stops = 0
    with closing(_decode_members([bundle.members[match.member] for match in matches], expected.kind)) as decodings:
        for done, (match, decoded) in enumerate(zip(matches, decodings, strict=True), 1):
            if isinstance(decoded, UnreadableError):
                outcomes[match] = Problem(match.path, str(decoded), match.target)
            else:
                outcomes[match] = _with_facts_and_flags(match, decoded, expected)

            stops += isinstance(decoded, DecoderStoppedError)
            if stops >= limits.decoder_kills:
                raise RefusalError(
                    f"{bundle.name} has {stops} files that stall or crash the decoder, such as {match.path}."
                )
            progress(done, len(matches))

    for model in report.models:
        model_outcomes = [outcomes[match] for match in model.matched]
        model.matched = [outcome for outcome in model_outcomes if isinstance(outcome, Match)]
        model.problems += [outcome for outcome in model_outcomes if isinstance(outcome, Problem)]
    if not any(model.matched for model in report.models):
        if all(model.record_path for model in report.models):
            raise NothingToJudgeError(f"Every edit in {bundle.name} was refused or ended in an error.", report)
        raise NothingToJudgeError(f"No output in {bundle.name} can be used.", report)

    flag_repeats(report.models)
    note_causes(bundle, report)


def _decode_members(members: Sequence[Member], kind: Kind) -> Generator[Decoded | UnreadableError, None, None]:
    """Yield what each of these members holds, or why it is unusable, in order."""
    with SandboxPool(kind, len(members)) as pool:
        started: deque[_Started] = deque()
        for member in members:
            started.append(_start(pool, member))
            if len(started) > 2 * pool.size:  # enough to keep every sandbox busy, and little to keep on disk
                yield _finish(started.popleft())

        while started:
            yield _finish(started.popleft())


def _start(pool: SandboxPool, member: Member) -> _Started:
    try:
        with member.open() as stream:
            file = pool.spool(stream)
    except UnreadableError as error:
        return error
    return file, pool.start_decoding(file)


def _finish(started: _Started) -> Decoded | UnreadableError:
    if isinstance(started, UnreadableError):
        return started

    file, decoding = started
    try:
        return Decoded(decoding.result(), file.sketch())
    except UnreadableError as error:
        return error
    finally:
        file.delete()


def _with_facts_and_flags(match: Match, decoded: Decoded, expected: Expected) -> Match:
    facts, sketch = decoded
    case = match.target.case
    source = expected.sources.get(case)

    unchanged = None
    flag = BLANK if is_blank(sketch) else ""
    if source and expected.source_sketch:
        source_sketch = expected.source_sketch(case)
        unchanged = facts.pixels == source.pixels or alike(sketch, source_sketch)
        if unchanged:
            flag = UNCHANGED
        elif not flag:
            flag = joined_with_source(facts, sketch, source, source_sketch)

    warning = join_flags(flag, unlike_source(facts, source))
    return replace(
        match,
        sha256=facts.sha256,
        size=facts.size,
        width=facts.width,
        height=facts.height,
        pixels=facts.pixels,
        unchanged=unchanged,
        warning=warning,
    )


@dataclass(frozen=True)
class Preflight:
    """What the first and last bytes of an archive showed."""

    #: A report from the paths alone. None where those bytes cannot tell.
    report: Report | None = None
    #: Where the tail was too short, the number of last bytes to send next.
    tail_needed: int = 0


class _NotSentError(Exception):
    """The zip reader asked for bytes that lie before the tail."""


def preflight(name: str, size: int, head: bytes, tail: bytes, expected: Expected, limits: Limits) -> Preflight:
    """Check an archive of `size` bytes from its `head` and its `tail`. Refuse it if the rest could not save it."""
    check_size(name, size, limits)
    if is_tar(head):  # A tar has no file list.
        return Preflight()

    tail = tail[max(0, len(tail) - size) :]
    if len(tail) < min(size, FIRST_TAIL):
        return Preflight(tail_needed=min(size, FIRST_TAIL))

    # This file has the archive's full size, and raises when anything but its tail is read.
    reader = SpanReader([Span(size - len(tail), _not_sent), Span(len(tail), partial(io.BytesIO, tail))])
    try:
        bundle = open_zip(io.BufferedReader(reader), name, limits)
    except _NotSentError:
        position = reader.tell()
        if position == 0:  # `open_zip` has failed, and went back to the first bytes to explain why.
            raise RefusalError(f"{name} {explain_not_a_zip(head)}") from None
        return Preflight(tail_needed=size - position)

    # Lists of outputs cannot be read yet, so they are left out.
    members = [member for member in bundle.members if not member.path.lower().endswith(LIST_SUFFIXES)]
    try:
        return Preflight(first_runs(match_bundle(Bundle(name, members), expected, limits)))
    except RefusalError:
        if len(members) < len(bundle.members):  # One of those lists may yet name the files.
            return Preflight()
        raise


def _not_sent() -> NoReturn:
    raise _NotSentError
