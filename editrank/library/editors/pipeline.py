"""An editing model that is a diffusers pipeline, such as InstructPix2Pix, FLUX.1 Kontext or Qwen-Image-Edit."""

import inspect
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from editrank.library.generating import EditFunction, EditorUnavailableError

#: These pipelines read a list of pictures as one input. The others would read it as a batch.
_WITH_REFERENCES = ("QwenImageEditPlus", "Flux2")


@dataclass(frozen=True)
class PipelineEditor:
    """Loads a pipeline from the hub or from a folder. The settings are arguments of its call."""

    model: str
    seed: int
    settings: dict[str, Any]
    #: "cpu", "cuda" or "cuda:N". Empty chooses a GPU if there is one.
    device: str = ""

    @property
    def name(self) -> str:
        return Path(self.model).absolute().name

    @property
    def record(self) -> dict[str, Any]:
        is_folder = Path(self.model).is_dir()
        return {"model": self.name if is_folder else self.model, "seed": self.seed, **self.settings}

    def load(self) -> EditFunction:
        import torch

        pipeline = self._load_pipeline()
        self._check_arguments(pipeline)

        def edit(image: Image.Image, instruction: str, references: Sequence[Image.Image] = ()) -> Any:
            # A generator on the CPU gives the same noise on every device, and each case starts from the same seed.
            generator = torch.Generator("cpu").manual_seed(self.seed)
            arguments = usual_arguments(pipeline, image) | self.settings
            pictures = [image, *references] if references else image
            if references and not type(pipeline).__name__.startswith(_WITH_REFERENCES):
                raise EditorUnavailableError(f"{self.model} takes no reference pictures. Wrap it in a function.")
            return pipeline(prompt=instruction, image=pictures, generator=generator, **arguments).images[0]

        return edit

    def _load_pipeline(self) -> Any:
        try:
            from diffusers import DiffusionPipeline
        except ImportError as error:
            message = f"Running {self.model} needs diffusers. Install it with: pip install diffusers"
            raise EditorUnavailableError(message) from error

        from judging.backends.vlm.devices import choose_device

        device = choose_device(name=self.device)
        try:
            pipeline = DiffusionPipeline.from_pretrained(self.model, dtype=device.dtype)
        except Exception as error:  # diffusers raises its own, the hub's and the system's errors
            cause = str(error).strip().partition("\n")[0][:300]
            raise EditorUnavailableError(
                f"{self.model} cannot be loaded as a diffusers pipeline ({cause}). "
                "For a function write module:function, and for a served model add --endpoint."
            ) from error

        pipeline.set_progress_bar_config(disable=True)
        return pipeline.to(device.name)

    def _check_arguments(self, pipeline: Any) -> None:
        """Some pipelines swallow an unknown argument, which would then be recorded although it did nothing."""
        parameters = inspect.signature(pipeline.__call__).parameters
        kind = type(pipeline).__name__
        if "image" not in parameters or "prompt" not in parameters:
            raise EditorUnavailableError(f"{self.model} is a {kind}, which does not edit a picture by an instruction.")

        for key in self.settings:
            if key not in parameters or key in ("image", "prompt", "generator"):
                raise EditorUnavailableError(f"{kind} has no setting '{key}'.")


def usual_arguments(pipeline: Any, image: Image.Image) -> dict[str, Any]:
    """The arguments without which a pipeline would not do what its users expect."""
    kind = type(pipeline).__name__
    if kind.startswith("FluxKontext"):
        # It would make every output square. It scales these sides to its own area, and keeps their ratio.
        return {"width": image.width, "height": image.height}
    if kind.startswith("QwenImageEdit"):
        # Without a negative prompt, it ignores its own `true_cfg_scale`.
        return {"negative_prompt": " "}
    return {}
