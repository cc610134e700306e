"""Turning NumPy arrays and torch tensors into pictures. Torch is never imported: a tensor is known by its methods."""

from typing import Any

import numpy as np
from PIL import Image

from editrank.errors import InputError

#: Grey, RGB and RGBA.
_CHANNEL_COUNTS = (1, 3, 4)
#: Resizing with a bicubic or Lanczos filter overshoots 0 and 1 along sharp edges. That much is clipped.
_OVERSHOOT = 0.25
#: Only a few pixels lie on such edges, so their mean overshoot is small.
_MEAN_OVERSHOOT = 0.01


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or _is_tensor(value)


def _is_tensor(value: object) -> bool:
    return hasattr(value, "detach") and hasattr(value, "is_floating_point")


def array_to_picture(value: Any, name: str) -> Image.Image:
    """Make a picture from uint8 values, or from floats between 0 and 1. `name` is the argument's, for messages."""
    return Image.fromarray(_as_bytes(_pixels_of(value, name), name))


def array_to_mask(value: Any, name: str) -> Image.Image:
    """Make a picture from a mask's values, which may also be booleans, or whole numbers of any type."""
    pixels = _pixels_of(value, name)

    # A whole number's type says nothing of its range: True, 1, 255.0 and 65535 can each mean white.
    is_whole = pixels.dtype == bool or np.array_equal(pixels, np.rint(pixels))
    if not is_whole:
        return Image.fromarray(_as_bytes(pixels, name))

    lowest = float(pixels.min())
    highest = float(pixels.max())
    limit = 65535 if pixels.ndim == 2 else 255
    if lowest < 0 or highest > limit:
        raise InputError(f"{name} holds values from {lowest:g} to {highest:g}. Give True where the picture may change.")

    if highest == 1:
        return Image.fromarray(pixels.astype(np.uint8) * 255)
    return Image.fromarray(pixels.astype(np.uint8 if highest <= 255 else np.uint16))


def _pixels_of(value: Any, name: str) -> Any:
    is_tensor = _is_tensor(value)
    if is_tensor:
        tensor = value.detach().cpu()
        value = tensor.float().numpy() if tensor.is_floating_point() else tensor.numpy()  # NumPy has no bfloat16

    if value.dtype.kind not in "buif":
        raise InputError(f"{name} holds {value.dtype} values, which are no pixels.")
    return np.ascontiguousarray(_channels_last(value, name, prefer_first=is_tensor))


def _channels_last(array: Any, name: str, *, prefer_first: bool) -> Any:
    """Return (height, width, channels), or (height, width) for grey. `prefer_first` settles a shape that fits both."""
    shape = tuple(array.shape)
    if len(shape) == 4:
        raise InputError(f"{name} has the shape {shape}, which is a batch. One picture is expected here.")
    if len(shape) not in (2, 3) or 0 in shape:
        raise InputError(f"{name} has the shape {shape}, which is no picture.")
    if len(shape) == 2:
        return array

    fits_first = shape[0] in _CHANNEL_COUNTS
    fits_last = shape[2] in _CHANNEL_COUNTS
    if not fits_first and not fits_last:
        raise InputError(f"{name} has the shape {shape}. A picture has 1, 3 or 4 channels, on its first or last axis.")

    if fits_first and (prefer_first or not fits_last):
        array = array.transpose(1, 2, 0)
    return array[:, :, 0] if array.shape[2] == 1 else array


def _as_bytes(pixels: Any, name: str) -> Any:
    if pixels.dtype == np.uint8:
        return pixels
    if not np.issubdtype(pixels.dtype, np.floating):
        raise InputError(f"{name} holds {pixels.dtype} values. Give uint8 from 0 to 255, or floats from 0 to 1.")

    lowest = float(pixels.min())
    highest = float(pixels.max())
    if not np.isfinite([lowest, highest]).all():
        raise InputError(f"{name} holds NaN or infinite values.")

    floats = pixels.astype(np.float32)
    clipped = floats.clip(0, 1)
    if lowest < -_OVERSHOOT or highest > 1 + _OVERSHOOT or np.abs(floats - clipped).mean() > _MEAN_OVERSHOOT:
        found = f"{name} holds floats from {lowest:.3g} to {highest:.3g}, outside the range 0 to 1."
        raise InputError(f"{found} {_advice_on_range(lowest, highest)}")

    return np.rint(clipped * 255).astype(np.uint8)


def _advice_on_range(lowest: float, highest: float) -> str:
    if highest > 8 and lowest > -highest * _OVERSHOOT:
        return "If they run to 255, divide by that."

    advice = "If resizing made them overshoot, clamp them to 0 and 1."
    if lowest < 0 and highest <= 1 + _OVERSHOOT:
        return f"{advice} If they run from -1 to 1, pass (x + 1) / 2."
    return f"{advice} If they are normalised, undo that."
