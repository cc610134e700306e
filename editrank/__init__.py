"""EditRank's Python library: score edits, evaluate a model on a benchmark, and use a judge as a reward.

    judge = editrank.load_judge("lite")
    judge.score(source, output, "Remove the bike.").strict

Each name is imported when it is first used, so importing this package loads neither Django nor torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from editrank.cases.benchmark import Benchmark, Case
    from editrank.errors import EditRefusedError, InputError, JudgeError, RefusalError
    from editrank.evaluation.best import Best, find_best
    from editrank.evaluation.editors import report_usage
    from editrank.evaluation.evaluation import evaluate
    from editrank.evaluation.existing import score_outputs
    from editrank.evaluation.judge import Judge, Score
    from editrank.evaluation.judge_sources import load_judge
    from editrank.evaluation.rewards import reward_function
    from editrank.evaluation.saved import load_result, save_results
    from editrank.evaluation.tables.joining import table
    from editrank.judges.base import Failed
    from editrank.known.loading import load_benchmark
    from editrank.pipeline.distill import distill_verifier
    from editrank.pipeline.propose import propose
    from editrank.pipeline.verify import verify
    from editrank.results.comparison import Comparison
    from editrank.results.gate import Gate, gate
    from editrank.results.ranking import Ranking, rank_results
    from editrank.results.result import Result
    from editrank.results.seeds import join_runs
    from editrank.results.votes.ranking import VoteRanking, rank_votes

__all__ = [
    "Benchmark",
    "Best",
    "Case",
    "Comparison",
    "EditRefusedError",
    "Failed",
    "Gate",
    "InputError",
    "Judge",
    "JudgeError",
    "Ranking",
    "RefusalError",
    "Result",
    "Score",
    "VoteRanking",
    "distill_verifier",
    "evaluate",
    "find_best",
    "gate",
    "join_runs",
    "load_benchmark",
    "load_judge",
    "load_result",
    "propose",
    "rank_results",
    "rank_votes",
    "report_usage",
    "reward_function",
    "save_results",
    "score_outputs",
    "table",
    "verify",
]

#: The module that defines each public name.
_MODULES = {
    "Benchmark": "editrank.cases.benchmark",
    "Best": "editrank.evaluation.best",
    "Case": "editrank.cases.benchmark",
    "Comparison": "editrank.results.comparison",
    "EditRefusedError": "editrank.errors",
    "Failed": "editrank.judges.base",
    "Gate": "editrank.results.gate",
    "InputError": "editrank.errors",
    "Judge": "editrank.evaluation.judge",
    "JudgeError": "editrank.errors",
    "Ranking": "editrank.results.ranking",
    "RefusalError": "editrank.errors",
    "Result": "editrank.results.result",
    "Score": "editrank.evaluation.judge",
    "VoteRanking": "editrank.results.votes.ranking",
    "distill_verifier": "editrank.pipeline.distill",
    "evaluate": "editrank.evaluation.evaluation",
    "find_best": "editrank.evaluation.best",
    "gate": "editrank.results.gate",
    "join_runs": "editrank.results.seeds",
    "load_benchmark": "editrank.known.loading",
    "load_judge": "editrank.evaluation.judge_sources",
    "load_result": "editrank.evaluation.saved",
    "propose": "editrank.pipeline.propose",
    "rank_results": "editrank.results.ranking",
    "rank_votes": "editrank.results.votes.ranking",
    "report_usage": "editrank.evaluation.editors",
    "reward_function": "editrank.evaluation.rewards",
    "save_results": "editrank.evaluation.saved",
    "score_outputs": "editrank.evaluation.existing",
    "table": "editrank.evaluation.tables.joining",
    "verify": "editrank.pipeline.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'editrank' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
