"""Basic operations on an image, which is a Pillow image or a tensor (..., C, H, W)."""

from typing import Any

import numpy as np

from minigrad.nn import functional as F
from minigrad.ops.creation import from_numpy
from minigrad.tensor import Tensor

PADDING_MODES = ("constant", "edge", "reflect", "symmetric")


def is_pillow(image: Any) -> bool:
    from PIL import Image

    return isinstance(image, Image.Image)


def size_of(image: Any) -> tuple[int, int]:
    """(height, width)."""
    if isinstance(image, Tensor):
        if image.ndim < 2:
            raise TypeError(f"an image has shape (..., H, W), but got {tuple(image.shape)}")
        return image.shape[-2], image.shape[-1]
    if is_pillow(image):
        return image.height, image.width
    raise TypeError(
        f"an image must be a Pillow image or a tensor, but is of type {type(image).__name__}; "
        "put transforms.ToTensor() first"
    )


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    if isinstance(image, Tensor):
        return image[..., top : top + height, left : left + width]
    return image.crop((left, top, left + width, top + height))


def flip(image: Any, axis: int) -> Any:
    """Mirror left to right (axis -1) or top to bottom (axis -2)."""
    size_of(image)
    if isinstance(image, Tensor):
        return image.flip(axis)
    from PIL.Image import Transpose

    return image.transpose(Transpose.FLIP_LEFT_RIGHT if axis == -1 else Transpose.FLIP_TOP_BOTTOM)


def pad(image: Any, sides: tuple[int, ...], fill: Any = 0, mode: str = "constant") -> Any:
    """Add (left, top, right, bottom) pixels around an image. A negative amount cuts."""
    height, width = size_of(image)
    left, top, right, bottom = sides
    if not any(sides):
        return image
    if mode == "constant" and isinstance(image, Tensor):
        if isinstance(fill, tuple | list):
            raise TypeError(f"a tensor is padded with one number, but fill is {fill}")
        return F.pad(image, (left, right, top, bottom), value=fill)

    from PIL import Image, ImageOps

    if mode == "constant":
        colour = tuple(fill) if isinstance(fill, tuple | list) else (fill,) * len(image.getbands())
        colour = colour if image.mode == "F" else tuple(int(value) for value in colour)
        return ImageOps.expand(image, (left, top, right, bottom), _lone(colour))
    # The other modes copy pixels, so padding the row and column numbers says which to take.
    rows, columns = _sources(height, top, bottom, mode), _sources(width, left, right, mode)
    if isinstance(image, Tensor):
        return image[..., from_numpy(rows), :][..., from_numpy(columns)]
    padded = image.resize((len(columns), len(rows)))  # for its mode and its palette
    padded.frombytes(Image.fromarray(np.asarray(image)[rows][:, columns]).tobytes())
    return padded


def _lone(colour: tuple[Any, ...]) -> Any:
    return colour[0] if len(colour) == 1 else colour


def _sources(length: int, low: int, high: int, mode: Any) -> np.ndarray:
    kept = np.arange(max(-low, 0), length - max(-high, 0), dtype=np.int64)
    return np.pad(kept, (max(low, 0), max(high, 0)), mode)
