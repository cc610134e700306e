"""EditReward (arXiv 2509.26346): Qwen2.5-VL with two small heads, each of which gives a reward and its uncertainty.

It writes no text, so no chat endpoint can serve it. Torch is imported only when it is loaded.
"""

from functools import partial

from editrank.judges.base import JudgeKind, Options
from editrank.judges.precision import chosen_dtype
from editrank.judges.prompts import editreward
from editrank.judges.reward.settings import BASE_FILES, CHECKPOINT_FILES
from editrank.judges.reward.spec import RewardSpec
from editrank.judges.weights import locate

#: For each judge: the start of its variables' names, its checkpoint, and the model that it was trained from.
CHECKPOINTS = {
    "editreward": (
        "EDITRANK_EDITREWARD",
        "TIGER-Lab/EditReward-MiMo-VL-7B-SFT-2508",
        "XiaomiMiMo/MiMo-VL-7B-SFT-2508",
    ),
    "editreward-qwen": (
        "EDITRANK_EDITREWARD_QWEN",
        "TIGER-Lab/EditReward-Qwen2.5-VL-7B",
        "Qwen/Qwen2.5-VL-7B-Instruct",
    ),
}


def make_spec(name: str, options: Options) -> RewardSpec:
    prefix, checkpoint, base = CHECKPOINTS[name]
    return RewardSpec(
        base=locate(options, f"{prefix}_BASE", base, files=BASE_FILES),
        checkpoint=locate(options, f"{prefix}_CHECKPOINT", checkpoint, files=CHECKPOINT_FILES),
        prompts=editreward.RewardPrompts(options.path(editreward.VARIABLE), options.folder / "prompts"),
        batch_size=options.number("EDITRANK_BATCH_SIZE") or 8,
        dtype=chosen_dtype(options, "bfloat16"),  # as it was trained
        device=options.device(),
    )


def _kind(name: str, base_name: str) -> JudgeKind:
    return JudgeKind(
        f"EditReward on {base_name}, a reward model that was trained on people's preferences between edits.",
        partial(make_spec, name),
        protocols=frozenset({"editreward"}),
        limits=(
            "It sees each picture at about 448 x 448 pixels, so it misses fine detail.",
            "It was trained to compare edits of one picture, so a single score says little.",
            "EditRank's own tests have run it only with stand-in weights.",
        ),
        wants_gpu=True,
    )


JUDGES = {
    "editreward": _kind("editreward", "MiMo-VL-7B"),
    "editreward-qwen": _kind("editreward-qwen", "Qwen2.5-VL-7B"),
}
