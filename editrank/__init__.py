"""EditRank's Python library: score edits, evaluate a model on a benchmark, and use a judge as a reward.

    judge = editrank.load_judge("lite")
    judge.score(source, output, "Remove the bike.").strict

Each name is imported when it is first used, so importing this package loads neither Django nor torch.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from editrank.cases.benchmark import Benchmark, Case
    from editrank.errors import InputError, JudgeError, RefusalError
    from editrank.evaluation.evaluation import evaluate
    from editrank.evaluation.judge import Judge, Score
    from editrank.evaluation.judge_sources import load_judge
    from editrank.evaluation.rewards import reward_function
    from editrank.evaluation.tables.joining import table
    from editrank.judges.base import Failed
    from editrank.known.loading import load_benchmark
    from editrank.pipeline.distill import distill_verifier
    from editrank.pipeline.propose import propose
    from editrank.pipeline.verify import verify
    from editrank.results.comparison import Comparison
    from editrank.results.ranking import Ranking, rank_results
    from editrank.results.result import Result
    from editrank.results.votes.ranking import VoteRanking, rank_votes

__all__ = [
    "Benchmark",
    "Case",
    "Comparison",
    "Failed",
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
    "load_benchmark",
    "load_judge",
    "propose",
    "rank_results",
    "rank_votes",
    "reward_function",
    "table",
    "verify",
]

#: The module that defines each public name.
_MODULES = {
    "Benchmark": "editrank.cases.benchmark",
    "Case": "editrank.cases.benchmark",
    "Comparison": "editrank.results.comparison",
    "Failed": "editrank.judges.base",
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
    "load_benchmark": "editrank.known.loading",
    "load_judge": "editrank.evaluation.judge_sources",
    "propose": "editrank.pipeline.propose",
    "rank_results": "editrank.results.ranking",
    "rank_votes": "editrank.results.votes.ranking",
    "reward_function": "editrank.evaluation.rewards",
    "table": "editrank.evaluation.tables.joining",
    "verify": "editrank.pipeline.verify",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'editrank' has no attribute '{name}'")
    return getattr(importlib.import_module(_MODULES[name]), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
