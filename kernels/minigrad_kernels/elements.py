"""Facts about the kernels' number types, shared by twins and kernels."""

import numpy as np


def wide(dtype: np.dtype) -> np.dtype:
    """The type that long sums are kept in: float64, or int64 for integers."""
    return np.dtype(np.float64 if dtype.kind == "f" else np.int64)


def worst(dtype: np.dtype, largest: bool) -> float:
    """The value that never wins a search for the largest number, or for the smallest."""
    if dtype.kind == "f":
        return -np.inf if largest else np.inf
    return np.iinfo(dtype).min if largest else np.iinfo(dtype).max


def winner_type(taps: int) -> np.dtype:
    """The type that numbers the taps of a window: a byte, unless there are too many."""
    return np.dtype(np.uint8 if taps <= 256 else np.int32)
