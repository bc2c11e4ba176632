"""Reading an argument that is one number, or one number for each axis."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

Sizes = int | Sequence[int]


def each_axis(value: Any, rank: int) -> tuple[Any, ...]:
    """`value` as a tuple, with a single number repeated for each of `rank` axes."""
    return tuple(value) if isinstance(value, Iterable) else (value,) * rank
