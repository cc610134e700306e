"""`editrank score --judge paper` beside recorded runs of the scripts of KRIS-Bench, RISEBench and OmniContext."""

import json
import os
from functools import partial
from pathlib import Path

import pytest

from editrank.judges.base import Failed
from editrank.judges.prompts.script import known_scripts
from editrank.protocols import get_protocol
from editrank.protocols.arithmetic import CaseScores, aggregate, case_overall
from editrank.protocols.base import CaseDetails
from tests.support import authors_runs
from tests.support.authors import pin_stand_ins
from tests.support.authors_runs import RUNS, STAND_INS, answer, request_hash
from tests.support.files import unpacked
from tests.support.requests import asking, quiet

RECORDED = json.loads(Path(authors_runs.__file__).with_suffix(".json").read_text())


@pytest.fixture
def prompt_files(tmp_path, monkeypatch):
    return pin_stand_ins(tmp_path, monkeypatch, STAND_INS)


@pytest.fixture
def check_run(server, site, command, tmp_path):
    def check_run(name, prompts):
        # A check for drift repeats some requests, which no script does.
        site.EDITRANK_BACKEND_OPTIONS |= {"EDITRANK_PAPER_CHECK_DRIFT": "false"}
        protocol, make_files, cases, outputs = RUNS[name]
        folder = unpacked(tmp_path / "run", make_files())
        server.answer = partial(answer, protocol)
        recorded = RECORDED[name][prompts]

        flags = ["--benchmark", folder / cases, "--judge", "paper", "--json"]
        status, printed, _ = command("score", folder / outputs, *flags)

        assert status == 0
        assert sorted(map(request_hash, server.seen)) == recorded["requests"]

        totals = {}
        for total in printed["models"][0]["totals"]:
            if not (total["subset"] and total["category"]):
                group = total["subset"] or total["category"] or "all"
                totals |= {f"{group}/{metric}": value for metric, value in total["values"].items()}
        assert {key: totals[key] for key in recorded["totals"]} == pytest.approx(recorded["totals"], abs=0.001)

    return check_run


@pytest.mark.parametrize("name", RUNS)
def test_our_requests_are_the_scripts_and_the_same_replies_give_its_totals(paper, check_run, name):
    check_run(name, "stand-ins")


@pytest.mark.authors
@pytest.mark.parametrize("name", RUNS)
def test_the_same_holds_with_the_authors_real_prompts(configure, server, site, check_run, name):
    """AUTHORS_PROMPTS may name a folder with files such as krisbench.py, in place of the downloads."""
    protocol = RUNS[name][0]
    site.EDITRANK_BACKEND_OPTIONS = {"OPENAI_API_KEY": "any", "OPENAI_BASE_URL": server.url}
    if folder := os.environ.get("AUTHORS_PROMPTS"):
        site.EDITRANK_BACKEND_OPTIONS[known_scripts()[protocol].file.variable] = str(Path(folder, f"{protocol}.py"))

    check_run(name, "real")


@pytest.mark.parametrize(
    ("protocol", "question", "column"),
    [
        ("krisbench", "viewpoint_instruction", "gt_img"),
        ("risebench", "reasoning", "reference"),
        ("risebench", "spatial_reasoning", "reference_img"),
        ("risebench", "logical_reasoning", "reference_txt"),
    ],
)
def test_a_case_without_its_answer_fails_and_costs_no_call(paper, server, protocol, question, column):
    [outcome] = paper.load(quiet).judge([asking(protocol, question)])

    assert isinstance(outcome, Failed)
    assert outcome.final
    assert f"'{column}'" in outcome.reason
    assert server.seen == []


@pytest.mark.parametrize("protocol", STAND_INS)
def test_the_check_of_a_server_gets_a_score(paper, server, protocol):
    server.answer = partial(answer, protocol)

    assert paper.load(quiet).check(get_protocol(protocol)).scores


def test_krisbench_pools_all_scores():
    """The authors' summarize.py gives 64.29 for one such case in each of the 20 folders."""
    protocol = get_protocol("krisbench")
    scores = {"consistency": 5, "instruction": 3, "knowledge": 1, "quality": 4}

    cases = []
    for folder in {folder for question in protocol.questions for folder in question.categories}:
        keys = protocol.keys_for({}, CaseDetails((folder,)))
        cases.append(CaseScores(folder, {key: scores[key] for key in keys}, keys))

    assert len(cases) == 20
    assert aggregate(protocol, cases).overall.overall == pytest.approx(64.29, abs=0.005)


def test_risebench_leaves_consistency_out_only_of_the_cases_that_lack_it():
    """Once a table has `consistency_free`, the script takes an empty cell for a yes, and gives both of these 4.2."""
    protocol = get_protocol("risebench")

    assert case_overall(protocol, {"reasoning": 4, "plausibility": 5}) == pytest.approx(4.2)
    assert case_overall(protocol, {"reasoning": 4, "plausibility": 5, "consistency": 1}) == pytest.approx(3.3)
