"""Cosine similarities of SigLIP2's and DINOv2's embeddings. Each model is loaded when it is first needed."""

from functools import cache
from typing import Any

import torch
import transformers
from PIL import Image

from editrank.judges.lite import DINO, SIGLIP
from editrank.judges.precision import exact_arithmetic
from editrank.judges.weights import HubWeights
from editrank.progress import no_progress


def picture_similarity(name: str, first: Image.Image, second: Image.Image) -> float:
    """`name` is "clip" or "dino"."""
    return float(torch.cosine_similarity(_embed_picture(name, first), _embed_picture(name, second), dim=0))


@torch.no_grad()
@exact_arithmetic()
def text_similarity(text: str, picture: Image.Image) -> float:
    """The text is cut at 64 tokens."""
    model, processor = _load(SIGLIP)
    tokens = processor.tokenizer(
        text.lower(), padding="max_length", max_length=64, truncation=True, split_special_tokens=True
    )
    embedding = model.text_model(torch.tensor([tokens["input_ids"]])).pooler_output[0]
    return float(torch.cosine_similarity(embedding, _embed_picture("clip", picture), dim=0))


@torch.no_grad()
@exact_arithmetic()
def _embed_picture(name: str, picture: Image.Image) -> Any:
    model, processor = _load(DINO if name == "dino" else SIGLIP)
    tower = model if name == "dino" else model.vision_model
    inputs = processor(images=picture, return_tensors="pt", input_data_format="channels_first")
    return tower(inputs["pixel_values"]).pooler_output[0]


@cache
def _load(pinned_name: str) -> tuple[Any, Any]:
    repo, _, revision = pinned_name.partition("@")
    folder = HubWeights(repo, revision).fetch(no_progress)

    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(folder, use_safetensors=True, dtype=torch.float32)
    return model.eval(), transformers.AutoProcessor.from_pretrained(folder)
