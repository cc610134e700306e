import re
from pathlib import Path

import pytest

from editrank import judges
from editrank.judges import variables
from editrank.judges.base import JudgeUnavailableError, Options
from editrank.judges.variables import unknown_variables, unused_variables
from tests.support.files import outputs
from tests.support.flows import judged

ROOT = Path(__file__).parents[3]
#: A name in full, and not the start of several.
VARIABLE = re.compile(r"\bEDITRANK_[A-Z0-9_]*[A-Z0-9]\b")
#: A Django setting, and the starts of two judges' variables.
NO_VARIABLES = {"EDITRANK_BACKEND_OPTIONS", "EDITRANK_EDITREWARD", "EDITRANK_EDITREWARD_QWEN"}


@pytest.fixture(autouse=True)
def no_plugins(monkeypatch):
    monkeypatch.setattr(variables, "_has_plugins", lambda: False)
    variables._warn_once.cache_clear()


def test_every_variable_of_the_manual_and_the_source_is_known():
    paths = [*ROOT.glob("docs/**/*.md"), *ROOT.glob("docker/*")]
    for package in ("benchmarks", "editrank", "judging", "leaderboard", "votes"):
        paths += ROOT.glob(f"{package}/**/*.py")

    names = {name for path in paths for name in VARIABLE.findall(path.read_text())}
    assert unknown_variables(dict.fromkeys(names - NO_VARIABLES, "x")) == []


@pytest.mark.parametrize(
    ("variable", "advice"),
    [
        ("EDITRANK_QUANTIZATION", "The nearest is EDITRANK_QUANTISATION."),
        ("EDITRANK_JUDGES", "The nearest is EDITRANK_JUDGE."),
        ("EDITRANK_ENDPOINT_CAP_DOLLAR", "The nearest is EDITRANK_ENDPOINT_CAP_DOLLARS."),
        ("EDITRANK_ENDPOINT_LAB_URL", "it needs a MODEL"),
        ("EDITRANK_ENDPOINT_MY_LAB_MODEL", "must be one word"),
        ("EDITRANK_PAPER_READOUT", "is no setting"),
        ("EDITRANK_ZZZ", "is no setting"),
    ],
)
def test_a_variable_that_nothing_reads_is_named(variable, advice):
    [sentence] = unknown_variables({"EDITRANK_ENDPOINT_MODEL": "m", "OPENAI_API_KEY": "k", variable: "x"})
    assert sentence.startswith(variable)
    assert advice in sentence


def test_a_plugin_may_have_variables_of_its_own(monkeypatch):
    monkeypatch.setattr(variables, "_has_plugins", lambda: True)
    assert unknown_variables({"EDITRANK_ZZZ": "x"}) == []


@pytest.mark.parametrize(("name", "count"), [("smolvlm", 0), ("endpoint", 2), ("lite", 2)])
def test_a_judge_names_the_general_settings_that_it_does_not_read(tmp_path, name, count):
    values = {"EDITRANK_ENDPOINT_MODEL": "m", "EDITRANK_DTYPE": "float16", "EDITRANK_READOUT": "mean"}
    options = Options(values, tmp_path)
    assert len(unused_variables(name, judges.get_judge(name, options), options)) == count


def test_another_judges_variable_counts_only_when_it_is_given_to_this_one(tmp_path):
    options = Options({"EDITRANK_UNIEDITBENCH_SLOTS": "instruction"}, tmp_path)
    kind = judges.get_judge("smolvlm", options)
    assert unused_variables("smolvlm", kind, options) == []
    assert "EDITRANK_UNIEDITBENCH_SLOTS" in unused_variables("smolvlm", kind, options, given=options.values)[0]


def test_a_worker_warns_once(ada, board, site, monkeypatch):
    warned = []
    monkeypatch.setattr(variables.logger, "warning", lambda _, sentence: warned.append(sentence))
    site.EDITRANK_BACKEND_OPTIONS = {"EDITRANK_DTYPE": "float16"}
    judged(ada, board, outputs("Alpha"))
    judged(ada, board, outputs("Beta"))
    assert warned == ["The judge fake does not use EDITRANK_DTYPE, so it has no effect."]


def test_an_endpoint_without_its_model_names_the_variable_to_set(tmp_path):
    with pytest.raises(JudgeUnavailableError, match="EDITRANK_ENDPOINT_MODEL"):
        judges.get_judge("endpoint", Options({}, tmp_path))
