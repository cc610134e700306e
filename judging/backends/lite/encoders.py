"""The frozen encoders: DINOv2 for what is where, and SigLIP2 for what a picture shows in words."""

import threading
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional

from judging.backends.lite.geometry import resized, working_copy
from judging.backends.lite.int8 import quantise

_MEAN, _DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[:, :, None, None]


@dataclass(frozen=True)
class EncodedImage:
    """All that is kept of one picture. Its vectors have unit length, but for `tokens`."""

    pixels: Tensor
    aspect: float
    #: DINOv2, (1 + 16 * 16, 384): the whole picture's vector, then each patch's.
    patches: Tensor
    #: SigLIP2 before pooling, (14 * 14, 768).
    tokens: Tensor
    #: The whole picture, and each token alone, in the space of `Encoders.phrase`.
    meaning: Tensor
    meanings: Tensor


class Encoders:
    def __init__(self, siglip: Path, dino: Path) -> None:
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()
        both = transformers.SiglipModel.from_pretrained(siglip, use_safetensors=True).requires_grad_(False)
        self._vision, self._text = both.vision_model, both.text_model
        self._tokenizer = transformers.AutoTokenizer.from_pretrained(siglip)
        self._dino = transformers.Dinov2Model.from_pretrained(dino, use_safetensors=True).requires_grad_(False)
        self._tokenizing = threading.Lock()
        # We pool by ourselves. The pooling's one query is a constant, so it folds into its keys' weights.
        self._pool, self._vision.use_head = self._vision.head, False
        attention = self._pool.attention
        (query, key, value), biases = attention.in_proj_weight.chunk(3), attention.in_proj_bias.chunk(3)
        self._head_size: int = attention.head_dim
        asked = query @ self._pool.probe[0, 0] + biases[0]
        self._queries = (key * asked[:, None]).unflatten(0, (-1, self._head_size)).sum(dim=1).T
        self._values = partial(functional.linear, weight=value, bias=biases[2])
        # These four layers carry activations a thousand times the usual, which 8 bits cannot hold.
        quantise(self._vision.encoder, spare=[layer.mlp.fc2 for layer in self._vision.encoder.layers[8:]])
        quantise(self._text.encoder)
        quantise(self._dino.encoder)

    def view(self, picture: Image.Image) -> EncodedImage:
        pixels = working_copy(picture)
        patches = self._dino(((pixels - _MEAN) / _DEVIATION)[None]).last_hidden_state[0]
        tokens = self._vision(pixels[None] * 2 - 1).last_hidden_state[0]
        meanings = self._finish(self._pool.attention.out_proj(self._values(tokens)))
        meaning = self.region(tokens, torch.ones(1, 1))
        return EncodedImage(
            pixels, picture.width / picture.height, functional.normalize(patches, dim=-1), tokens, meaning, meanings
        )

    def region(self, tokens: Tensor, weights: Tensor) -> Tensor:
        """What a part of the picture shows: SigLIP2's own pooling, with its attention held to a square map."""
        bias = (resized(weights[None], 14).flatten() + 1e-4).log()
        scores = tokens @ self._queries * self._head_size**-0.5 + bias[:, None]
        by_head = torch.unflatten(self._values(scores.softmax(dim=0).T @ tokens), 1, (-1, self._head_size))
        return self._finish(self._pool.attention.out_proj(by_head.diagonal().T.flatten()))

    def phrase(self, text: str) -> Tensor:
        """A unit vector. The text is cut at 64 tokens."""
        with self._tokenizing:  # a fast tokenizer changes its own settings on each call
            tokens = self._tokenizer(
                text.lower(), padding="max_length", max_length=64, truncation=True, split_special_tokens=True
            )
        return functional.normalize(self._text(torch.tensor([tokens["input_ids"]])).pooler_output[0], dim=0)

    def _finish(self, pooled: Tensor) -> Tensor:
        return functional.normalize(pooled + self._pool.mlp(self._pool.layernorm(pooled)), dim=-1)
