"""Resizing, one axis at a time: each new cell is a weighted sum of a few old ones."""

from __future__ import annotations

import math
import operator
from collections.abc import Sequence

import numpy as np

from minigrad.nn.functional.arguments import Sizes, each_axis
from minigrad.ops.adaptive import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d
from minigrad.ops.cast import widen
from minigrad.ops.creation import from_numpy
from minigrad.tensor import Tensor

# The modes that blend neighbours, and how many axes each is for. The others take any number.
BLENDING = {"linear": 1, "bilinear": 2, "bicubic": 2, "trilinear": 3}
MODES = ("nearest", "nearest-exact", "area", *BLENDING)


def interpolate(
    input: Tensor,
    size: Sizes | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
) -> Tensor:
    """Resize the 1 to 3 axes after (N, C), to `size` or by `scale_factor`.

    `mode` is "nearest", "nearest-exact", "area", "linear", "bilinear", "bicubic" or "trilinear".
    In the last four, the outer edges of the old and new grids line up, or with `align_corners`
    the centres of their corner cells.
    """
    check_mode(input, mode, align_corners, antialias)
    sizes, steps = new_grid(tuple(input.shape), size, scale_factor, bool(recompute_scale_factor))
    # Asking for the memory, without touching it, refuses a hopeless size before any work is done.
    np.empty((max(input.shape[0] * input.shape[1], 1), *sizes), np.float32)
    if mode == "area":
        pools = (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)
        return pools[len(sizes) - 1](input, sizes)
    x = widen(input) if mode in BLENDING else input
    for axis, (count, step) in enumerate(zip(sizes, steps, strict=True), start=2):
        if mode in BLENDING:
            x = blend(x, axis, count, step, mode == "bicubic", bool(align_corners))
        else:
            x = nearest(x, axis, count, step, mode == "nearest-exact")
    return x.to(input.dtype)


def nearest(x: Tensor, axis: int, count: int, step: float, exact: bool) -> Tensor:
    """New cell i copies old cell ⌊i · step⌋, or if `exact`, the one under its centre."""
    n = x.shape[axis]
    # In float32, as in PyTorch: at a boundary the rounding decides which cell it is.
    places = (np.arange(count, dtype=np.float32) + 0.5 * exact) * np.float32(step)
    cells = np.minimum(places.astype(np.int64), n - 1)
    repeats = count // n
    if repeats > 1 and np.array_equal(cells, np.arange(n * repeats) // repeats):
        # A plain repeat, whose backward is a sum: much quicker than adding cells by index.
        shape = (*x.shape[: axis + 1], repeats, *x.shape[axis + 1 :])
        return x.unsqueeze(axis + 1).expand(shape).flatten(axis, axis + 1).contiguous()
    return x.index_select(axis, from_numpy(cells))


def blend(x: Tensor, axis: int, count: int, step: float, cubic: bool, corners: bool) -> Tensor:
    """New cell i mixes the 2 old cells around its centre, or 4 if `cubic`. The edges repeat."""
    n = x.shape[axis]
    if count == n and not cubic:  # as in PyTorch, whatever the step
        return x.clone()
    i = np.arange(count, dtype=x.dtype._numpy)
    places = i * ((n - 1) / max(count - 1, 1)) if corners else (i + 0.5) * step - 0.5
    terms = []
    for offset in (-1, 0, 1, 2) if cubic else (0, 1):
        cells = np.floor(places) + offset
        distance = np.abs(places - cells)
        weights = cubic_weight(distance) if cubic else 1 - distance
        values = x.index_select(axis, from_numpy(cells.clip(0, n - 1).astype(np.int64)))
        terms.append(values * from_numpy(weights.reshape(-1, *[1] * (x.ndim - axis - 1))))
    return sum(terms[1:], terms[0])


def cubic_weight(d: np.ndarray, a: float = -0.75) -> np.ndarray:
    """Keys's kernel: 1 at distance 0, and 0 at distances 1 and 2, with slope `a` at 1."""
    return np.where(d <= 1, (d - 1) * ((a + 2) * d * d - d - 1), a * (d - 1) * (d - 2) ** 2)


def new_grid(
    shape: tuple[int, ...],
    size: Sizes | None,
    scale_factor: float | Sequence[float] | None,
    recompute: bool,
) -> tuple[tuple[int, ...], list[float]]:
    """For each axis, the number of new cells, and the width of one in old cells."""
    old = shape[2:]
    if (size is None) == (scale_factor is None):
        raise ValueError(f"give one of size and scale_factor, not {size} and {scale_factor}")
    if size is not None and recompute:
        raise ValueError("recompute_scale_factor needs a scale_factor, not a size")
    given = each_axis(scale_factor if size is None else size, len(old))
    if len(given) != len(old):
        raise ValueError(f"{given} should have a value for each axis after (N, C) of {shape}")
    if size is None:
        sizes = tuple(math.floor(n * factor) for n, factor in zip(old, given, strict=True))
    else:
        sizes = tuple(map(operator.index, given))
    if min(*old, *sizes) < 1:
        raise RuntimeError(f"cannot resize {old} to {sizes}: every size must be at least 1")
    if size is None and not recompute:
        return sizes, [1 / factor for factor in given]
    return sizes, [n / count for n, count in zip(old, sizes, strict=True)]


def check_mode(input: Tensor, mode: str, align_corners: bool | None, antialias: bool) -> None:
    if mode not in MODES:
        raise NotImplementedError(f"interpolate has the modes {MODES}, not {mode!r}")
    if antialias:
        raise NotImplementedError("interpolate does not have antialias=True: shrink with 'area'")
    ndims = [BLENDING[mode] + 2] if mode in BLENDING else [3, 4, 5]
    if input.ndim not in ndims:
        raise NotImplementedError(
            f"mode {mode!r} takes an input of {' or '.join(map(str, ndims))} dimensions, with N "
            f"and C first, not one of shape {tuple(input.shape)}"
        )
    if mode not in BLENDING and align_corners is not None:
        raise ValueError(f"align_corners is for the modes {tuple(BLENDING)}, not {mode!r}")
    if mode in BLENDING and not input.dtype.is_floating_point:
        raise RuntimeError(f"mode {mode!r} takes floats, not {input.dtype}: call .float() first")
