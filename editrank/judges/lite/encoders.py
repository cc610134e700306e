"""The frozen encoders: DINOv2 for what is where, and SigLIP2 for what a picture shows in words.

Throughout `lite`, a "patch" is one of DINOv2's 16 x 16 cells, and a "token" is one of SigLIP2's 14 x 14 cells.
A "meaning" is a unit vector in the space that SigLIP2's pictures and texts share, so its product with a phrase's
vector says how well the two match.
"""

import threading
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import torch
import transformers
from PIL import Image
from torch import Tensor
from torch.nn import functional

from editrank.judges.lite.geometry import resized, square_copy, with_coarse_colour, working_copy

#: SigLIP2 cuts a picture into this many tokens along each side.
TOKEN_GRID = 14
#: DINOv2 takes pixels that are standardised with ImageNet's statistics. Both are (3, 1, 1).
_IMAGENET_MEAN = torch.tensor([0.485, 0.456, 0.406])[:, None, None]
_IMAGENET_STD = torch.tensor([0.229, 0.224, 0.225])[:, None, None]


@dataclass(frozen=True)
class EncodedImage:
    """All that is kept of one picture. Its vectors have unit length, except for `tokens`."""

    #: The working copy, (3, 224, 224), from 0 to 1.
    pixels: Tensor
    #: The original's width over its height, as one float64.
    aspect: Tensor
    #: DINOv2, (1 + 16 * 16, 384): the whole picture's vector, then each patch's.
    patches: Tensor
    #: SigLIP2 before pooling, (14 * 14, 768).
    tokens: Tensor
    #: The meaning of the whole picture, (768,).
    meaning: Tensor
    #: The meaning of each token alone, (14 * 14, 768).
    meanings: Tensor


class Encoders:
    """Both models, loaded from their folders. Several threads may use them at once.

    They compute in float32. With fewer bits, a processor's own way of rounding would reach the scores.
    """

    def __init__(self, siglip: Path, dino: Path, version: int) -> None:
        """`version` is that of the measures which the head was trained on."""
        self.version = version
        transformers.logging.disable_progress_bar()
        transformers.logging.set_verbosity_error()

        loading: dict[str, Any] = {"use_safetensors": True, "dtype": torch.float32}
        siglip_model = transformers.SiglipModel.from_pretrained(siglip, **loading).requires_grad_(False)
        self._vision = siglip_model.vision_model
        self._text = siglip_model.text_model
        self._siglip_folder = siglip
        self._tokenizer_lock = threading.Lock()
        self._dino = transformers.Dinov2Model.from_pretrained(dino, **loading).requires_grad_(False)

        self._take_over_pooling()

        if version > 1:
            # The exact GELU is four times as quick on a CPU as SigLIP2's tanh form, and within 0.001 of it.
            for layer in (*self._vision.encoder.layers, self._pool):
                layer.mlp.activation_fn = torch.nn.GELU()

    @cached_property
    def _tokenizer(self) -> Any:
        """Get ready for text. That takes seconds, which a run saves if all of its phrases are on disk."""
        return transformers.AutoTokenizer.from_pretrained(self._siglip_folder)

    def _take_over_pooling(self) -> None:
        """Switch off SigLIP2's attention pooling, and keep its weights, so that `region` can pool any part."""
        self._pool = self._vision.head
        self._vision.use_head = False

        attention = self._pool.attention
        query_weight, key_weight, value_weight = attention.in_proj_weight.chunk(3)
        query_bias, _, value_bias = attention.in_proj_bias.chunk(3)
        self._head_size: int = attention.head_dim
        self._project_values = partial(functional.linear, weight=value_weight, bias=value_bias)

        # The pooling's one query is a constant, so it folds into the keys' weights. The result is (768, heads).
        query = query_weight @ self._pool.probe[0, 0] + query_bias
        folded = (key_weight * query[:, None]).unflatten(0, (-1, self._head_size))
        self._queries = folded.sum(dim=1).T

    def encode(self, picture: Image.Image) -> EncodedImage:
        """Run one picture through both encoders."""
        pixels = working_copy(picture)
        if self.version > 1:
            pixels = with_coarse_colour(pixels)

        dino_input = ((pixels - _IMAGENET_MEAN) / _IMAGENET_STD)[None]
        patches = self._dino(dino_input).last_hidden_state[0]

        siglip_input = pixels[None] * 2 - 1
        tokens = self._vision(siglip_input).last_hidden_state[0]

        return EncodedImage(
            pixels=pixels,
            aspect=torch.tensor(picture.width / picture.height, dtype=torch.float64),
            patches=functional.normalize(patches, dim=-1),
            tokens=tokens,
            meaning=self.region(tokens, torch.ones(1, 1)),
            # Pooling one token alone gives it all of the attention, which leaves just its value.
            meanings=self._to_meaning(self._project_values(tokens)),
        )

    def meaning(self, picture: Image.Image) -> Tensor:
        """Return the meaning, (768,), of a picture with its edges. That needs SigLIP2 alone."""
        tokens = self._vision(square_copy(picture)[None] * 2 - 1).last_hidden_state[0]
        return self.region(tokens, torch.ones(1, 1))

    def region(self, tokens: Tensor, weights: Tensor) -> Tensor:
        """Return the meaning, (768,), of a part of the picture.

        This is SigLIP2's own pooling, with its attention multiplied by `weights`, a square map of any size.
        """
        bias = (resized(weights[None], TOKEN_GRID).flatten() + 1e-4).log()
        logits = tokens @ self._queries * self._head_size**-0.5 + bias[:, None]  # (tokens, heads)
        pooled_tokens = logits.softmax(dim=0).T @ tokens  # (heads, 768)

        # Each head's pooled token is projected for every head, and the diagonal keeps the head's own part.
        values = torch.unflatten(self._project_values(pooled_tokens), 1, (-1, self._head_size))
        return self._to_meaning(values.diagonal().T.flatten())

    def phrase(self, text: str) -> Tensor:
        """Return the meaning, (768,), of some text. The text is cut at 64 tokens."""
        with self._tokenizer_lock:  # a fast tokenizer changes its own settings on each call
            tokens = self._tokenizer(
                text.lower(), padding="max_length", max_length=64, truncation=True, split_special_tokens=True
            )
        vector = self._text(torch.tensor([tokens["input_ids"]])).pooler_output[0]
        return functional.normalize(vector, dim=0)

    def _to_meaning(self, attended: Tensor) -> Tensor:
        """Apply the layers of SigLIP2's pooling that follow its attention, and scale to unit length."""
        pooled = self._pool.attention.out_proj(attended)
        pooled = pooled + self._pool.mlp(self._pool.layernorm(pooled))
        return functional.normalize(pooled, dim=-1)
