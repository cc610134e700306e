"""A random EditReward of a few thousand weights in the authors' layout, with prompts of our own.

Each tensor is drawn from its name with NumPy's frozen generator, so any version of torch builds the same model.
"""

import hashlib
import zlib

import numpy as np
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file

from tests.support import tiny_qwen

TEMPLATES = {
    "INSTRUCTION_EDIT_FOLLOWING": "\nWas this done? {text_prompt}\n",
    "INSTRUCTION_EDIT_QUALITY": "\nAfter {text_prompt}, does it look good?\n",
}
ENDING = {"prompt_with_special_token": "\nIts reward: <|Reward|>\n\nDone.\n"}
#: Each edit's instruction, and the sizes of its source and output. They are enlarged, reduced and left as they are.
EDITS = [
    ("Remove the bike.", (300, 200), (300, 200)),
    ("把天空变成 {红色}", (1024, 768), (640, 640)),
    ("Add a hat.", (448, 448), (90, 700)),
]
WIDTH = 32
#: The tokenizer's bytes and markers, and the reward token.
VOCABULARY = 256 + len(tiny_qwen.SPECIAL) + 1


def picture(size, seed):
    coarse = np.random.RandomState(seed).randint(0, 256, (6, 6, 3), dtype=np.uint8)
    return Image.fromarray(coarse).resize(size, Image.Resampling.NEAREST)


def triples():
    return [
        (picture(source_size, number), picture(output_size, 10 + number), instruction)
        for number, (instruction, source_size, output_size) in enumerate(EDITS)
    ]


def config():
    text = {"hidden_size": WIDTH, "intermediate_size": 64, "num_hidden_layers": 2, "vocab_size": 300}
    text |= {"num_attention_heads": 2, "num_key_value_heads": 1, "bos_token_id": 0, "eos_token_id": 2}
    text |= {"rope_theta": 1e4, "rope_scaling": {"rope_type": "default", "mrope_section": [2, 3, 3]}}
    vision = {"depth": 2, "hidden_size": WIDTH, "intermediate_size": 64, "num_heads": 2}
    vision |= {"out_hidden_size": WIDTH, "fullatt_block_indexes": [1]}
    tokens = {"vision_start_token_id": 3, "vision_end_token_id": 4, "image_token_id": 5, "video_token_id": 6}
    return transformers.Qwen2_5_VLConfig(text_config=text, vision_config=vision, **tokens)


def save_base(folder):
    tokenizer = tiny_qwen.new_processor().tokenizer
    image_processor = transformers.Qwen2VLImageProcessor(min_pixels=3136, max_pixels=12_845_056)
    video_processor = transformers.Qwen2VLVideoProcessor()
    transformers.Qwen2_5_VLProcessor(image_processor, tokenizer, video_processor, tiny_qwen.CHAT).save_pretrained(
        folder
    )
    config().save_pretrained(folder)
    return folder


def tensor(name, shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(tuple(shape))
    if "norm" in name or "ln_q" in name:
        values = 1 + values / 10
    else:
        values = 1.5 * values / np.sqrt(np.prod(shape[1:]) if len(shape) > 1 else 100)
    return torch.tensor(values, dtype=torch.float32).bfloat16().float()


def tensors():
    with_reward_token = config()
    with_reward_token.text_config.vocab_size = VOCABULARY
    model = transformers.Qwen2_5_VLForConditionalGeneration(with_reward_token)

    shapes = {name: weight.shape for name, weight in model.state_dict().items()}
    for head in ("head_0", "head_1"):
        for layer, shape in {0: (1024, WIDTH), 3: (16, 1024), 5: (2, 16)}.items():
            shapes[f"rm_heads.{head}.{layer}.weight"] = shape
            shapes[f"rm_heads.{head}.{layer}.bias"] = shape[:1]
    return {name: tensor(name, shape) for name, shape in shapes.items()}


def save(folder, monkeypatch):
    """Write the base, the checkpoint and the prompts, and return the variables that name them."""
    from editrank.judges import reward

    (folder / "checkpoint").mkdir(parents=True)
    save_file(tensors(), folder / "checkpoint" / "model.safetensors")

    for file, constants in ((reward.HEAD_PROMPTS, TEMPLATES), (reward.ENDING, ENDING)):
        source = "".join(f"{name} = {text!r}\n" for name, text in constants.items())
        (folder / file.url.rpartition("/")[2]).write_text(source)
        for name, text in constants.items():
            monkeypatch.setitem(file.constants, name, hashlib.sha256(text.encode()).hexdigest())

    return {
        "EDITRANK_EDITREWARD_BASE": str(save_base(folder / "base")),
        "EDITRANK_EDITREWARD_CHECKPOINT": str(folder / "checkpoint"),
        "EDITRANK_EDITREWARD_PROMPTS": str(folder),
    }
