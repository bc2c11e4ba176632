"""How a pooling or convolution kernel cuts its work into blocks. sheet.pxd draws the picture.

The sizes depend on the shapes alone, never on the number of threads, so the bits do not either.
"""

import functools
from typing import Any, NamedTuple

import numpy as np

from minigrad_kernels.checks import expect_plane
from minigrad_kernels.geometry import Window

SHEET = 32_768  # about so many numbers fit the second-level cache, with room left for results


class Plan(NamedTuple):
    window: Window
    batch: int
    images: int  # a block of output is (images, rows, columns)...
    rows: int
    columns: int
    channels: int  # ...and a sheet holds its input for this many channels
    row_of: np.ndarray  # for each row of a plane, its input row, counted from the block's first
    first_row: np.ndarray  # for each kh, the row of the plane where that tap's view starts
    plane: int  # numbers in a plane


@functools.lru_cache(maxsize=256)
def plan_for(window: Window, batch: int, channels: int, least: int, most: int, taps: int) -> Plan:
    """Blocks of about `least` to `most` output positions, and sheets of at most `taps` taps."""
    expect_plane(window)
    height, width = window.output_shape
    most = max(16, min(most, SHEET // window.size[1]))
    columns = part_size(width, most)
    rows = part_size(height, most // width) if columns == width else 1
    whole = (rows, columns) == (height, width)
    images = part_size(batch, min(least, most) // (height * width)) if whole else 1

    row_of, first_row = _rows(window, rows)
    # An odd number of cache lines, so that the planes do not all compete for the same few.
    plane = (len(row_of) * images * columns // 16 + 2 | 1) * 16
    fitting = min(taps // window.taps, SHEET // (window.size[1] * plane))
    return Plan(
        window, batch, images, rows, columns, part_size(channels, fitting), row_of, first_row, plane
    )


def part_size(total: int, most: int) -> int:
    """The size that cuts `total` into near-equal parts of at most `most`, but at least 1."""
    parts = max(1, -(-total // max(1, most)))
    return max(1, -(-total // parts))


def _rows(window: Window, rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Lay out the input rows that a block reads, so that each tap finds its own one after another.

    Tap kh reads rows kh * dilation, + stride, + 2 * stride... Taps whose runs overlap share them.
    """
    stride = window.stride[0]
    starts = np.arange(window.size[0]) * window.dilation[0]
    taps = np.lexsort((starts, starts % stride))
    row_of: list[int] = []
    first_row = np.empty(len(starts), np.intp)
    for kh, start in zip(taps, starts[taps].tolist(), strict=True):
        overlaps = row_of and start <= row_of[-1] and (row_of[-1] - start) % stride == 0
        shared = (row_of[-1] - start) // stride + 1 if overlaps else 0
        first_row[kh] = len(row_of) - shared
        row_of += range(start + shared * stride, start + rows * stride, stride)
    return np.array(row_of, np.intp), first_row


@functools.lru_cache(maxsize=16)
def first_real_taps(window: Window) -> np.ndarray:
    """At each output position, the first tap past the low padding: it wins if none is larger."""
    cell: Any = window.cell  # its arithmetic works on arrays too
    taps = []
    for axis in range(2):
        positions, size = np.arange(window.output_shape[axis]), window.size[axis]
        tap = np.maximum(0, -(cell(axis, positions, 0) // window.dilation[axis]))
        real = (tap < size) & (cell(axis, positions, tap) < window.input_shape[axis])
        taps.append(np.where(real, tap, -window.taps))
    return np.maximum(0, taps[0][:, None] * window.size[1] + taps[1]).astype(np.int32)
