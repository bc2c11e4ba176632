"""Attention: each query takes an average of the values, weighted by how well their keys match."""

from __future__ import annotations

import math

from minigrad import dtypes
from minigrad.nn.functional.noise import dropout
from minigrad.ops.cast import widen
from minigrad.ops.creation import arange
from minigrad.tensor import Tensor


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Tensor:
    """softmax(query · keyᵀ · scale + mask) · value, where scale is 1/√E unless given.

    The query is (*, L, E), the key (*, S, E), the value (*, S, V) and the result (*, L, V).
    `attn_mask` broadcasts to (*, L, S): True where a query may look, or floats to add. With
    `is_causal`, query i sees keys 0 to i. A query that may see no key gives zeros. With
    `enable_gqa`, neighbouring query heads (axis -3) share one head of keys and values.
    """
    if not (query.dtype is key.dtype is value.dtype and query.dtype.is_floating_point):
        raise RuntimeError(
            "query, key and value must have one floating-point dtype, "
            f"not {query.dtype}, {key.dtype} and {value.dtype}"
        )
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise RuntimeError("query, key and value must have at least 2 dimensions: (length, size)")
    if is_causal and attn_mask is not None:
        raise RuntimeError("give attn_mask or is_causal=True, not both: fold one into the other")
    if enable_gqa:
        key, value = share_heads(key, query.shape[-3]), share_heads(value, query.shape[-3])
    if scale is None:
        scale = 1 / math.sqrt(max(query.shape[-1], 1))

    scores = (widen(query) * scale) @ widen(key).transpose(-2, -1)
    if is_causal:
        future = arange(key.shape[-2]) > arange(query.shape[-2]).unsqueeze(1)
        scores = scores.masked_fill(future, -math.inf)
    weights = scores.softmax(-1) if attn_mask is None else masked_softmax(scores, attn_mask)
    return (dropout(weights, dropout_p) @ widen(value)).to(query.dtype)


def masked_softmax(scores: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype is dtypes.bool_:
        scores = scores.masked_fill(~mask, -math.inf)
    elif mask.dtype.is_floating_point:
        scores = scores + mask.to(scores.dtype).expand(scores.shape)
    else:
        raise RuntimeError(f"attn_mask must be boolean or floating-point, not {mask.dtype}")
    blind = (scores == -math.inf).all(-1, keepdim=True)  # softmax would give these rows 0 / 0
    return scores.masked_fill(blind, 0).softmax(-1).masked_fill(blind, 0)


def share_heads(x: Tensor, heads: int) -> Tensor:
    if heads % x.shape[-3]:
        raise RuntimeError(f"{heads} query heads cannot share {x.shape[-3]} key and value heads")
    return x.index_select(-3, arange(heads) // (heads // x.shape[-3]))
