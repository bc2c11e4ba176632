"""Layers that take their input size from the first input, and then become the plain layer."""

from __future__ import annotations

from typing import Any, ClassVar

from minigrad.nn.conv import Conv1d, Conv2d, Conv3d, ConvLayer
from minigrad.nn.linear import Linear
from minigrad.nn.module import Module
from minigrad.nn.normalization import BatchNorm1d, BatchNorm2d, BatchNorm3d, BatchNormLayer
from minigrad.nn.parameter import UninitializedBuffer, UninitializedParameter
from minigrad.tensor import Tensor


class LazyLayer(Module):
    """Stands in front of a plain layer, its second base class, which it builds with 0 inputs."""

    size_name: ClassVar[str]

    def _defer(self, *names: str) -> None:
        for name in names:
            if (param := self._parameters.get(name)) is not None:
                self._parameters[name] = UninitializedParameter(param)
            elif (buffer := self._buffers.get(name)) is not None:
                self._buffers[name] = UninitializedBuffer(buffer, requires_grad=False)

    def _size_of(self, input: Tensor) -> int:
        """The value for the attribute `size_name`."""
        raise NotImplementedError

    def _shape_of(self, name: str) -> tuple[int, ...]:
        """The shape of a parameter or buffer, once the size is known."""
        raise NotImplementedError

    def _deferred(self) -> dict[str, UninitializedParameter]:
        tensors = self._parameters | self._buffers
        return {name: t for name, t in tensors.items() if isinstance(t, UninitializedParameter)}

    def has_uninitialized_params(self) -> bool:
        """Is the layer still without weights?"""
        return bool(self._deferred())

    def reset_parameters(self) -> None:
        """Draw fresh weights. Before the first input this must not move the random stream."""
        if getattr(self, self.size_name):
            super().reset_parameters()  # type: ignore[misc]

    def forward(self, input: Tensor) -> Tensor:
        setattr(self, self.size_name, self._size_of(input))
        if deferred := self._deferred():  # empty if a state dict has brought the weights
            for name, tensor in deferred.items():
                tensor.materialize(self._shape_of(name))
            self.reset_parameters()
        forward = super().forward
        if type(self).__module__ == __name__:  # a user's subclass keeps its own methods
            self.__class__ = type(self).__bases__[1]
        return forward(input)


class LazyLinear(LazyLayer, Linear):
    """`Linear` without `in_features`."""

    size_name = "in_features"

    def __init__(
        self, out_features: int, bias: bool = True, device: Any = None, dtype: Any = None
    ) -> None:
        super().__init__(0, out_features, bias, device, dtype)
        self._defer("weight", "bias")

    def _size_of(self, input: Tensor) -> int:
        return (input if self._deferred() else self.weight).shape[-1]

    def _shape_of(self, name: str) -> tuple[int, ...]:
        return (self.out_features, self.in_features) if name == "weight" else (self.out_features,)


class LazyConvLayer(LazyLayer, ConvLayer):
    size_name = "in_channels"

    def __init__(self, out_channels: int, kernel_size: Any, *args: Any, **options: Any) -> None:
        super().__init__(0, out_channels, kernel_size, *args, **options)
        self._defer("weight", "bias")

    def _size_of(self, input: Tensor) -> int:
        if not self._deferred():
            return self.weight.shape[1] * self.groups
        if input.ndim not in (self.rank + 1, self.rank + 2):
            raise RuntimeError(
                f"{type(self).__name__} takes a {self.rank + 1}D (unbatched) or {self.rank + 2}D "
                f"(batched) input, not one of shape {tuple(input.shape)}"
            )
        channels = input.shape[-self.rank - 1]
        if channels % self.groups:
            raise ValueError(f"in_channels={channels} must be divisible by groups={self.groups}")
        return channels

    def _shape_of(self, name: str) -> tuple[int, ...]:
        return self._weight_shape() if name == "weight" else (self.out_channels,)

    def _advice(self, input: Tensor) -> None:
        return None  # there is no in_channels to get wrong


class LazyConv1d(LazyConvLayer, Conv1d):
    """`Conv1d` without `in_channels`."""


class LazyConv2d(LazyConvLayer, Conv2d):
    """`Conv2d` without `in_channels`."""


class LazyConv3d(LazyConvLayer, Conv3d):
    """`Conv3d` without `in_channels`."""


class LazyBatchNormLayer(LazyLayer, BatchNormLayer):
    size_name = "num_features"

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(0, *args, **options)
        self._defer("weight", "bias", "running_mean", "running_var")

    def _size_of(self, input: Tensor) -> int:
        self._check_input(input)
        loaded = self.weight if self.affine else self.running_mean
        return input.shape[1] if self._deferred() or loaded is None else len(loaded)

    def _shape_of(self, name: str) -> tuple[int, ...]:
        return (self.num_features,)


class LazyBatchNorm1d(LazyBatchNormLayer, BatchNorm1d):
    """`BatchNorm1d` without `num_features`."""


class LazyBatchNorm2d(LazyBatchNormLayer, BatchNorm2d):
    """`BatchNorm2d` without `num_features`."""


class LazyBatchNorm3d(LazyBatchNormLayer, BatchNorm3d):
    """`BatchNorm3d` without `num_features`."""
