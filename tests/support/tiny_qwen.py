"""A random Qwen3-VL of a few thousand weights, and real PEFT adapters for it in the authors' folder layout."""

import torch
import transformers
from peft import LoraConfig, get_peft_model
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

SPECIAL = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<|vision_start|>", "<|vision_end|>"]
SPECIAL += ["<|image_pad|>", "<|video_pad|>"]
CHAT = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{% for part in message.content %}"
    "{% if part.type == 'image' %}<|vision_start|><|image_pad|><|vision_end|>"
    "{% elif part.type == 'video' %}<|vision_start|><|video_pad|><|vision_end|>{% else %}{{ part.text }}{% endif %}"
    "{% endfor %}<|im_end|>\n{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)
#: The form in which ms-swift records its targets, with the vision tower among them.
TARGETS = (
    r"^(model.language_model.*\.(q_proj|k_proj|v_proj|o_proj|gate_proj|up_proj|down_proj)"
    r"|model.visual.*\.(qkv|linear_fc1|linear_fc2)|lm_head)$"
)


def save_base(folder):
    vocabulary = {token: index for index, token in enumerate(SPECIAL + sorted(pre_tokenizers.ByteLevel.alphabet()))}
    core = Tokenizer(models.BPE(vocabulary, merges=[]))
    core.pre_tokenizer, core.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    core.add_special_tokens(SPECIAL)
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, eos_token="<|im_end|>", pad_token="<|endoftext|>"
    )
    transformers.Qwen3VLProcessor(
        transformers.Qwen2VLImageProcessor(patch_size=16), tokenizer, transformers.Qwen3VLVideoProcessor(), CHAT
    ).save_pretrained(folder)
    shape = {"hidden_size": 64, "intermediate_size": 128, "initializer_range": 0.1}
    rope = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 2, 2], "mrope_interleaved": True}
    text = {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
    vision = {"depth": 2, "num_heads": 4, "out_hidden_size": 64, "num_position_embeddings": 16}
    config = transformers.Qwen3VLConfig(
        text_config=shape | text | {"vocab_size": len(vocabulary), "rope_parameters": rope},
        vision_config=shape | vision | {"deepstack_visual_indexes": [0]},
        vision_start_token_id=3,
        vision_end_token_id=4,
        image_token_id=5,
        video_token_id=6,
    )
    torch.manual_seed(0)
    model = transformers.Qwen3VLForConditionalGeneration(config)
    # The published models sample by default, which a judge must not.
    model.generation_config = transformers.GenerationConfig(do_sample=True, temperature=5.0, eos_token_id=2)
    model.save_pretrained(folder)
    return folder


def new_adapter(base, targets=TARGETS, random=False):
    torch.manual_seed(1)
    model = transformers.Qwen3VLForConditionalGeneration.from_pretrained(base)
    return get_peft_model(model, LoraConfig(r=32, lora_alpha=32, target_modules=targets, init_lora_weights=not random))


def save_adapter(adapted, root, name="sft_image_video_lora_4b"):
    adapted.save_pretrained(root / name, save_embedding_layers=False)
    return root


def teach(adapted, tokenizer, inputs, replies, steps=150):
    """Overfits the adapter to answer each left-padded prompt of `inputs` with its reply."""
    answers = torch.tensor([tokenizer.encode(reply + "<|im_end|>") for reply in replies])
    added = {"input_ids": answers, "attention_mask": answers * 0 + 1, "mm_token_type_ids": answers * 0}
    batch = {**inputs, **{name: torch.cat([inputs[name], more], dim=1) for name, more in added.items()}}
    labels = torch.cat([torch.full_like(inputs["input_ids"], -100), answers], dim=1)
    optimiser = torch.optim.Adam([weight for weight in adapted.parameters() if weight.requires_grad], lr=4e-3)
    for _ in range(steps):
        adapted(**batch, labels=labels).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return adapted
