"""Masked softmax. README.md has the task; `minigrad check` tries your work."""

import numpy as np


def masked_softmax(scores, mask):
    """Softmax along the last axis, over the places where `mask` is True; 0 at the others.

    `scores` is a float array (..., n), and `mask` is a boolean array that broadcasts to it.
    """
    # BEGIN SOLUTION
    kept = np.where(mask, scores, -np.inf)
    largest = kept.max(axis=-1, keepdims=True)
    weights = np.exp(kept - np.where(largest == -np.inf, 0, largest))
    total = weights.sum(axis=-1, keepdims=True)
    return weights / np.where(total == 0, 1, total)
    # END SOLUTION


def masked_softmax_backward(grad, y):
    """The gradient of the loss by the scores.

    `y` is what `masked_softmax` returned, and `grad` is the gradient by y. All three are (..., n).
    """
    # BEGIN SOLUTION
    return y * (grad - (grad * y).sum(axis=-1, keepdims=True))
    # END SOLUTION


def causal_mask(lengths, size):
    """A boolean array (B, size, size): may word i of sentence b look at its word j?

    `lengths` is an integer array (B,). Sentence b has lengths[b] words, and then padding.
    """
    # BEGIN SOLUTION
    i, j = np.arange(size)[:, None], np.arange(size)
    return (j <= i) & (i < lengths[:, None, None])
    # END SOLUTION


def attention(queries, keys, values, mask):
    """For each query, a weighted mean of the values whose keys it may look at.

    queries is (B, I, D), keys (B, J, D), values (B, J, E) and mask (B, I, J). Returns (B, I, E).
    """
    # BEGIN SOLUTION
    scores = queries @ keys.swapaxes(-1, -2) / queries.shape[-1] ** 0.5
    return masked_softmax(scores, mask) @ values
    # END SOLUTION
