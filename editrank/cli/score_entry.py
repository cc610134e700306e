"""`editrank score ADDRESS` judges a site's entry again on this machine, and says whether the scores match."""

import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from editrank.cases.layout import model_folder
from editrank.cases.options import TableOptions, in_about_file
from editrank.cli.command import read_token
from editrank.cli.host import Cases, Host, Judging
from editrank.cli.printing import fail, print_json, say, score_cell, show, table
from editrank.cli.score_estimate import show_estimate
from editrank.cli.score_judging import Task
from editrank.client.entries import EntryAddress, RemoteEntry, ScoredEntry
from editrank.errors import RefusalError
from editrank.evaluation.entry_judge import check_has_server, judge_like
from editrank.evaluation.judge import Judge
from editrank.evaluation.judge_sources import judge_for
from editrank.evaluation.repeating import NOISE_ERRORS, NOISE_LIMIT, Repeat
from editrank.folders import working_folder
from editrank.hashing import digest
from editrank.judges.verdicts import VerdictFile
from editrank.known.loading import read_benchmark
from editrank.outputs.archives import open_path
from editrank.outputs.bundles import LOCAL_LIMITS, Bundle
from editrank.outputs.check import check_bundle
from editrank.outputs.report import Report
from editrank.progress import progress_bar, stage_bars
from editrank.protocols import all_protocols
from editrank.protocols.arithmetic import metrics
from editrank.results.case_result import CaseResult

#: The most differing cases that the terminal lists.
_SHOWN = 20
_VERDICTS = {
    "same": "The scores match.",
    "noise": "The scores match, within the noise of a hosted judge.",
    "different": "The scores do not match.",
}


def repeat_entry(host: Host, options: dict[str, Any]) -> None:
    address = EntryAddress.parse(options["outputs"][0])
    remote = RemoteEntry(address, read_token(address.site) if options["private"] else "")
    entry = remote.scored

    # The site's judge is set up first, since a missing key should not show only after a long download.
    judge = None if options["judge"] else judge_like(entry.judge)
    if judge and not options["estimate"]:
        check_has_server(judge)
    cases, notes = _own_cases(host, entry, options) if options["benchmark"] else (_site_cases(remote, options), [])
    judge = judge or _named_judge(options["judge"][0], entry, cases)

    # Verdicts are kept only until the repeat is complete, and never beside the machine's others.
    unfinished = working_folder() / "repeats" / digest([str(address), judge.fingerprint])
    if unfinished.exists():
        notes.append("This goes on from a repeat that was not finished, with the verdicts that it got.")
    judging = Judging(judge, VerdictFile(unfinished / "verdicts.jsonl", judge.facts), judge.facts.trust)

    with tempfile.TemporaryDirectory() as scratch:
        archive = Path(scratch, "outputs.zip")
        with stage_bars() as progress:
            remote.download_outputs(archive, progress)

        with open_path(archive, LOCAL_LIMITS) as downloaded:
            bundle = _in_plain_folder(downloaded)
            task = Task(bundle, _checked(bundle, cases, entry), cases, judging)
            if options["estimate"]:
                show_estimate(task, None, as_json=options["json"])
                return
            say(f"Repeating {entry.model} on {task.title}.")
            if judge.fingerprint != entry.judge.fingerprint:
                say(f"That is not the site's judge, {entry.judge.full_name}.")
            scored = task.score()

    repeat = Repeat.of(entry, scored.results[0])
    notes += repeat.notes()
    if options["json"]:
        print_json(_repeat_json(address, repeat, notes))
    elif repeat.verdict != "incomplete":
        show("\n".join(_repeat_lines(address, repeat, notes)))

    scored.fail_if_incomplete()
    shutil.rmtree(unfinished, ignore_errors=True)
    if not repeat.matches:
        fail(f"These are not the scores of {address}.")


def _site_cases(remote: RemoteEntry, options: dict[str, Any]) -> Cases:
    entry = remote.scored
    with stage_bars() as progress:
        folder = remote.download_cases(working_folder() / "downloads", progress)

    benchmark = read_benchmark(str(folder), None, entry.language, None, TableOptions(wording=in_about_file))
    benchmark = replace(benchmark, name=entry.benchmark, find_digest=lambda: entry.version_digest)
    part = benchmark.part(options["category"], options["limit"])
    return Cases(part, f"{benchmark.title} v{entry.version}", entry.version)


def _own_cases(host: Host, entry: ScoredEntry, options: dict[str, Any]) -> tuple[Cases, list[str]]:
    """The user's own copy of the cases, and a sentence if that is not the site's version."""
    protocol_key = entry.protocol.key if entry.protocol.key in all_protocols() else None
    cases = host.choose_benchmark(
        options | {"language": entry.language, "protocol": options["protocol"] or protocol_key}
    )
    if cases.benchmark.find_digest() == entry.version_digest:
        return cases, []
    return cases, [f"{options['benchmark']} is not exactly version {entry.version} of the site's {entry.benchmark}."]


def _named_judge(name: str, entry: ScoredEntry, cases: Cases) -> Judge:
    """Another judge than the site's, which is asked the site's questions in the site's words."""
    judge = judge_for(replace(cases.benchmark, protocol=entry.judge.protocol), name)
    if judge.protocol.keys != entry.protocol.keys:
        raise RefusalError(
            f"{judge.name} scores other dimensions than the site's judge, so the two cannot be compared."
        )
    return judge


def _in_plain_folder(bundle: Bundle) -> Bundle:
    """The model's folder has the model's name, which the check could take for something else, as "zh" for Chinese."""
    members = []
    for member in bundle.members:
        below_model = member.path.split("/", 2)[-1]
        members.append(replace(member, path=f"{model_folder('entry')}/{below_model}"))
    return replace(bundle, members=members)


def _checked(bundle: Bundle, cases: Cases, entry: ScoredEntry) -> Report:
    with progress_bar("Checking") as progress:
        report = check_bundle(bundle, cases.expected(), LOCAL_LIMITS, progress)

    models = [model for model in report.models if model.language in ("", entry.language)]
    if len(models) != 1:
        raise RefusalError(f"The entry's outputs do not fit the cases of {cases.title}.")
    return replace(report, models=[replace(models[0], name=entry.model)])


def _repeat_lines(address: EntryAddress, repeat: Repeat, notes: list[str]) -> Iterator[str]:
    entry = repeat.entry
    compared = len(repeat.here.cases)
    part = f", on {compared:,} of its {len(entry.cases):,} cases" if compared < len(entry.cases) else ""
    yield f"{entry.model} at {address}{part}"
    yield f"Version {entry.version} of {entry.benchmark} ({entry.language}), judged by {entry.judge.full_name}\n"

    labels = metrics(entry.protocol)
    rows = [["", "Site", "Here"]]
    for key, total in repeat.site_totals.items():
        rows.append([labels.get(key, key), score_cell(total), score_cell(repeat.totals.get(key))])
    yield table(rows) + "\n"

    differing = repeat.differing
    if differing:
        rows = [["Case", "Site -> here"]]
        rows += [[ours.case.name, _change(ours, theirs, repeat.tolerance)] for ours, theirs in differing[:_SHOWN]]
        more = f"\nand {len(differing) - _SHOWN:,} more; --json lists them all" if len(differing) > _SHOWN else ""
        yield f"{table(rows, left=2)}{more}\n"

    yield from notes
    yield f"Cases that differ by more than {repeat.tolerance:g} in any dimension: {len(differing):,} of {compared:,}."
    if repeat.verdict == "noise":
        yield f"The totals are within {NOISE_ERRORS} standard errors, and within {NOISE_LIMIT:.0%} of the scale."
    yield _VERDICTS[repeat.verdict]


def _change(ours: CaseResult, theirs: CaseResult, tolerance: float) -> str:
    if ours.lacks_output != theirs.lacks_output:
        return f"{theirs.status} -> {ours.status}"

    changes = []
    for dimension in ours.protocol.dimensions:
        before = theirs.scores.get(dimension.key)
        after = ours.scores.get(dimension.key)
        if before != after and (before is None or after is None or abs(after - before) > tolerance):
            changes.append(f"{dimension.label} {score_cell(before)} -> {score_cell(after)}")
    return ", ".join(changes)


def _repeat_json(address: EntryAddress, repeat: Repeat, notes: list[str]) -> dict[str, Any]:
    entry = repeat.entry
    judge = repeat.here.judge
    return {
        "ok": repeat.matches,
        "verdict": repeat.verdict,
        "entry": str(address),
        "model": entry.model,
        "benchmark": entry.benchmark,
        "version": entry.version,
        "language": entry.language,
        "same_judge": repeat.has_same_judge,
        "site": {"judge": entry.judge.name, "fingerprint": entry.judge.fingerprint, **repeat.site_totals},
        "here": {"judge": judge.name, "fingerprint": judge.fingerprint, **repeat.totals},
        "cases": len(entry.cases),
        "compared": len(repeat.here.cases) - len(repeat.here.failures),
        "tolerance": repeat.tolerance,
        "differing": [_difference_json(ours, theirs) for ours, theirs in repeat.differing],
        "notes": notes,
    }


def _difference_json(ours: CaseResult, theirs: CaseResult) -> dict[str, Any]:
    return {
        "id": ours.case.id,
        "category": ours.case.category,
        "site": {"status": theirs.status, "scores": theirs.scores},
        "here": {"status": ours.status, "scores": ours.scores, "reasons": ours.reasons},
    }
