"""An editing model that is a diffusers pipeline, such as InstructPix2Pix, FLUX.1 Kontext or Qwen-Image-Edit."""

import inspect
import logging
import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from PIL import Image

from editrank.errors import EditRefusedError, require_full_install
from editrank.evaluation.editors import EditorUnavailableError, Identity, LoadedEditor, NoOutputError, current_call
from editrank.hashing import digest

logger = logging.getLogger(__name__)

#: From the fastest to the one that needs the least of the GPU's memory.
OFFLOADS = ("none", "model", "sequential")
#: The most that is kept free on a GPU for what a model computes. A small model gets half the size of its weights.
_WORKING_BYTES = 4 * 2**30

#: These pipelines read a list of pictures as one input. The others would read it as a batch, or take only the first.
_WITH_REFERENCES = ("QwenImageEditPlusPipeline", "Flux2Pipeline", "Flux2KleinPipeline", "Flux2KleinKVPipeline")
#: Arguments that we give, or that would change the form of the result.
_NO_SETTINGS = ("image", "prompt", "mask_image", "generator", "num_images_per_prompt", "output_type", "return_dict")
#: The fields in which pipelines report that their safety checker has replaced a picture with a black one.
_SAFETY_FLAGS = ("nsfw_content_detected", "nsfw_detected", "watermark_detected")

_INSTRUCT_PIX2PIX = "StableDiffusionInstructPix2PixPipeline"
#: The default of `--resolution` in its authors' edit_cli.py.
_INSTRUCT_PIX2PIX_RESOLUTION = 512


@dataclass(frozen=True)
class PipelineEditor:
    """Loads a pipeline from the hub or from a folder. The settings are arguments of its call."""

    model: str
    seed: int
    settings: dict[str, Any]
    #: "cpu", "cuda" or "cuda:N". Empty chooses a GPU if there is one.
    device: str = ""
    #: One of `OFFLOADS`. Empty chooses the fastest that fits the GPU.
    offload: str = ""

    @property
    def name(self) -> str:
        return Path(self.model).absolute().name

    @property
    def record(self) -> dict[str, Any]:
        return {"model": self.name if self._is_folder else self.model, "seed": self.seed, **self.settings}

    def identify(self) -> Identity:
        """A model of the hub is known by its commit, and a folder by its place and the times of its files."""
        if not self._is_folder:
            return Identity(digest([self.model, self._folder.name]), is_proof=True)

        files = []
        for path in sorted(self._folder.resolve().rglob("*")):
            if path.is_file():
                facts = path.stat()
                files.append([ascii(path), facts.st_size, facts.st_mtime_ns, facts.st_ctime_ns])
        return Identity(digest(files), is_proof=True)

    def load(self) -> LoadedEditor:
        import torch

        from editrank.judges.vlm.devices import choose_device

        device = choose_device(name=self.device)
        if device.name == "cpu" and self.offload not in ("", "none"):
            raise EditorUnavailableError("--offload is for a GPU, and this model runs on the CPU.")

        with self._loading() as pipeline_class:
            pipeline = pipeline_class.from_pretrained(self._folder, dtype=device.dtype)
        pipeline.set_progress_bar_config(disable=True)
        parameters = inspect.signature(pipeline.__call__).parameters
        self._check_settings(type(pipeline).__name__, parameters)
        offload = place(pipeline, device.name, self.offload)

        def edit(
            image: Image.Image,
            instruction: str,
            references: Sequence[Image.Image] = (),
            mask: Image.Image | None = None,
        ) -> Any:
            arguments = arguments_for(pipeline, image, self.settings)
            if references:
                arguments["image"] = [arguments["image"], *references]
            if mask:
                arguments["mask_image"] = mask
            elif "mask_image" in parameters:
                raise NoOutputError("This pipeline paints inside a mask, and the case has none.")

            # A generator on the CPU gives the same noise on every device, and each case starts from the same seed.
            call = current_call()
            generator = torch.Generator("cpu").manual_seed(self.seed if call.seed is None else call.seed)
            try:
                answer = call.timed(lambda: pipeline(prompt=instruction, generator=generator, **arguments))
            except torch.OutOfMemoryError:
                pipeline.maybe_free_model_hooks()
                raise NoOutputError(_out_of_memory(offload)) from None
            return self._picture_in(answer, image)

        return LoadedEditor(edit, type(pipeline).__name__ in _WITH_REFERENCES, "mask_image" in parameters)

    @property
    def _is_folder(self) -> bool:
        return Path(self.model).is_dir()

    @cached_property
    def _folder(self) -> Path:
        """The pipeline's files. The hub keeps a download in a folder that is named after its commit."""
        if self._is_folder:
            return Path(self.model)
        with self._loading() as pipeline_class:
            return Path(pipeline_class.download(self.model))

    @contextmanager
    def _loading(self) -> Iterator[Any]:
        """Give `DiffusionPipeline`, and turn its errors into a plain message."""
        require_full_install(f"Running {self.model}")
        try:
            from diffusers import DiffusionPipeline
        except ImportError as error:
            message = f"Running {self.model} needs diffusers. Install it with: pip install diffusers"
            raise EditorUnavailableError(message) from error

        try:
            yield DiffusionPipeline
        except EditorUnavailableError:
            raise
        except Exception as error:  # diffusers raises its own, the hub's and the system's errors
            cause = str(error).strip().partition("\n")[0][:300]
            raise EditorUnavailableError(
                f"{self.model} cannot be loaded as a diffusers pipeline ({cause}). "
                "For a function write module:function, and for a served model add --endpoint."
            ) from error

    def _check_settings(self, kind: str, parameters: Mapping[str, object]) -> None:
        """Some pipelines swallow an unknown argument, which would then be recorded although it did nothing."""
        if "image" not in parameters or "prompt" not in parameters:
            raise EditorUnavailableError(f"{self.model} is a {kind}, which does not edit a picture by an instruction.")

        known = set(parameters) - {"kwargs", *_NO_SETTINGS}
        if kind == _INSTRUCT_PIX2PIX:
            known.add("resolution")
        for key in self.settings:
            if key not in known:
                raise EditorUnavailableError(f"{kind} has no setting '{key}'.")

        if ("width" in self.settings) != ("height" in self.settings):
            raise EditorUnavailableError("Set both width and height, or neither.")

    def _picture_in(self, answer: Any, source: Image.Image) -> Image.Image:
        for flag in _SAFETY_FLAGS:
            if any(getattr(answer, flag, None) or ()):
                raise EditRefusedError("The pipeline's safety checker replaced the output with a black picture.")

        picture: Image.Image = answer.images[0]
        for side, made in zip(("width", "height"), picture.size, strict=True):
            if abs(self.settings.get(side, made) - made) >= 64:  # A pipeline may round a side, to a multiple of 64.
                raise EditorUnavailableError(f"{self.model} ignores the setting {side}. It made {made} pixels.")

        stretch = (picture.width / picture.height) / (source.width / source.height)
        if "width" not in self.settings and not 0.8 < stretch < 1.25:
            message = "%s made %s x %s pixels from %s x %s. To keep each source's shape, wrap it in a function."
            logger.warning(message, self.name, *picture.size, *source.size)
        return picture


def arguments_for(pipeline: Any, image: Image.Image, settings: Mapping[str, Any]) -> dict[str, Any]:
    """The source and the settings, and the arguments without which a pipeline would not do what its users expect."""
    kind = type(pipeline).__name__
    settings = dict(settings)
    usual: dict[str, Any] = {"image": image}

    if kind == _INSTRUCT_PIX2PIX:
        # It would work at the source's size, and was trained on small pictures.
        resolution = settings.pop("resolution", _INSTRUCT_PIX2PIX_RESOLUTION)
        usual["image"] = image.resize(instruct_pix2pix_size(image.size, resolution), Image.Resampling.LANCZOS)
    elif kind in ("StableDiffusionXLInstructPix2PixPipeline", "FluxFillPipeline"):
        # These would make every output square.
        usual |= _sides_like(image, pipeline.default_sample_size * pipeline.vae_scale_factor)
    elif kind.startswith("FluxKontext"):
        # So would this one. It keeps the ratio of the sides that it is given, and scales them to `max_area`.
        usual |= {"width": image.width, "height": image.height}
        if "width" in settings:
            usual["max_area"] = settings["width"] * settings["height"]
    elif kind == "QwenImageEditPlusPipeline":
        # It would take the shape of the last reference.
        usual |= _sides_like(image, 1024)

    if kind.startswith("QwenImageEdit") or (kind.startswith("FluxKontext") and "true_cfg_scale" in settings):
        # Without a negative prompt, it ignores `true_cfg_scale`.
        usual["negative_prompt"] = " "
    return usual | settings


def instruct_pix2pix_size(size: tuple[int, int], resolution: int) -> tuple[int, int]:
    """Scale the long side to `resolution`, and then further until the short side is a multiple of 64.

    That is its authors' scale. They also crop the long side, which would cut off what a judge looks for.
    """
    short_side = math.ceil(resolution * min(size) / max(size) / 64) * 64
    width, height = (round(side * short_side / min(size) / 8) * 8 for side in size)
    return width, height


def _sides_like(image: Image.Image, square_side: int) -> dict[str, int]:
    """A width and a height in the picture's shape and with the area of a square, as multiples of 32."""
    scale = square_side / math.sqrt(image.width * image.height)
    width, height = (max(1, round(side * scale / 32)) * 32 for side in image.size)
    return {"width": width, "height": height}


def place(pipeline: Any, device: str, offload: str) -> str:
    """Put the pipeline on its device, and return how it is offloaded. If `offload` is empty, that is chosen here."""
    import torch

    if device == "cpu":
        return "none"

    if not offload:
        parts = [part for part in pipeline.components.values() if isinstance(part, torch.nn.Module)]
        part_bytes = [sum(weights.nbytes for weights in part.parameters()) for part in parts]
        free_bytes, _ = torch.cuda.mem_get_info(device)
        offload = offload_that_fits(part_bytes, free_bytes)
        if offload != "none":
            message = "The weights take %.0f GB, and the GPU has %.0f GB free. So this runs with --offload %s."
            logger.warning(message, sum(part_bytes) / 1e9, free_bytes / 1e9, offload)

    try:
        if offload == "model":
            pipeline.enable_model_cpu_offload(device=device)
        elif offload == "sequential":
            pipeline.enable_sequential_cpu_offload(device=device)
        else:
            pipeline.to(device)
    except torch.OutOfMemoryError as error:
        raise EditorUnavailableError(_out_of_memory(offload)) from error
    return offload


def offload_that_fits(part_bytes: Sequence[int], free_bytes: int) -> str:
    """The GPU holds all of a pipeline's parts, or one part at a time, or one layer at a time."""
    room = free_bytes - min(_WORKING_BYTES, sum(part_bytes) // 2)
    if sum(part_bytes) <= room:
        return "none"
    return "model" if max(part_bytes) <= room else "sequential"


def _out_of_memory(offload: str) -> str:
    if offload == OFFLOADS[-1]:
        return "The GPU ran out of memory. Stop other programs that use it, or set a smaller size."
    return f"The GPU ran out of memory. Run this again with --offload {OFFLOADS[OFFLOADS.index(offload) + 1]}."
