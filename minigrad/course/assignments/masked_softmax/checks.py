"""The checks for masked softmax. Run them with `minigrad check`."""

import numpy as np

from minigrad.course import assert_close, part

ENDS = np.array([True, False, True])
# BEGIN HIDDEN TESTS
SHAPES = [((6,), (6,)), ((4, 5), (4, 5)), ((3, 3), (3,)), ((2, 3, 4, 5), (2, 1, 4, 5))]


def reference(scores, mask):
    y, mask = np.zeros(scores.shape), np.broadcast_to(mask, scores.shape)
    for row in np.ndindex(scores.shape[:-1]):
        kept = scores[row][mask[row]].astype(np.float64)
        with np.errstate(over="ignore"):
            y[row][mask[row]] = [1 / np.exp(kept - score).sum() for score in kept]
    return y


def cases():
    """Scores, and masks that keep at least one place of each row."""
    random = np.random.default_rng(0)
    for shape, mask_shape in SHAPES:
        for dtype in (np.float64, np.float32):
            mask = random.random(mask_shape) < 0.6
            mask[..., 1], mask[..., 2] = True, False
            yield random.normal(size=shape).astype(dtype), mask


def compare(work, scores, mask, kind):
    what = f"{kind}, {scores.dtype} of shape {scores.shape} under a mask of shape {mask.shape}"
    copies = scores.copy(), mask.copy()
    y = work.masked_softmax(*copies)
    assert_close(y, reference(scores, mask), what, rtol=1e-4, atol=1e-7)
    assert not np.where(mask, 0, y).any(), f"{what}: a masked place is not exactly 0"
    assert y.dtype == scores.dtype, f"{what}: the result is {y.dtype}"
    assert np.array_equal(copies[0], scores, equal_nan=True), f"{what}: the scores were changed"
    assert np.array_equal(copies[1], mask), f"{what}: the mask was changed"


# END HIDDEN TESTS


@part(2)
def forward(work):
    """Forward."""
    y = work.masked_softmax(np.array([0.0, 9.0, 0.0]), ENDS)
    assert_close(y, [0.5, 0, 0.5], "[0, 9, 0] with the middle masked")
    y = work.masked_softmax(np.log(np.array([[1, 2, 3], [4, 5, 1]], np.float32)), ENDS)
    assert_close(y, [[0.25, 0, 0.75], [0.8, 0, 0.2]], "two rows under one mask")
    assert y.dtype == np.float32, f"float32 went in, but {y.dtype} came out"
    # BEGIN HIDDEN TESTS
    for scores, mask in cases():
        compare(work, scores, mask, "ordinary scores")
    # END HIDDEN TESTS


@part(2)
def extreme_scores(work):
    """Huge scores, and anything at all under the mask."""
    for scores in ([1e3, 0, 1e3], [-1e12, 0, -1e12], [1, 1e6, 1], [1, np.nan, 1]):
        y = work.masked_softmax(np.array(scores), ENDS)
        assert_close(y, [0.5, 0, 0.5], f"{scores} with the middle masked")
    # BEGIN HIDDEN TESTS
    for scores, mask in cases():
        offsets = np.resize([2000, -2000, 0], (*scores.shape[:-1], 1)).astype(scores.dtype)
        compare(work, scores + offsets, mask, "rows of very different sizes")
        compare(work, (np.abs(scores) + 1) * -1e36, mask, "hugely negative scores")
        for litter in (1e30, np.inf, -np.inf, np.nan):
            compare(work, np.where(mask, scores, litter), mask, f"{litter} under the mask")
    # END HIDDEN TESTS


@part(1)
def empty_rows(work):
    """Rows that are masked altogether."""
    y = work.masked_softmax(np.ones((2, 2)), np.array([[False, False], [True, True]]))
    assert_close(y, [[0, 0], [0.5, 0.5]], "an empty row above a full one")
    # BEGIN HIDDEN TESTS
    for scores, mask in cases():
        mask[0] = False
        compare(work, scores, mask, "some empty rows")
        compare(work, scores, np.zeros_like(mask), "only empty rows")
    # END HIDDEN TESTS


@part(3)
def backward(work):
    """Backward."""
    result = work.masked_softmax_backward(np.array([4.0, 7.0, 0.0]), np.array([0.25, 0, 0.75]))
    assert_close(result, [0.75, 0, -0.75], "the gradient for y=[0.25, 0, 0.75], grad=[4, 7, 0]")
    y = np.full((2, 100_000), 1e-5)
    assert_close(work.masked_softmax_backward(np.ones_like(y), y), 0 * y, "two long rows")
    # BEGIN HIDDEN TESTS
    for scores, mask in cases():
        y = reference(scores, mask)
        grad = np.random.default_rng(1).normal(size=y.shape)
        jacobians = y[..., None] * (np.eye(y.shape[-1]) - y[..., None, :])
        copies = grad.copy(), y.copy()
        result = work.masked_softmax_backward(*copies)
        assert_close(result, (grad[..., None] * jacobians).sum(-2), f"the gradient for {y.shape}")
        assert all(map(np.array_equal, copies, (grad, y))), "an input was changed"
    # END HIDDEN TESTS


@part(1)
def causal(work):
    """The mask of a padded batch."""
    mask = work.causal_mask(np.array([2]), 3)
    assert_close(mask, [[[1, 0, 0], [1, 1, 0], [0, 0, 0]]], "causal_mask([2], 3)")
    assert mask.dtype == bool, f"the mask should be boolean, not {mask.dtype}"
    # BEGIN HIDDEN TESTS
    for lengths, size in (([4, 0, 1, 3], 4), ([1], 1), ([2, 5], 7)):
        expected = [np.pad(np.tri(length), (0, size - length)) for length in lengths]
        result = work.causal_mask(np.array(lengths), size)
        assert_close(result, expected, f"causal_mask({lengths}, {size})")
    # END HIDDEN TESTS


@part(1)
def attending(work):
    """Attention."""
    queries = np.full((1, 1, 4), np.log(3) / 2)
    keys = np.array([[[0.0] * 4, [9.0] * 4, [1.0] * 4]])
    values = np.array([[[4.0], [100.0], [8.0]]])
    result = work.attention(queries, keys, values, ENDS.reshape(1, 1, 3))
    assert_close(result, [[[7]]], "attention whose weights should be [0.25, 0, 0.75]")
    # BEGIN HIDDEN TESTS
    random = np.random.default_rng(2)
    queries, keys, values = (random.normal(size=s) for s in ((2, 3, 5), (2, 4, 5), (2, 4, 6)))
    mask = random.random((2, 3, 4)) < 0.6
    mask[..., 0] = True
    weights = reference(np.einsum("bid,bjd->bij", queries, keys) / np.sqrt(5), mask)
    result = work.attention(queries, keys, values, mask)
    assert_close(result, np.einsum("bij,bje->bie", weights, values), "attention on a batch")
    # END HIDDEN TESTS
