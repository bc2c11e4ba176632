"""Resizing. Pillow resizes its own images; a tensor is resized here, by the same rule."""

import enum
import math
from typing import Any

import numpy as np

from minigrad import dtypes
from minigrad.ops.creation import as_tensor, from_numpy
from minigrad.tensor import Tensor


class InterpolationMode(enum.Enum):
    """How `Resize` finds a new pixel. A tensor takes the first four; a Pillow image takes all."""

    NEAREST = "nearest"
    NEAREST_EXACT = "nearest-exact"
    BILINEAR = "bilinear"
    BICUBIC = "bicubic"
    BOX = "box"
    HAMMING = "hamming"
    LANCZOS = "lanczos"


def interpolation_mode(mode: InterpolationMode | str | int) -> InterpolationMode:
    """Older programs give one of Pillow's constants, such as `Image.BICUBIC`."""
    if isinstance(mode, int):
        from PIL.Image import Resampling

        if mode not in list(Resampling):
            raise ValueError(
                f"{mode} is no interpolation mode; if it is a width, write Resize((height, {mode}))"
            )
        return InterpolationMode[Resampling(mode).name]
    return InterpolationMode(mode)


def resize(image: Any, size: tuple[int, int], mode: InterpolationMode, antialias: bool) -> Any:
    """A Pillow image or a tensor (..., H, W), at the new (height, width)."""
    if not isinstance(image, Tensor):
        from PIL.Image import Resampling

        return image.resize(size[::-1], Resampling[mode.name.removesuffix("_EXACT")])

    if mode.name.startswith("NEAREST"):
        for axis in (-1, -2):
            shift = 0.5 if mode is InterpolationMode.NEAREST_EXACT else 0.0
            old, new = image.shape[axis], size[axis]
            places = (np.arange(new, dtype=np.float32) + shift) * np.float32(old / new)
            image = image.index_select(axis, from_numpy(places.astype(np.int64).clip(0, old - 1)))
        return image
    if mode not in (InterpolationMode.BILINEAR, InterpolationMode.BICUBIC):
        raise ValueError(f"{mode} works on Pillow images only; put Resize before ToTensor")

    result = image if image.dtype == dtypes.float64 else image.float()
    for axis in (-1, -2):
        if result.shape[axis] != size[axis]:
            result = _mix(result, axis, *_taps(result.shape[axis], size[axis], mode, antialias))
    if not image.dtype.is_floating_point:
        result = result.clamp(0, 255).round() if image.dtype == dtypes.uint8 else result.round()
    return result.to(image.dtype)


def _taps(
    old: int, new: int, mode: InterpolationMode, antialias: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Which old pixels each new pixel mixes, and their weights; both have shape (taps, new).

    A weight falls with the distance between the two pixels' centres. When shrinking, antialiasing
    widens that bump by the scale, so that every old pixel counts.
    """
    scale = old / new
    stretch = max(scale, 1.0) if antialias else 1.0
    reach = stretch * (1 if mode is InterpolationMode.BILINEAR else 2)
    centres = (np.arange(new) + 0.5) * scale - 0.5
    sources = np.floor(centres - reach) + 1 + np.arange(math.ceil(2 * reach))[:, None]
    distance = np.abs(sources - centres) / stretch
    if mode is InterpolationMode.BILINEAR:
        weights = np.maximum(1 - distance, 0)
    else:
        a = -0.5 if antialias else -0.75  # Keys' cubic, with Pillow's slope or with PyTorch's
        near = (a + 2) * distance**3 - (a + 3) * distance**2 + 1
        far = a * (distance - 1) * (distance - 2) ** 2
        weights = np.select([distance < 1, distance < 2], [near, far])
    if antialias:  # taps past the edge are dropped; without antialiasing they repeat the edge
        weights = weights * ((sources >= 0) & (sources < old))
    return sources.clip(0, old - 1).astype(np.int64), weights / weights.sum(0)


def _mix(image: Tensor, axis: int, sources: np.ndarray, weights: np.ndarray) -> Tensor:
    factors = as_tensor(weights if axis == -1 else weights[:, :, None], dtype=image.dtype)
    total = image.index_select(axis, from_numpy(sources[0])) * factors[0]
    for tap in range(1, len(sources)):
        total = total + image.index_select(axis, from_numpy(sources[tap])) * factors[tap]
    return total
