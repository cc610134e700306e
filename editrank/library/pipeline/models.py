"""Getting the model that proposes or verifies."""

from collections.abc import Mapping

from benchmarks.hub import no_progress
from editrank.library.errors import InputError
from editrank.library.judge_sources import judge_options
from judging.backends.base import Progress
from judging.pipeline.model import Model, find_model


def model_named(model: str | Model, settings: Mapping[str, object] | None, progress: Progress = no_progress) -> Model:
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        raise InputError(f"The model's name must be text, and is of the type {type(model).__name__}.")
    return find_model(model, judge_options(None, None, settings or {}), progress, given=list(settings or {}))
