"""Check an upload in two steps: match its paths to cases, which is quick, and then decode every matched file."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

from editrank.cases.languages import language_name
from editrank.errors import RefusalError, RowErrors
from editrank.media.decode import UnreadableError
from editrank.media.sandbox import DecoderStoppedError
from editrank.media.similarity import alike, is_blank
from editrank.outputs.bundles import Bundle, Limits
from editrank.outputs.decoding import Decoded, decode_members
from editrank.outputs.flags import BLANK, UNCHANGED, flag_repeats, joined_with_source, unlike_source
from editrank.outputs.lists import read_listing
from editrank.outputs.matching import match_paths
from editrank.outputs.report import Expected, Match, Problem, Report, join_flags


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


def match_bundle(bundle: Bundle, expected: Expected, limits: Limits) -> Report:
    """Match an upload's files to cases by their paths. Nothing is decoded, so this can run in a web request."""
    if not bundle.members:
        noun = expected.kind.noun
        raise RefusalError(f"{bundle.name} is empty. It should hold {noun}s at paths such as {expected.example}.")

    paths = [member.path for member in bundle.members]
    listing = read_listing(bundle.members, expected.kind)
    report = match_paths(paths, expected, bundle.name, listing, limits.models)

    if not report.models:
        reason = _why_nothing_matches(bundle.name, expected, report)
        raise NothingToJudgeError("\n".join([*report.hints, reason]), report)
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
    """Match an upload's files to cases, and decode each match. One that cannot be used becomes a problem."""
    report = match_bundle(bundle, expected, limits)

    matches: list[Match] = []
    for model in report.models:
        matches += model.matched
    matches.sort(key=lambda match: match.member)  # The archive's own order is the quickest to read.

    outcomes: dict[Match, Match | Problem] = {}
    stops = 0
    with closing(decode_members(bundle, [match.member for match in matches], expected.kind)) as decodings:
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
        raise NothingToJudgeError(f"No output in {bundle.name} can be used.", report)

    flag_repeats(report.models)
    return report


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
