"""What ops along an axis share: their arguments, and the (outer, n, inner) view for the kernels."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numpy as np

from minigrad import dtypes
from minigrad.autograd.knot import is_tensor
from minigrad.ops.axes import around

if TYPE_CHECKING:
    from minigrad.tensor import Tensor

Dims = int | Sequence[int] | None
Op = TypeVar("Op", bound=Callable[..., Any])


def numpy_spelling(op: Op) -> Op:
    """Let `op` take NumPy's `axis` and `keepdims` for `dim` and `keepdim`."""

    @functools.wraps(op)
    def spelled(*args: Any, **kwargs: Any) -> Any:
        check_tensors(op.__name__, input=args[0] if args else kwargs.get("input"))
        for theirs, ours in (("axis", "dim"), ("keepdims", "keepdim")):
            if theirs in kwargs:
                if ours in kwargs:
                    raise TypeError(f"{op.__name__}: give {ours} or {theirs}, not both")
                kwargs[ours] = kwargs.pop(theirs)
        if kwargs.pop("out", None) is not None:
            raise TypeError(f"{op.__name__}: minigrad has no out= option. Use the result instead.")
        return op(*args, **kwargs)

    return cast(Op, spelled)


def check_tensors(op: str, **arguments: object) -> None:
    for name, argument in arguments.items():
        if not is_tensor(argument):
            raise TypeError(f"{op}: {name} must be a Tensor, not {type(argument).__name__}")


def check_floating(op: str, tensor: Tensor, error: type[Exception] = NotImplementedError) -> None:
    if not tensor.dtype.is_floating_point:
        raise error(f"{op} needs a floating-point tensor, not {tensor.dtype}. Call .float() first.")


def check_same_dtype(op: str, **tensors: Tensor | None) -> dtypes.dtype:
    """The one dtype of the tensors that are given. Products do not promote."""
    given = {name: tensor for name, tensor in tensors.items() if tensor is not None}
    check_tensors(op, **given)
    dtype, *others = {tensor.dtype for tensor in given.values()}
    if others:
        found = ", ".join(f"{name} is {tensor.dtype}" for name, tensor in given.items())
        raise RuntimeError(f"{op}: the tensors must have the same dtype, but {found}")
    return dtype


def lines(array: np.ndarray, first: int, last: int | None = None) -> np.ndarray:
    """`array` as a kernel wants it: (outer, n, inner), contiguous, and in a dtype that it takes."""
    dtype = dtypes.working(dtypes.FROM_NUMPY[array.dtype])._numpy
    if array.dtype != dtype or not (array.flags.c_contiguous and array.flags.aligned):
        array = array.astype(dtype, order="C")
    return array.reshape(around(array.shape, first, last))


def narrowed(array: np.ndarray, shape: Sequence[int], like: Tensor) -> np.ndarray:
    """A kernel's result in `shape`, rounded to the dtype of `like`."""
    return array.reshape(shape).astype(like._array.dtype, copy=False)


def runs(axes: tuple[int, ...]) -> list[tuple[int, int]]:
    """(first, last) for each run of neighbouring axes, which a kernel can take as one, last first."""
    firsts = [axis for axis in axes if axis - 1 not in axes]
    lasts = [axis for axis in axes if axis + 1 not in axes]
    return list(zip(firsts, lasts, strict=True))[::-1] or [(0, 0)]  # a 0-d tensor is one line


def reduced(shape: Sequence[int], axes: Sequence[int], keepdim: bool = True) -> tuple[int, ...]:
    """What is left of `shape` when `axes` are reduced: to size 1, or away."""
    if keepdim:
        return tuple([1 if axis in axes else size for axis, size in enumerate(shape)])
    return tuple([size for axis, size in enumerate(shape) if axis not in axes])


def merged(input: Tensor, axes: tuple[int, ...]) -> tuple[Tensor, int, int]:
    """`input` with `axes` as neighbours, moved only if need be, and the first and last of them."""
    if len(runs(axes)) == 1:
        return input, *runs(axes)[0]
    others = [axis for axis in range(input.ndim) if axis not in axes]
    return input.permute(*others, *axes), len(others), input.ndim - 1
