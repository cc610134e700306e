"""EditRank's Python library: score edits, evaluate a model on a benchmark, and use a judge as a reward.

    judge = editrank.load_judge("lite")
    judge.score(source, output, "Remove the bike.").strict

Each name is imported when it is first used, so importing this package loads neither Django nor torch. The package
also holds the `editrank` command, and the site's settings and routes.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from editrank.library.benchmark import Benchmark, Case
    from editrank.library.benchmark_sources import load_benchmark
    from editrank.library.comparison import Comparison
    from editrank.library.errors import InputError, JudgeError, RefusalError
    from editrank.library.evaluation import evaluate
    from editrank.library.judge import Judge
    from editrank.library.judge_sources import load_judge
    from editrank.library.pipeline.proposing import propose
    from editrank.library.pipeline.training import distill_verifier
    from editrank.library.pipeline.verifying import verify
    from editrank.library.result import Result
    from editrank.library.rewards import reward_function
    from editrank.library.scores import Failed, Score
    from editrank.library.votes import VoteRanking, rank_votes

__all__ = [
    "Benchmark",
    "Case",
    "Comparison",
    "Failed",
    "InputError",
    "Judge",
    "JudgeError",
    "RefusalError",
    "Result",
    "Score",
    "VoteRanking",
    "distill_verifier",
    "evaluate",
    "load_benchmark",
    "load_judge",
    "propose",
    "rank_votes",
    "reward_function",
    "verify",
]

#: The module of `editrank.library` that defines each public name.
_MODULES = {
    "Benchmark": "benchmark",
    "Case": "benchmark",
    "Comparison": "comparison",
    "Failed": "scores",
    "InputError": "errors",
    "Judge": "judge",
    "JudgeError": "errors",
    "RefusalError": "errors",
    "Result": "result",
    "Score": "scores",
    "VoteRanking": "votes",
    "distill_verifier": "pipeline.training",
    "evaluate": "evaluation",
    "load_benchmark": "benchmark_sources",
    "load_judge": "judge_sources",
    "propose": "pipeline.proposing",
    "rank_votes": "votes",
    "reward_function": "rewards",
    "verify": "pipeline.verifying",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'editrank' has no attribute '{name}'")
    return getattr(importlib.import_module(f"editrank.library.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
