"""Where a sliding window goes: the one description that pooling, convolution and windows share."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterator
from dataclasses import dataclass, field

# Far beyond any real size, yet sums of a few products of two such numbers fit in 64 bits.
LARGEST = 2**31 - 1


@dataclass(frozen=True)
class Window:
    """A window that slides over an input. Every field has one entry per axis: (height, width).

    At output position i, tap k of the window reads cell `i * stride + k * dilation - low`, which
    is padding if it falls outside the input.
    """

    size: tuple[int, ...]
    stride: tuple[int, ...]
    padding: tuple[tuple[int, int], ...]  # (low, high): cells added before and after the input
    dilation: tuple[int, ...]
    input_shape: tuple[int, ...]  # (H, W)
    output_shape: tuple[int, ...] = field(init=False)  # (OH, OW)

    def __post_init__(self) -> None:
        """Check everything once, so that the kernels can trust a Window."""
        settle = object.__setattr__  # the way to set a field of a frozen record
        rank = len(self.input_shape)
        for name, least in (("input_shape", 0), ("size", 1), ("stride", 1), ("dilation", 1)):
            settle(self, name, _checked(name, getattr(self, name), rank, least))
        if len(self.padding) != rank:
            raise ValueError(f"padding={self.padding} must have {rank} (low, high) pairs")
        settle(self, "padding", tuple(_checked("padding", pair, 2, 0) for pair in self.padding))
        settle(self, "output_shape", tuple(map(self._output_size, range(rank))))
        if max((self.taps, *self.output_shape)) > LARGEST:
            raise ValueError(
                f"a window may have at most {LARGEST} taps, and as many positions along an axis, "
                f"but size={self.size} and the output would be {self.output_shape}"
            )

    def _output_size(self, axis: int) -> int:
        n, (low, high) = self.input_shape[axis], self.padding[axis]
        k, s, d = self.size[axis], self.stride[axis], self.dilation[axis]
        size = (n + low + high - d * (k - 1) - 1) // s + 1
        if size < 1:
            raise ValueError(
                f"the window does not fit axis {axis} of {self.input_shape}: the output size is "
                f"(input + low + high - dilation * (size - 1) - 1) // stride + 1 = "
                f"({n} + {low} + {high} - {d} * ({k} - 1) - 1) // {s} + 1 = {size}, and must be "
                f"at least 1"
            )
        return size

    @property
    def taps(self) -> int:
        """How many cells the window reads."""
        return math.prod(self.size)

    def cell(self, axis: int, position: int, tap: int) -> int:
        """The input cell that `tap` reads at output `position`. Padding is < 0 or >= the size."""
        return position * self.stride[axis] + tap * self.dilation[axis] - self.padding[axis][0]

    def cells(self, axis: int, position: int) -> Iterator[tuple[int, int]]:
        """(tap, cell) for each tap that reads a real cell, not padding, at output `position`."""
        for tap in range(self.size[axis]):
            cell = self.cell(axis, position, tap)
            if 0 <= cell < self.input_shape[axis]:
                yield tap, cell


def _checked(name: str, values: tuple[int, ...], count: int, least: int) -> tuple[int, ...]:
    numbers = tuple(map(operator.index, values))
    if len(numbers) != count:
        raise ValueError(f"{name}={values} must have {count} entries")
    if not all(least <= number <= LARGEST for number in numbers):
        raise ValueError(f"{name}={values} must be at least {least} and at most {LARGEST}")
    return numbers
