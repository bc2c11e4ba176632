import itertools
import math
from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
from tests.ops.shorthand import check, floats, gradient


@pytest.mark.parametrize("inclusive", [True, False])
@pytest.mark.parametrize("reverse", [False, True])
@pytest.mark.parametrize("dim", [0, 1, -1])
def test_every_direction_against_the_definition(dim, reverse, inclusive):
    rng, options = np.random.default_rng(0), {"reverse": reverse, "inclusive": inclusive}
    x = mg.tensor(rng.choice([-2, -1, 0, 1, 1, 2, 2, -inf, inf, nan], (4, 3, 5)))

    def rows(tensor):
        return tensor.movedim(dim, -1).flatten(0, 1)

    lines, n = rows(x).tolist(), x.shape[dim]
    walk = list(range(n))[:: -1 if reverse else 1]
    seen = [walk[: walk.index(k) + inclusive] for k in range(n)]
    for op, total in ((mg.cumsum, sum), (mg.cumprod, math.prod)):
        expected = [[total(line[k] for k in cells) for cells in seen] for line in lines]
        check(rows(op(x, dim, **options)), expected)
    for op, sign in ((mg.cummax, 1), (mg.cummin, -1)):
        values, indices = map(rows, op(x, dim, **options))
        for (i, line), (j, cells) in itertools.product(enumerate(lines), enumerate(seen)):
            ranks = {k: (1, 0) if line[k] != line[k] else (0, sign * line[k]) for k in cells}
            best = max(reversed(cells), key=ranks.get, default=-1)
            assert indices[i, j] == best
            check(values[i, j], line[best] if cells else -sign * inf)


def test_a_reverse_exclusive_sum():
    check(mg.tensor([1, 2, 3]).cumsum(0, reverse=True, inclusive=False), [5, 3, 0])


@pytest.mark.parametrize(
    ("dtype", "lowest", "highest"),
    [(mg.float16, -inf, inf), (mg.int8, -128, 127), (mg.uint8, 0, 255), (mg.bool, False, True)],
)
def test_an_exclusive_extreme_starts_at_the_identity_of_its_dtype(dtype, lowest, highest):
    for op, identity in ((mg.cummax, lowest), (mg.cummin, highest)):
        values, indices = op(mg.ones(2, dtype=dtype), 0, inclusive=False)
        assert (values.tolist(), values.dtype, indices.tolist()) == ([identity, 1], dtype, [-1, 0])


def test_the_last_of_equal_cells_wins_and_gets_the_gradient():
    check(floats([2, 2, 1]).cummax(0).indices, [0, 1, 1])
    check(gradient(lambda x: x.cummax(0).values, [2, 2, 1]), [1, 2, 0])
    check(gradient(lambda x: x.cummin(0).values, [2, 2, 3]), [1, 2, 0])
    check(gradient(lambda x: x.cummax(0, inclusive=False).values, [2, 2, 1]), [1, 1, 0])


def test_the_last_nan_wins():
    for op in (mg.cummax, mg.cummin):
        check(op(floats([0, nan, 1, nan, 2]), 0).indices, [0, 1, 1, 3, 3])


def test_editing_the_indices_before_backward_is_refused():
    values, indices = floats([1, 2]).requires_grad_().cummax(0)
    indices.zero_()
    with pytest.raises(RuntimeError, match="inplace"):
        values.sum().backward()


def test_the_gradient_of_cumprod_does_not_divide():
    check(gradient(lambda x: x.cumprod(0), [2, 0, 3]), [1, 8, 0])
    check(gradient(lambda x: x.cumprod(0), [0, 0, 3]), [1, 0, 0])
    check(gradient(lambda x: x.cumprod(0)[-1], [1e-30, 1e-30, 1e30]), [1, 1, 0])
    check(gradient(lambda x: x.cumprod(0, reverse=True)[0], [1e30, 1e-30, 1e-30]), [0, 1, 1])


def test_a_long_scan_is_as_good_as_in_double():
    check(mg.full((200_000,), 0.1).cumsum(0)[-1], 20_000)
    check(mg.full((100_000, 2), 0.1).cumsum(0)[-1], [10_000, 10_000])
    check(mg.ones(4096, dtype=mg.float16).cumsum(0)[-1], 4096)


def test_integers_stay_exact():
    x = mg.tensor([2**53 + 1, 2**53])
    assert x.cumsum(0).tolist() == [2**53 + 1, 2**54 + 1]
    assert x.cummax(0).indices.tolist() == [0, 0]
    assert mg.tensor([100, 100], dtype=mg.int8).cumprod(0).tolist() == [100, 10_000]
