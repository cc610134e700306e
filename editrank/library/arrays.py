"""Turning NumPy arrays and torch tensors into pictures. Torch is never imported: a tensor is known by its methods."""

from typing import Any

import numpy as np
from PIL import Image

from editrank.library.errors import InputError

#: Grey, RGB and RGBA.
_CHANNEL_COUNTS = (1, 3, 4)
#: A float may lie this far outside 0 to 1. That is half a step of 8 bits, so it rounds to a valid value.
_TOLERANCE = 0.5 / 255


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or _is_tensor(value)


def _is_tensor(value: object) -> bool:
    return hasattr(value, "detach") and hasattr(value, "is_floating_point")


def array_to_picture(value: Any, name: str) -> Image.Image:
    """Make a picture from uint8 values, or from floats between 0 and 1. `name` is the argument's, for messages."""
    is_tensor = _is_tensor(value)
    if is_tensor:
        tensor = value.detach().cpu()
        value = tensor.float().numpy() if tensor.is_floating_point() else tensor.numpy()  # NumPy has no bfloat16

    pixels = _channels_last(value, name, prefer_first=is_tensor)
    return Image.fromarray(np.ascontiguousarray(_as_bytes(pixels, name)))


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
    if lowest < -_TOLERANCE or highest > 1 + _TOLERANCE:
        advice = "If they run from -1 to 1, pass (x + 1) / 2." if lowest < 0 else "If they run to 255, divide by that."
        raise InputError(f"{name} holds floats from {lowest:.3g} to {highest:.3g}, outside the range 0 to 1. {advice}")

    return np.rint(pixels.astype(np.float32).clip(0, 1) * 255).astype(np.uint8)
