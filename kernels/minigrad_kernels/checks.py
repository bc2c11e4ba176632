"""The kernels index memory without checking, so each checks its arguments first, with these."""

from typing import Any

import numpy as np

from minigrad_kernels.geometry import Window


def expect_shape(name: str, array: Any, shape: tuple[int, ...]) -> None:
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, but has shape {array.shape}")


def expect_plane(window: Window) -> None:
    if type(window) is not Window or len(window.size) != 2:
        raise TypeError(f"window must be a Window over two axes, not {window!r}")


def pooled_shape(name: str, array: Any, window: Window, forward: bool) -> tuple[int, ...]:
    """The shape of a pooling kernel's result, once `array` is known to fit the window."""
    expect_plane(window)
    before, after = window.input_shape, window.output_shape
    expect_shape(name, array, array.shape[:2] + (before if forward else after))
    return array.shape[:2] + (after if forward else before)


def checked_winner(winner: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Winners of any integer dtype as a flat array of uint8 or int32, the two that kernels read."""
    expect_shape("winner", winner, shape)
    if winner.dtype.kind not in "iu":
        raise TypeError(f"winner must hold integers, not {winner.dtype}")
    if winner.dtype != np.uint8 and winner.dtype != np.int32:
        narrow = winner.astype(np.int32)
        winner = np.where(narrow == winner, narrow, -1)
    return winner.ravel()


def conv_shapes(
    batch: int, channels: int, outputs: int, window: Window, groups: int, **arrays: Any
) -> dict[str, tuple[int, ...]]:
    """The shapes of a convolution's three tensors, once those given are known to have them."""
    expect_plane(window)
    if groups < 1 or channels % groups or outputs % groups:
        raise ValueError(f"groups={groups} must divide the {channels} inputs and {outputs} outputs")
    shapes = {
        "x": (batch, channels, *window.input_shape),
        "weight": (outputs, channels // groups, *window.size),
        "grad": (batch, outputs, *window.output_shape),
    }
    for name, array in arrays.items():
        expect_shape(name, array, shapes[name])
    return shapes
