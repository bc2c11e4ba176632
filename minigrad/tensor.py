"""Tensor: an array with a gradient and a history, whose methods are the ops."""

from __future__ import annotations

from typing import Any

import numpy as np

from minigrad.autograd import hooks
from minigrad.autograd.knot import wrap
from minigrad.autograd.tracked import Tracked
from minigrad.ops import arithmetic, cast, indexing, inplace
from minigrad.ops import shape as shaping


class Tensor(Tracked):
    """An n-dimensional array that remembers how it was computed."""

    __array_priority__ = 1000  # so that NumPy leaves `array * tensor` to us
    __hash__ = object.__hash__

    def __init__(self, data: Any = ()) -> None:
        self._start(np.array(data, np.float32), [0])

    @property
    def shape(self) -> tuple[int, ...]:
        return self._array.shape

    @property
    def ndim(self) -> int:
        return self._array.ndim

    def new_zeros(self, shape: Any) -> Tensor:
        return wrap(np.zeros(shape, self._array.dtype))

    def __repr__(self) -> str:
        return f"tensor({self._array})"

    register_hook = hooks.register_hook
    retain_grad = hooks.retain_grad
    retains_grad = property(hooks.retains_grad)

    to = cast.cast
    clone = cast.clone
    copy_ = inplace.copy_

    add = __add__ = __radd__ = arithmetic.add
    sub = __sub__ = arithmetic.sub
    mul = __mul__ = __rmul__ = arithmetic.mul
    div = __truediv__ = arithmetic.div
    neg = __neg__ = arithmetic.neg
    add_ = __iadd__ = inplace.in_place(arithmetic.add, saves_input=False)
    sub_ = __isub__ = inplace.in_place(arithmetic.sub, saves_input=False)
    mul_ = __imul__ = inplace.in_place(arithmetic.mul)
    div_ = __itruediv__ = inplace.in_place(arithmetic.div)

    reshape = shaping.reshape
    view = shaping.view
    view_as = shaping.view_as
    flatten = shaping.flatten
    unsqueeze = shaping.unsqueeze
    permute = shaping.permute
    transpose = shaping.transpose
    expand = shaping.expand

    __getitem__ = indexing.getitem
    __setitem__ = indexing.setitem
    index_put = indexing.index_put
