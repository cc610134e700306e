"""The loaded EditReward judge. Each head reads the backbone's last hidden state, after a prompt of its own."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from editrank.judges.base import Outcome, Progress, Request, Scored
from editrank.judges.prompts.visuals import Stills
from editrank.judges.reward import SIZING, RewardSettings
from editrank.judges.reward.loading import REWARD_TOKEN, load_processor, load_reward_model
from editrank.judges.vlm.devices import choose_device, on_the_device
from editrank.judges.vlm.encoding import Encoder
from editrank.protocols import logistic


@dataclass
class RewardJudge:
    """Scores one request at a time, so that no score depends on its batch. Each picture is encoded once a batch."""

    backbone: Any
    heads: list[nn.Module]
    encoder: Encoder
    #: Each head's prompt, and the text that follows either.
    templates: list[str]
    ending: str
    batch_size: int
    shares_sources: bool = True

    @on_the_device()
    def judge(self, requests: Sequence[Request]) -> list[Outcome]:
        features_by_hash: dict[str, Tensor] = {}
        return [self._score(request, features_by_hash) for request in requests]

    def _score(self, request: Request, features_by_hash: dict[str, Tensor]) -> Scored:
        scale = request.protocol.scale

        scores = {}
        score_std = {}
        for key, head, template in zip(request.question.keys, self.heads, self.templates, strict=True):
            hidden_state = self._state_at_reward_token(request, template, features_by_hash)
            mean, log_sigma = head(hidden_state.float()).tolist()
            scores[key] = logistic.to_score(mean, scale)
            score_std[key] = math.exp(log_sigma) * logistic.slope(scores[key], scale)
        return Scored(scores, doubt=score_std)

    def _state_at_reward_token(self, request: Request, template: str, features_by_hash: dict[str, Tensor]) -> Tensor:
        device = self.backbone.device

        # No later token can change the state at the reward token, so the prompt is cut off there.
        before, _ = self.encoder.frame(request)
        prompt = self.encoder.plain(template.format(text_prompt=request.instruction))
        lead, _, _ = self.ending.partition(REWARD_TOKEN)
        inputs = self.encoder.encode(request, before + prompt + lead + REWARD_TOKEN).to(device)

        token_ids = inputs["input_ids"][0]
        embeddings = self.backbone.get_input_embeddings()(token_ids)
        is_picture = token_ids == self.backbone.config.image_token_id
        embeddings[is_picture] = self._picture_features(request, inputs, features_by_hash)

        # The model was trained with positions 0, 1, 2 and so on along all three axes, for pictures too.
        # The library's own forward pass would give a picture's tokens their rows and columns.
        positions = torch.arange(len(token_ids), device=device).expand(3, 1, -1)
        output = self.backbone.language_model(inputs_embeds=embeddings[None], position_ids=positions, use_cache=False)
        state: Tensor = output.last_hidden_state[0, -1]
        return state

    def _picture_features(self, request: Request, inputs: Any, features_by_hash: dict[str, Tensor]) -> Tensor:
        """The vision tower's output for the source and then the edit, as (tokens, width)."""
        grids = inputs["image_grid_thw"]
        patches_by_picture = inputs["pixel_values"].split(grids.prod(dim=1).tolist())

        for medium, patches, grid in zip(request.shown, patches_by_picture, grids, strict=True):
            if medium.sha256 not in features_by_hash:
                [features] = self.backbone.get_image_features(patches, grid[None]).pooler_output
                features_by_hash[medium.sha256] = features
        return torch.cat([features_by_hash[medium.sha256] for medium in request.shown])


def load_backend(spec: RewardSettings, progress: Progress) -> RewardJudge:
    """Download what is missing, and load the judge. The small downloads come first, so that a wrong setting shows."""
    device = choose_device(needs_gpu=True, dtype=spec.dtype, name=spec.device)
    templates, ending = spec.prompts.fetch()
    base = spec.base.fetch(progress)
    checkpoint = spec.checkpoint.fetch(progress)

    progress("Loading the model", 0, 0)
    processor = load_processor(base)
    backbone, heads = load_reward_model(base, checkpoint, len(processor.tokenizer), device)
    return RewardJudge(backbone, heads, Encoder(processor, SIZING, Stills()), templates, ending, spec.batch_size)
