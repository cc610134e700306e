"""Scoring a folder or an archive for `editrank score`, with the verdicts that this machine's site has stored."""

import logging
from collections.abc import Callable
from dataclasses import replace
from itertools import chain

from judging.services.estimating import Estimate, estimate_requests

from editrank.cases.benchmark import Benchmark
from editrank.errors import RefusalError
from editrank.evaluation.bundle_results import BundleEdits
from editrank.judges import usual_protocol
from editrank.judges.base import JudgeFacts, JudgeUnavailableError
from editrank.known.published import count_difference, paper_method_sentence
from editrank.media.inputs import Medium
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.paths import require_names
from editrank.outputs.report import Report
from editrank.outputs.run_record import find_record
from editrank.results.result import Result
from judging.models import Judge
from judging.services.blind_spots import blind_spot_notice
from judging.services.direct import judge_requests
from judging.services.judges import default_judge_name, known_judges, register_judge
from judging.services.papers import published_as
from judging.services.report_cards import report_card
from leaderboard.management.host import Chosen
from leaderboard.standings.caveats import difference_from_paper
from leaderboard.uploads import local_scoring

logger = logging.getLogger(__name__)

Progress = Callable[[int, int], None]


def choose_judge(chosen: Chosen, name: str | None) -> Judge:
    """The named judge, or else that of the benchmark's board, or else the default for its protocol.

    A reward model has a protocol of its own, under which it scores any benchmark of single pictures.
    """
    benchmark = chosen.benchmark
    kind = known_judges().get(name or "")
    if name and kind:
        own_protocol = usual_protocol(kind)
        if own_protocol.own_judge and benchmark.can_be_scored_under(own_protocol):
            return register_judge(name, own_protocol)

    if chosen.version:
        return local_scoring.choose_judge(chosen.version, benchmark.language, name)

    name = name or default_judge_name(benchmark.protocol, with_references=benchmark.has_references)
    return register_judge(name, benchmark.protocol)


def check(bundle: Bundle, chosen: Chosen, progress: Progress) -> Report:
    report = check_bundle(bundle, chosen.expected(), LOCAL_LIMITS, progress)
    return replace(report, settled=0)  # Files outside the chosen cases are left out on purpose, and need no remark.


def check_name_flag(report: Report, name: str | None) -> None:
    """`--name` is for one model, and is needed if the name of that model's folder cannot be read."""
    if not name:
        require_names(report, "Give it with --name, one model at a time.")
    elif len({model.name for model in report.models}) > 1:
        raise RefusalError("--name is for one model, and these are several. Give one model's folder.")


def with_name(report: Report, name: str | None) -> Report:
    check_name_flag(report, name)
    if not name:
        return report
    return replace(report, models=[replace(model, name=name, unreadable_folder="") for model in report.models])


def caveats(chosen: Chosen, scored: Benchmark, judge: Judge) -> list[str]:
    """What a reader must know before quoting the scores. `scored` holds the cases that were judged."""
    sentences = []
    scored_categories = {case.leaf for case in scored}
    public_categories = {case.leaf for case in scored.all_cases if not case.hidden}
    if scored_categories != public_categories:
        sentences.append(f"Only these categories were scored: {', '.join(scored.categories)}.")
    if chosen.version:
        sentences += chosen.version.note.splitlines()
        sentences.append(blind_spot_notice(judge.name, chosen.version))

    if name_in_paper := published_as(judge):
        difference = count_difference(judge.protocol_key, len(scored))
        if chosen.version:
            difference = difference_from_paper(chosen.version, scored.language) or difference
        sentences.append(paper_method_sentence(name_in_paper, difference))
    return [sentence for sentence in sentences if sentence]


def made_for_other_cases(bundle: Bundle, report: Report, benchmark: Benchmark) -> list[str]:
    """A sentence for each model whose `run.json` shows that it was given other sources or instructions."""
    sentences = []
    for model in report.models:
        record = find_record(bundle, model)
        if record and benchmark.language in record.inputs and record.is_for_other_cases(benchmark):
            sentences.append(f"The outputs of {model.name} were made for other cases, of {record.benchmark}.")
    return sentences


def score(
    bundle: Bundle, report: Report, benchmark: Benchmark, judge: Judge, progress: Progress, *, baseline: bool
) -> tuple[list[Result], Result | None]:
    """Score every model that `check` found, and the unchanged source if `baseline` is set.

    No output is copied, so the results' pictures can be read only while the bundle is open. Verdicts are stored as
    they come, so a second call goes on where the first one stopped.
    """
    kind = known_judges().get(judge.name)
    if benchmark.has_references and kind and not kind.sees_pictures:
        raise RefusalError(f"The judge {judge.name} cannot see the reference pictures of {benchmark.name}.")

    facts = _facts_of(judge, benchmark)
    edits = BundleEdits(bundle, report, benchmark, baseline=baseline)
    try:
        judged = judge_requests(judge, edits.requests(facts), progress)
    except JudgeUnavailableError as error:
        if not baseline:
            raise
        # The models' own verdicts may all be stored, and then their scores need no judge. If not, this raises again.
        results = score(bundle, report, benchmark, judge, progress, baseline=False)
        logger.warning("The unchanged source is left out. %s", error)
        return results

    return edits.results(facts, judged.scores, judged.failures)


def estimate(bundle: Bundle, report: Report, benchmark: Benchmark, judge: Judge, *, baseline: bool) -> Estimate:
    """Estimate what `score` would cost. No judge is loaded or called."""
    sizes: dict[str, tuple[int, int]] = {}
    for model in report.models:
        sizes |= {match.sha256: (match.width, match.height) for match in model.matched}

    def size_of(medium: Medium) -> tuple[int, int]:
        if medium.sha256 not in sizes:
            sizes[medium.sha256] = medium.load().size
        return sizes[medium.sha256]

    requests = BundleEdits(bundle, report, benchmark, baseline=baseline).requests(_facts_of(judge, benchmark))
    return estimate_requests(judge, chain.from_iterable(requests.values()), size_of)


def _facts_of(judge: Judge, benchmark: Benchmark) -> JudgeFacts:
    # A judge is shared by the versions that ask the same questions, and each may add the answers up in its own way.
    is_benchmarks_own = judge.has_rubric_of(benchmark.protocol)
    protocol = benchmark.protocol.with_prompts(judge.prompts) if is_benchmarks_own else judge.protocol

    kind = known_judges().get(judge.name)
    trained_on = kind.trained_on if kind else frozenset()
    trust = report_card(judge).assessment.summary
    return JudgeFacts(judge.name, judge.fingerprint, protocol, trust, trained_on, judge.model_name)
