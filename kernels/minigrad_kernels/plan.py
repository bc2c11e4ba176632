"""Tables that the sliding kernels work from, made once for each geometry.

A Plan cuts a convolution into blocks; sheet.pxd draws the picture.
Its sizes depend on the shapes alone, never on the number of threads, so the bits do not either.
"""

import functools
import math
from typing import NamedTuple

import numpy as np

from minigrad_kernels.checks import expect_plane
from minigrad_kernels.geometry import LARGEST, Window
from minigrad_kernels.memory import scratch

SHEET = 32_768  # about so many numbers fit the second-level cache, with room left for results
TAPS = 160  # so many taps, a tile wide, fit the first-level cache
POSITIONS = 1024  # the most outputs in a block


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

    def scratch(self, team: int, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
        """For each thread, room for a sheet's numbers, and for its tables of offsets."""
        numbers = self.channels * self.window.size[1] * self.plane
        offsets = self.channels * self.window.taps + 2 * len(self.row_of) * self.images
        return scratch(team, numbers, dtype), scratch(team, offsets, np.intp)


@functools.lru_cache(maxsize=256)
def plan_for(window: Window, batch: int, channels: int, long_blocks: bool) -> Plan:
    """Cut an output into blocks: long ones for the weight gradient, as it sums lanes after each."""
    expect_plane(window)
    height, width = window.output_shape
    least, room = (POSITIONS, 2 * SHEET) if long_blocks else (POSITIONS // 4, SHEET)
    most = max(16, min(POSITIONS, room // window.size[1]))
    columns = part_size(width, most)
    rows = part_size(height, most // width) if columns == width else 1
    whole = (rows, columns) == (height, width)
    together = min(least, most) // (height * width) if whole else 1
    images = part_size(batch, 2 ** together.bit_length() // 2)  # batches are often powers of 2

    row_of, first_row = _rows(window, rows)
    # An odd number of cache lines, so that the planes do not all compete for the same few.
    plane = (len(row_of) * images * columns // 16 + 2 | 1) * 16
    fitting = min(TAPS // window.taps, room // (window.size[1] * plane))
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


def mirror(weight: np.ndarray, window: Window, groups: int, batch: int) -> tuple | None:
    """The input's gradient as a forward convolution of grad: (weight, window), if that is quicker.

    At stride 1 it is one, with each filter turned round, and inputs and outputs changing places.
    That writes each result once, where folding a sheet adds to it once for every tap.
    """
    outputs, inputs = len(weight) // groups, weight.shape[1]
    cells = math.prod(window.input_shape)
    turned = _mirrored_window(window) if cells else None
    if (
        turned is None
        or cells > 1.1 * math.prod(window.output_shape)  # it would mostly multiply padding
        or inputs < min(outputs, 16)  # too few results would share each sheet
        or batch * cells < 2048  # turning the filters would take longer than it saves
        or not np.isfinite(weight).all()  # the padding is not really there, so no inf * 0
    ):
        return None
    filters = weight.reshape(groups, outputs, inputs, window.taps).swapaxes(1, 2)[..., ::-1]
    return filters.copy().reshape(groups * inputs, outputs, *window.size), turned


@functools.lru_cache(maxsize=256)
def _mirrored_window(window: Window) -> Window | None:
    axes = zip(window.size, window.dilation, window.padding, strict=True)
    padding = tuple((d * (k - 1) - low, d * (k - 1) - high) for k, d, (low, high) in axes)
    if window.stride != (1, 1) or not 0 <= np.min(padding) <= np.max(padding) <= LARGEST:
        return None
    return Window(window.size, window.stride, padding, window.dilation, window.output_shape)


@functools.lru_cache(maxsize=64)
def taps_by_phase(window: Window) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each axis, which taps read a cell. That depends only on its phase, cell % stride.

    Gives (tap, shift) pairs sorted by phase, and where each phase's pairs start. The tap reads cell
    `q * stride + phase` at output position `q + shift`.
    """
    tables = []
    for axis, stride in enumerate(window.stride):
        offsets = np.arange(window.size[axis]) * window.dilation[axis] - window.padding[axis][0]
        taps = np.argsort(offsets % stride, kind="stable")
        pairs = np.stack([taps, -(offsets[taps] // stride)], axis=1).ravel()
        phases = np.arange(min(stride, max(2, window.input_shape[axis])) + 1)
        tables.append((pairs, np.searchsorted(offsets[taps] % stride, phases)))
    return tables
