"""Getting the model that proposes or verifies."""

from collections.abc import Mapping

from editrank.errors import InputError
from editrank.evaluation.judge_sources import judge_options
from editrank.hub import no_progress
from editrank.judges.base import Progress
from editrank.pipeline.model import Model, find_model


def model_named(model: str | Model, settings: Mapping[str, object] | None, progress: Progress = no_progress) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        raise InputError(f"The model's name must be text, and is of the type {type(model).__name__}.")
    return find_model(model, judge_options(None, None, settings or {}), progress, given=list(settings or {}))
