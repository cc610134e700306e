"""Scoring a folder or an archive for `editrank score`, with the verdicts that this machine's site has stored."""

import logging
from collections.abc import Callable
from dataclasses import replace

from editrank.cases.benchmark import Benchmark
from editrank.cli.command import check_name_flag
from editrank.cli.host import Chosen
from editrank.judges import usual_protocol
from editrank.known.published import count_difference, paper_method_sentence
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report
from editrank.outputs.run_record import find_record
from judging.models import Judge
from judging.services.judges import blind_spot_notice, default_judge_name, known_judges, register_judge
from judging.services.report_cards import published_as
from leaderboard.management.host import Imported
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

    if isinstance(chosen, Imported):
        return local_scoring.choose_judge(chosen.version, benchmark.language, name)

    name = name or default_judge_name(benchmark.protocol, with_references=benchmark.has_references)
    return register_judge(name, benchmark.protocol)


def check(bundle: Bundle, chosen: Chosen, progress: Progress) -> Report:
    report = check_bundle(bundle, chosen.expected(), LOCAL_LIMITS, progress)
    return replace(report, settled=0)  # Files outside the chosen cases are left out on purpose, and need no remark.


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
    if isinstance(chosen, Imported):
        sentences += chosen.version.note.splitlines()
        sentences.append(blind_spot_notice(judge.name, chosen.version))

    if name_in_paper := published_as(judge):
        difference = count_difference(judge.protocol_key, len(scored))
        if isinstance(chosen, Imported):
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
