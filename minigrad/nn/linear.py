"""Layers that are one matrix: multiplied by, or looked up in."""

from __future__ import annotations

import math
from typing import Any, Self

from minigrad.nn import functional as F
from minigrad.nn import init
from minigrad.nn.explain import would_fit
from minigrad.nn.module import Module
from minigrad.nn.parameter import Parameter
from minigrad.ops.creation import empty
from minigrad.tensor import Tensor


class Linear(Module):
    """y = x Wᵀ + b, from (*, in_features) to (*, out_features). W is (out, in)."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self.in_features = in_features
        self.out_features = out_features
        self.weight = Parameter(empty(out_features, in_features, device=device, dtype=dtype))
        self.register_parameter(
            "bias", Parameter(empty(out_features, dtype=dtype)) if bias else None
        )
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw fresh weights, evenly within ±1/√in_features."""
        init._reset_affine(self.weight, self.bias)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        return f"{self._settings('in_features', 'out_features')}, bias={self.bias is not None}"

    def _advice(self, input: Tensor) -> str | None:
        if input.ndim == 0:
            return None
        advice = would_fit("in_features", self.in_features, input.shape[-1])
        if advice and input.ndim > 2:
            advice += (
                " If these are images, put nn.Flatten() before the layer: "
                f"then in_features={math.prod(input.shape[1:])} would fit."
            )
        return advice


class Embedding(Module):
    """A table of learned vectors: integers of shape (*) pick rows, giving (*, embedding_dim).

    Row `padding_idx` starts as zeros and gets no gradient.
    """

    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        scale_grad_by_freq: bool = False,
        sparse: bool = False,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if padding_idx is not None:
            if not -num_embeddings <= padding_idx < num_embeddings:
                raise AssertionError(
                    f"padding_idx {padding_idx} is not among {num_embeddings} rows"
                )
            padding_idx %= num_embeddings
        self.num_embeddings = num_embeddings
        self.embedding_dim = embedding_dim
        self.padding_idx = padding_idx
        self.max_norm = max_norm
        self.norm_type = norm_type
        self.scale_grad_by_freq = scale_grad_by_freq
        self.sparse = sparse
        shape = (num_embeddings, embedding_dim)
        table = empty(shape, device=device, dtype=dtype) if _weight is None else _weight
        if table.shape != shape:
            raise AssertionError(f"the table should have shape {shape}, not {tuple(table.shape)}")
        self.weight = Parameter(table, requires_grad=not _freeze)
        if _weight is None:
            self.reset_parameters()

    @classmethod
    def from_pretrained(
        cls, embeddings: Tensor, freeze: bool = True, *args: Any, **options: Any
    ) -> Self:
        """A layer around an existing table. The other arguments are the constructor's."""
        if embeddings.ndim != 2:
            raise AssertionError(f"a table has 2 dimensions, not shape {tuple(embeddings.shape)}")
        options |= {"_weight": embeddings, "_freeze": freeze}
        return cls(embeddings.shape[0], embeddings.shape[1], *args, **options)

    def reset_parameters(self) -> None:
        """Draw fresh vectors from the standard normal distribution."""
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight.detach()[self.padding_idx])

    def forward(self, input: Tensor) -> Tensor:
        options = (self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse)
        return F.embedding(input, self.weight, self.padding_idx, *options)

    def extra_repr(self) -> str:
        changed = self._settings(
            padding_idx=None, max_norm=None, norm_type=2, scale_grad_by_freq=False, sparse=False
        )
        return f"{self.num_embeddings}, {self.embedding_dim}, {changed}".removesuffix(", ")

    def _advice(self, input: Tensor) -> str | None:
        if input.dtype.is_floating_point or input.numel() == 0:
            return None
        needed = max(self.num_embeddings, int(input.max()) + 1)
        return would_fit("num_embeddings", self.num_embeddings, needed)
