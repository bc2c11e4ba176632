import itertools
import math
from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
from tests.ops.shorthand import check, floats, gradient


def windows(shape, window, stride, padding, dilation):
    """The definition: the output's shape, and the real cells of each window in row-major order."""
    axes = []
    for n, k, s, (low, high), d in zip(shape, window, stride, padding, dilation, strict=True):
        starts = range(-low, n + high - (k - 1) * d, s)
        axes.append([[c for c in range(at, at + k * d, d) if 0 <= c < n] for at in starts])
    cells = [list(itertools.product(*spans)) for spans in itertools.product(*axes)]
    return tuple(map(len, axes)), cells


def winner(x, cells, sign):
    """The last NaN, or else the last of the largest (sign 1) or of the smallest (sign -1)."""
    return max(cells, key=lambda c: (1, 0, c) if x[c] != x[c] else (0, sign * x[c], c))


def geometries(seed, pool):
    """Random arrays of every rank up to 4, with values from `pool`, and a window that fits."""
    rng = np.random.default_rng(seed)
    for rank in [0, *[1, 2, 3, 4] * 12]:
        shape, window, stride, dilation = rng.integers(1, [[6], [4], [4], [3]], (4, rank)).tolist()
        padding = rng.integers(0, 3, (rank, 2)).tolist()
        for axis in range(rank):
            span = (window[axis] - 1) * dilation[axis] + 1
            padding[axis][1] += max(0, span - shape[axis] - sum(padding[axis]))
        geometry = window, stride, padding, dilation
        yield np.asarray(rng.choice(pool, shape)), geometry, *windows(shape, *geometry)


FINITE, ODD = [-2.0, -0.5, 0.0, 1.0, 1.0, 2.0], [-1.0, 0.0, 1.0, 1.0, 1.0, inf, -inf, -inf, nan]


@pytest.mark.parametrize("pool", [FINITE, ODD, [-2, -1, 0, 1, 2], [False, True]], ids=str)
def test_sum_mean_and_prod_against_the_definition(pool):
    for x, geometry, shape, cells in geometries(0, pool):
        values = [[x[c].item() for c in window] for window in cells]
        sums = np.reshape([sum(v) for v in values], shape)
        check(mg.window_sum(mg.tensor(x), *geometry), sums)
        check(mg.window_mean(mg.tensor(x), *geometry), sums / math.prod(geometry[0]))
        products = np.reshape([math.prod(v) for v in values], shape)
        check(mg.window_prod(mg.tensor(x), *geometry), products)


def test_gradients_of_sum_and_prod_against_the_definition():
    for x, geometry, shape, cells in geometries(1, FINITE):
        weights = np.arange(1.0, len(cells) + 1)
        of_sum, of_prod = np.zeros_like(x), np.zeros_like(x)
        for weight, window in zip(weights, cells, strict=True):
            for cell in window:
                of_sum[cell] += weight
                of_prod[cell] += weight * math.prod(x[c] for c in window if c != cell)
        for op, expected in ((mg.window_sum, of_sum), (mg.window_prod, of_prod)):
            leaf = mg.tensor(x, requires_grad=True)
            op(leaf, *geometry).backward(mg.tensor(weights.reshape(shape)))
            check(leaf.grad, expected)


@pytest.mark.parametrize("pool", [FINITE, ODD], ids=str)
@pytest.mark.parametrize(("name", "sign"), [("max", 1), ("min", -1)])
def test_extremes_their_gradients_and_scatters_against_the_definition(name, sign, pool):
    for x, geometry, shape, cells in geometries(2, pool):
        source = mg.arange(1, len(cells) + 1, dtype=mg.float64).reshape(shape)
        best, scattered = np.full(len(cells), -sign * inf), np.zeros_like(x)
        for j, window in enumerate(cells):
            if window:
                best[j] = x[winner(x, window, sign)]
                scattered[winner(x, window, sign)] += j + 1
        leaf = mg.tensor(x, requires_grad=True)
        y = getattr(mg, f"window_{name}")(leaf, *geometry)
        y.backward(source)
        check(y, best.reshape(shape))
        check(leaf.grad, scattered)
        check(getattr(leaf, f"window_scatter_{name}")(source, 7, *geometry), scattered + 7)


def test_the_scatter_examples():
    x = mg.tensor([[7, 2, 5, 3, 8], [3, 8, 9, 3, 4], [1, 5, 7, 5, 6], [0, 6, 2, 10, 2]])
    source = mg.tensor([[2, 6], [3, 1]])
    largest = [[0, 0, 0, 0, 0], [0, 0, 8, 0, 0], [0, 0, 3, 0, 0], [0, 0, 0, 1, 0]]
    smallest = [[0, 2, 0, 0, 0], [0, 0, 0, 6, 0], [0, 0, 0, 0, 0], [3, 0, 0, 0, 1]]
    check(mg.window_scatter_max(x, source, 0, (2, 3), 2), largest)
    check(mg.window_scatter_min(x, source, 0, (2, 3), 2), smallest)


def test_padding_never_wins_a_scatter_and_an_empty_window_adds_nothing():
    source, geometry = floats([1, 2, 4, 8]), ((2,), 1, [(2, 1)])
    check(mg.window_scatter_max(floats([-inf, -inf]), source, 100, *geometry), [102, 112])


@pytest.mark.parametrize(
    ("source", "init", "expected"),
    [
        (mg.int32, 0, mg.int32),
        (mg.int64, 0.5, mg.float32),
        (mg.float16, 0.5, mg.float16),
        (mg.bool, False, mg.bool),
        (mg.bool, 0, mg.int64),
        (mg.uint8, mg.tensor(1.0, dtype=mg.float64), mg.float64),
    ],
)
def test_a_scatter_has_the_dtype_of_source_with_init(source, init, expected):
    y = mg.window_scatter_min(floats([2, 1]), mg.ones(1, dtype=source), init, (2,))
    assert y.dtype is expected
    check(y.double(), [float(init), float(init) + 1])


def test_same_padding_puts_the_odd_cell_high_whatever_the_stride():
    x = floats([1, 10, 100, 1000])
    check(x.window_sum((2,), padding="same"), [11, 110, 1100, 1000])
    check(x.window_sum((4,), padding="same"), [111, 1111, 1110, 1100])
    check(x.window_sum((3,), 2, "same"), [11, 1110])
    check(x.window_sum((2,), 1, "same", 3), [100, 1001, 10, 100])


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"),
    [
        *((dtype, -inf, inf) for dtype in (mg.float64, mg.float32, mg.float16, mg.bfloat16)),
        (mg.int64, -(2**63), 2**63 - 1),
        (mg.int16, -(2**15), 2**15 - 1),
        (mg.uint8, 0, 255),
        (mg.bool, False, True),
    ],
)
def test_a_window_wholly_in_the_padding_gives_the_identity(dtype, lowest, highest):
    x, geometry = mg.ones(1, dtype=dtype), ((1,), 1, [(1, 0)])
    total = dtype if dtype.is_floating_point else mg.int64
    for op, identity, result in (
        (mg.window_sum, 0, total),
        (mg.window_mean, 0, dtype if dtype.is_floating_point else mg.float32),
        (mg.window_prod, 1, total),
        (mg.window_max, lowest, dtype),
        (mg.window_min, highest, dtype),
    ):
        y = op(x, *geometry)
        assert (y.tolist(), y.dtype) == ([identity, 1], result)


def test_the_last_of_equal_cells_and_of_several_nan_wins():
    for op in (mg.window_max, mg.window_min):
        check(gradient(lambda x, op=op: op(x, (2, 2)), [[1, 1], [1, 1]]), [[0, 0], [0, 1]])
        check(gradient(lambda x, op=op: op(x, (2, 2)), [[0, nan], [nan, 1]]), [[0, 0], [1, 0]])


def test_integers_stay_exact():
    x = mg.tensor([2**53 + 1, 2**53, 1])
    assert x.window_max((2,)).tolist() == [2**53 + 1, 2**53]
    assert x.window_sum((3,)).tolist() == [2**54 + 2]
    assert mg.tensor([100, 100], dtype=mg.int8).window_prod((2,)).tolist() == [10_000]


def test_a_large_window_is_as_good_as_in_double():
    x = mg.full((400, 500), 0.1)
    check(x.window_mean((400, 500)), [[0.1]])
    check(x.flatten().window_sum((200_000,)), [20_000])


def test_a_product_survives_a_row_that_overflows_or_underflows():
    check(floats([[1e30, 1e30], [1e-30, 1e-30]]).window_prod((2, 2)), [[1]])
    check(gradient(lambda x: x.window_prod((3,)), [1e-30, 1e-30, 1e30]), [1, 1, 0])


def test_a_huge_window_over_padding_costs_only_its_real_cells():
    k = 2**31 - 1
    check(floats([1, 2, 4]).window_sum((k,), padding="same"), [7, 7, 7])
    check(gradient(lambda x: x.window_prod((k,), k, "same"), [1, 2, 4]), [8, 4, 2])
