"""Direct judging and the queue treat the same outputs alike."""

from collections import Counter

import pytest

from editrank.evaluation.bundle_results import score_bundle
from editrank.judges.base import Failed, Scored
from editrank.outputs.archives import open_path
from editrank.outputs.check import check_bundle
from judging.models import Verdict
from judging.queue.runs import retry_run
from judging.services.direct import SiteJudge
from judging.services.verdicts import verdict_key
from leaderboard.management.host import SiteHost
from leaderboard.models import Entry
from leaderboard.standings.results import case_results
from leaderboard.uploads import receiving
from leaderboard.uploads.expected_files import site_limits
from tests.support import downloads
from tests.support.files import zipped
from tests.support.flows import checked, drain, exhaust, imported

BENCHMARKS = {
    "gedit": (downloads.gedit, downloads.gedit_outputs),
    "ineditbench": (downloads.ineditbench, downloads.ineditbench_outputs),
    "unicbench": (downloads.unicbench, downloads.unicbench_outputs),
    "unieditbench-image": (downloads.unieditbench, downloads.unieditbench_outputs),
    "unieditbench-video": (downloads.unieditbench, downloads.unieditbench_outputs),
}


class ScriptedJudge:
    """Scores a request by its content. While it is faulty, it fails on some requests in the ways that it is told."""

    def __init__(self, judge):
        self.judge = judge
        self.faults = {}
        self.calls = Counter()

    def __call__(self, request):
        key = verdict_key(self.judge, request)
        self.calls[key] += 1
        if key in self.faults:
            return self.faults[key]

        low = request.protocol.scale.low
        return Scored({name: low + int(key[index], 16) % 4 for index, name in enumerate(request.question.keys)})

    def observe(self, faults, judge_outputs):
        self.faults = faults
        self.calls = Counter()
        return judge_outputs(), self.calls


def no_progress(done, total):
    pass


@pytest.mark.parametrize("protocol", BENCHMARKS)
def test_the_same_outputs_get_the_same_requests_scores_and_failures_either_way(ada, fake, tmp_path, protocol):
    write_benchmark, make_outputs = BENCHMARKS[protocol]
    board = imported(write_benchmark(tmp_path / "benchmark"), protocol=protocol, download="all")
    cases = list(board.version.cases_in("en"))

    files = make_outputs()
    archive = tmp_path / "outputs.zip"
    archive.write_bytes(zipped(files))
    upload = checked(ada, board, files)
    script = fake.meddle = ScriptedJudge(board.judge)

    def directly():
        chosen = SiteHost().choose_benchmark({"benchmark": board.version.benchmark.slug, "language": "en"})
        with open_path(archive, site_limits()) as bundle:
            report = check_bundle(bundle, chosen.expected(), site_limits(), no_progress)
            judge = SiteJudge(board.judge, chosen.benchmark.protocol)
            [result], _ = score_bundle(
                bundle, report, chosen.benchmark, judge, judge.store, no_progress, baseline=False
            )
        return [(one.case.id, one.status, one.scores, one.note) for one in result.cases]

    def through_the_queue():
        entries = Entry.objects.filter(submission__upload=upload)
        if entries.exists():
            retry_run(entries.get().run)
            drain()
        else:
            receiving.confirm(upload, {"Alpha": "Alpha"})
            exhaust()
        results = case_results(entries.get().run, entries.get().board.version.protocol, cases, [])
        return [(one.case.key, one.status, one.scores, one.note) for one in results]

    # A first pass finds the requests, so that the faults can be placed on the first and the last.
    _, calls = script.observe({}, directly)
    keys = sorted(calls)
    faults = {keys[-1]: Failed("Refused.", final=True), keys[0]: Scored({})}

    Verdict.objects.all().delete()
    direct = [script.observe(faults, directly), script.observe({}, directly)]
    Verdict.objects.all().delete()
    queued = [script.observe(faults, through_the_queue), script.observe({}, through_the_queue)]
    assert queued == direct

    (faulty_results, faulty_calls), (mended_results, mended_calls) = direct
    assert faulty_calls == dict.fromkeys(keys, 1) | {keys[0]: 3}
    assert mended_calls == dict.fromkeys(faults, 1)
    assert "failed" in {status for _, status, _, _ in faulty_results}
    assert {status for _, status, _, _ in mended_results} == {"ok"}
