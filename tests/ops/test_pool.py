import itertools
from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
import minigrad.nn.functional as F
from tests.ops.shorthand import check, counting, floats, gradient

RANKS = (1, 2, 3)


def along_each_axis(pool):
    """`pool` of every rank, sliding along each of its axes in turn, as a function of (C, n)."""

    def variant(rank, axis, x, *args, **options):
        def spread(value, elsewhere):
            return tuple(value if a == axis else elsewhere for a in range(rank))

        sizes = (spread(value, rest) for value, rest in zip(args, (1, 1, 0, 1), strict=False))
        result = getattr(F, f"{pool}{rank}d")(x.reshape(len(x), *spread(-1, 1)), *sizes, **options)
        return [t.flatten(1) for t in result] if isinstance(result, tuple) else result.flatten(1)

    return [
        pytest.param(
            lambda *a, r=rank, axis=axis, **k: variant(r, axis, *a, **k), id=f"{rank}d-{axis}"
        )
        for rank in RANKS
        for axis in range(rank)
    ]


every_max_pool = pytest.mark.parametrize("max_pool", along_each_axis("max_pool"))
every_avg_pool = pytest.mark.parametrize("avg_pool", along_each_axis("avg_pool"))


@every_max_pool
def test_ceil_mode_drops_a_window_that_starts_past_the_input(max_pool):
    check(max_pool(floats([[1, 2, 3, 4]]), 1, 2, ceil_mode=True), [[1, 3]])


@every_max_pool
def test_ceil_mode_drops_a_window_that_starts_in_the_high_padding(max_pool):
    check(max_pool(floats([[1, 2, 3, 4, 5]]), 2, 2, 1, ceil_mode=True), [[1, 3, 5]])


def test_output_size_follows_the_formula():
    options = itertools.product(range(1, 7), (1, 2, 3, 4), (1, 2, 3), (0, 1, 2), (1, 2), (0, 1))
    for n, k, s, p, d, ceil in options:
        size = (n + 2 * p - d * (k - 1) - 1 + ceil * (s - 1)) // s + 1
        size -= ceil and (size - 1) * s >= n + p
        empty = any(all(not 0 <= j * s + t * d - p < n for t in range(k)) for j in range(size))
        if size < 1 or p > k // 2 or empty:
            with pytest.raises(RuntimeError if size < 1 or p > k // 2 else ValueError):
                F.max_pool1d(mg.zeros(1, n), k, s, p, d, bool(ceil))
        else:
            assert F.max_pool1d(mg.zeros(1, n), k, s, p, d, bool(ceil)).shape == (1, size)


@every_max_pool
def test_nan_wins_and_of_several_the_last(max_pool):
    check(max_pool(floats([[1, nan, 3, 2]]), 2, 2), [[nan, 3]])
    values, indices = max_pool(floats([[nan, inf, nan, 9]]), 4, return_indices=True)
    check(values, [[nan]])
    check(indices, [[2]])


@every_max_pool
def test_a_window_of_minus_infinity_keeps_its_value_and_a_real_index(max_pool):
    values, indices = max_pool(floats([[1, 2, -inf, -inf]]), 2, 2, return_indices=True)
    check(values, [[2, -inf]])
    check(indices, [[1, 2]])
    check(max_pool(floats([[-inf, -inf]]), 2, 2, 1, return_indices=True)[1], [[0, 1]])


@every_max_pool
def test_a_dilated_window_with_no_real_cell_is_refused(max_pool):
    with pytest.raises(ValueError, match="only padding"):
        max_pool(floats([[5]]), 2, 1, 1, 2)


def test_a_square_dilated_window_with_no_real_cell_is_refused():
    with pytest.raises(ValueError, match="only padding"):
        F.max_pool2d(floats([[[5]]]), 2, 1, 1, 2)


@pytest.mark.parametrize("dtype", [mg.int64, mg.int32, mg.int8, mg.float16, mg.bfloat16])
def test_padding_keeps_the_dtype(dtype):
    y = F.max_pool2d(mg.tensor([[[-3, -5]]], dtype=dtype), 2, 2, 1)
    check(y, [[[-3, -5]]])
    assert y.dtype is dtype


@every_max_pool
def test_integers_are_compared_as_integers(max_pool):
    x = mg.tensor([[2**53, 2**53 + 1, -(2**63), -(2**63)]])
    values, indices = max_pool(x, 2, 2, return_indices=True)
    assert (values.tolist(), indices.tolist()) == ([[2**53 + 1, -(2**63)]], [[1, 2]])


@every_max_pool
def test_the_first_of_equal_cells_gets_the_whole_gradient(max_pool):
    check(gradient(lambda x: max_pool(x, 2, 1), [[0, 0, 0]]), [[1, 1, 0]])


@pytest.mark.parametrize("rank", RANKS)
@pytest.mark.parametrize("pool", ["max_pool", "adaptive_max_pool"])
def test_first_and_last_are_in_row_major_order(pool, rank):
    op, size = getattr(F, f"{pool}{rank}d"), 2 if pool == "max_pool" else 1
    for a, b in itertools.combinations(range(2**rank), 2):
        for value, winner in ((1, a), (nan, b)):
            x = mg.zeros(2**rank)
            x[[a, b]] = value
            assert op(x.reshape(1, *[2] * rank), size, return_indices=True)[1].item() == winner


@every_max_pool
def test_the_gradient_follows_the_dilation(max_pool):
    check(gradient(lambda x: max_pool(x, 2, 1, 0, 2), [[1, 5, 2, 4]]), [[0, 1, 1, 0]])


@every_max_pool
def test_padding_does_not_beat_negative_values(max_pool):
    check(gradient(lambda x: max_pool(x, 3, 1, 1), [[-1, -2, -3]]), [[2, 1, 0]])


@every_max_pool
def test_editing_the_indices_does_not_change_the_gradient(max_pool):
    def pooled(x):
        values, indices = max_pool(x, 2, 2, return_indices=True)
        indices.zero_()
        return values

    check(gradient(pooled, [[1, 2, 4, 3]]), [[0, 1, 1, 0]])


@every_avg_pool
def test_the_overhang_of_ceil_mode_is_never_counted(avg_pool):
    check(avg_pool(floats([[1, 2, 3, 4, 5]]), 2, 2, ceil_mode=True), [[1.5, 3.5, 5]])
    x = floats([[3, 3, 6, 6]])  # the last window has a cell, the padding and the overhang
    check(avg_pool(x, 3, 2, 1, ceil_mode=True), [[2, 5, 3]])
    check(avg_pool(x, 3, 2, 1, ceil_mode=True, count_include_pad=False), [[3, 5, 6]])


@pytest.mark.parametrize("count_include_pad", [False, True])
def test_divisor_override_always_holds(count_include_pad):
    options = {"count_include_pad": count_include_pad, "divisor_override": 2}
    check(F.avg_pool2d(floats([[[4, 8]]]), 2, 2, 1, **options), [[[2, 4]]])
    check(F.avg_pool3d(floats([[[[4, 8]]]]), 2, 2, 1, **options), [[[[2, 4]]]])


@every_avg_pool
def test_an_integer_average_is_exact_and_rounds_toward_zero(avg_pool):
    x = mg.tensor([[-3, -4, 3, 4, 2**53 + 1, 2**53 + 1]])
    assert avg_pool(x, 2, 2).tolist() == [[-3, 3, 2**53 + 1]]
    check(avg_pool(mg.tensor([[200, 250]], dtype=mg.uint8), 2, 2), [[225]])


def test_an_average_over_200_000_cells_is_as_good_as_in_double():
    x = mg.full((1, 400, 500), 0.1)
    check(F.avg_pool2d(x, (400, 500)), [[[0.1]]])
    check(F.avg_pool1d(x.flatten(1), 200_000), [[0.1]])
    check(F.avg_pool3d(x.reshape(1, -1, 1, 2), (100_000, 1, 2)), [[[[0.1]]]])
    check(F.adaptive_avg_pool2d(x, 1), [[[0.1]]])
    check(F.adaptive_avg_pool1d(x.flatten(1), 2), [[0.1, 0.1]])


def test_an_adaptive_window_ends_at_the_ceiling():
    check(F.adaptive_avg_pool1d(counting(1, 5), 3), [[0.5, 2, 3.5]])
    for n, m in itertools.product(range(1, 9), repeat=2):
        first, last = np.arange(m) * n // m, np.ceil(np.arange(1, m + 1) * n / m) - 1
        check(F.adaptive_avg_pool1d(counting(1, n), m), [(first + last) / 2])
        check(F.adaptive_max_pool2d(counting(1, n, 1), (m, 1)), [last[:, None]])


@pytest.mark.parametrize("rank", RANKS)
def test_unpooling_puts_the_winners_back(rank):
    pool, unpool = getattr(F, f"max_pool{rank}d"), getattr(F, f"max_unpool{rank}d")
    x = mg.tensor(np.random.default_rng(0).random((2, 2, *[5] * rank)))
    values, indices = pool(x, 2, return_indices=True)
    restored = unpool(values, indices, 2, output_size=x.shape)
    assert restored.equal(x * gradient(lambda x: pool(x, 2), x))
    assert unpool(values, indices * 0, 2).shape == (2, 2, *[4] * rank)


def test_unpooling_to_a_repeated_index_keeps_the_last_value_and_only_its_gradient():
    def unpool(x):
        return F.max_unpool1d(x, mg.tensor([[1, 1]]), 2, 1)

    check(unpool(floats([[5, 7]])), [[0, 7, 0]])
    check(gradient(unpool, [[5, 7]]), [[0, 1]])


def test_sizes_may_be_numpy_integers_or_any_sequence():
    x = counting(1, 4, 4)
    for size in (np.int64(2), np.array([2, 2]), [2], mg.Size([2, 2]), mg.tensor(2), range(2, 3)):
        check(F.max_pool2d(x, size, size), [[[5, 7], [13, 15]]])


def test_a_flag_in_the_place_of_a_size_is_refused():
    with pytest.raises(TypeError, match="dilation must be an int"):
        F.max_pool2d(counting(1, 4, 4), 2, 2, 0, True)


@pytest.mark.parametrize("rank", [1, 2, 3, 4, 5])
def test_the_modules_without_a_rank_pool_every_axis_after_the_channels(rank):
    x = mg.tensor(np.random.default_rng(0).random((2, 1, *[3] * rank)))
    geometry = (1, 1, *[2] * rank), (1, 1, *[2] * rank), [(0, 0)] * 2 + [(1, 1)] * rank
    values, indices = mg.nn.MaxPool(2, padding=1, return_indices=True)(x)
    assert values.equal(x.window_max(*geometry))
    assert x.flatten(2).gather(2, indices.flatten(2)).equal(values.flatten(2))
    check(mg.nn.AvgPool(2, padding=1)(x), x.window_mean(*geometry).numpy())


@pytest.mark.parametrize(("rank", "size"), [(1, 2**31 - 1), (2, 40_001), (3, 1001)])
def test_a_huge_window_over_padding_costs_only_its_real_cells(rank, size):
    x, geometry = counting(1, *[2] * rank), (size, 1, size // 2)
    values, indices = getattr(F, f"max_pool{rank}d")(x, *geometry, return_indices=True)
    check(values.flatten(), [2**rank - 1] * 2**rank)
    check(indices.flatten(), [2**rank - 1] * 2**rank)
    average = getattr(F, f"avg_pool{rank}d")(x, *geometry)
    check(average.flatten(), [x.sum().item() / size**rank] * 2**rank)
