import itertools
import pickle
from math import inf, nan

import numpy as np
import pytest

import minigrad as mg
from tests.ops.shorthand import check, counting, floats, gradient

ALL_AXES = [axes for k in range(1, 5) for axes in itertools.combinations(range(4), k)]


@pytest.mark.parametrize("axes", ALL_AXES, ids=str)
def test_every_choice_of_axes_against_numpy(axes):
    array = np.random.default_rng(0).uniform(0.5, 2, (2, 3, 2, 3))
    x = mg.tensor(array)
    for name in ("sum", "mean", "prod", "amax", "amin", "all", "any"):
        for options in ({"axis": axes}, {"axis": axes, "keepdims": True}):
            check(getattr(x, name)(**options), getattr(np, name)(array, **options))
    check(x.var(axes), array.var(axes, ddof=1))
    check(x.std(axis=axes, ddof=0.5), array.std(axes, ddof=0.5))
    check(x.logsumexp(axes), np.log(np.exp(array).sum(axes)))
    moved = np.moveaxis(array, axes, range(len(axes)))
    rows = moved.reshape(-1, *moved.shape[len(axes) :])
    check(x.max(axes).values, rows.max(0))
    check(x.max(axes).indices, rows.argmax(0))
    check(x.argmin(axes), rows.argmin(0))


def test_no_axes_means_every_axis():
    check(mg.ones(2, 3).sum(dim=()), 6)
    for op in (mg.sum, mg.mean, mg.prod, mg.amax, mg.amin, mg.var, mg.std, mg.logsumexp):
        assert op(counting(2, 3), []).equal(op(counting(2, 3)))


def test_equal_maxima_share_the_gradient_unless_an_index_is_returned():
    for sign, extreme, over in ((1, mg.max, mg.amax), (-1, mg.min, mg.amin)):
        x = floats([1, 2, 2]) * sign
        check(gradient(extreme, x), [0, 0.5, 0.5])
        check(gradient(lambda x, over=over: over(x, 0), x), [0, 0.5, 0.5])
        check(gradient(lambda x, extreme=extreme: extreme(x, 0).values, x), [0, 1, 0])
    check(gradient(lambda x: mg.max(x, floats([2, 2, 2])), [1, 2, 3]), [0, 0.5, 1])


def test_more_ties_than_float16_can_count():
    x = mg.zeros(2**17, dtype=mg.float16)
    check(gradient(mg.max, x).unique(), [2.0**-17])


@pytest.mark.parametrize("n", [4, 67])  # within one vector, and across several
def test_nan_beats_every_number_and_the_first_wins(n):
    x = mg.full((n,), 3.0)
    x[1], x[2], x[n - 1] = nan, 5, nan
    for rows, dim in ((x, None), (x[None], 1), (x[:, None].repeat(1, 19), 0)):
        assert (rows.argmax(dim) == 1).all() and (rows.argmin(dim) == 1).all()
        assert rows.max().isnan() and rows.amin(dim).isnan().all()
    assert x.max(0).indices == 1 and x.min(0).values.isnan()


@pytest.mark.parametrize("value", [0, -inf, inf])
def test_the_first_of_equal_cells_is_the_index(value):
    x = mg.full((3, 67), value)
    for dim in (0, 1):
        assert not x.argmax(dim).any() and not x.min(dim).indices.any()


@pytest.mark.parametrize("op", [mg.max, mg.min, mg.amax, mg.amin])
def test_nothing_has_no_maximum(op):
    with pytest.raises(RuntimeError, match="no elements"):
        op(mg.zeros(2, 0))
    with pytest.raises(IndexError, match="no elements"):
        op(mg.zeros(2, 0), 1)


def test_nothing_reduces_to_the_identity():
    x = mg.zeros(2, 0)
    for op, identity in ((mg.sum, 0), (mg.prod, 1), (mg.mean, nan), (mg.logsumexp, -inf)):
        check(op(x, 1), [identity] * 2)
    assert x.all() and not x.any()
    assert x.amax(0).shape == (0,)


def test_integers_never_pass_through_a_float():
    x = mg.tensor([2**53, 2**53 + 1])
    assert (x.argmax(), (-x).argmin()) == (1, 1)
    assert x.max().item() == x.amax(0).item() == mg.max(x[0], x[1]).item() == 2**53 + 1
    assert x.sum().item() == 2**54 + 1
    assert mg.tensor([3**20, 3**19]).prod().item() == 3**39


@pytest.mark.parametrize("dtype", [mg.bool, mg.uint8, mg.int8, mg.int32])
def test_small_integers_add_up_in_int64(dtype):
    total = mg.ones(300, dtype=dtype).sum()
    assert (total.item(), total.dtype) == (300, mg.int64)


@pytest.mark.parametrize(
    ("shape", "dim"), [((200_000,), 0), ((200_000, 2), 0), ((400, 1, 500), (0, 2))]
)
def test_a_long_sum_is_as_good_as_in_double(shape, dim):
    x = mg.full(shape, 100.1)
    check(x.mean(dim).unique(), [100.1])
    check(x.sum(dim).unique(), [100.1 * 200_000])


@pytest.mark.parametrize("dtype", [mg.float16, mg.bfloat16])
def test_halves_do_not_stall_or_overflow_on_the_way(dtype):
    check(mg.ones(4096, dtype=dtype).sum(), 4096)
    check(mg.full((8,), 2.0**15, dtype=dtype).mean(), 2**15)


def test_logsumexp_of_minus_infinity_alone():
    check(floats([-inf, -inf]).logsumexp(0), -inf)
    check(gradient(lambda x: x.logsumexp(0), [-inf, -inf]), [nan, nan])
    check(gradient(lambda x: x.logsumexp(0), [-inf, 0]), [0, 1])


def test_logsumexp_of_infinity():
    check(floats([[inf, 0], [inf, -inf], [inf, nan]]).logsumexp(1), [inf, inf, nan])
    check(gradient(lambda x: x.logsumexp(0), [inf, 0]), [nan, 0])


@pytest.mark.parametrize("large", [1e8, -1e8, 3e38])
@pytest.mark.parametrize("create_graph", [False, True])
def test_the_gradient_of_logsumexp_adds_up_to_1_at_large_values(large, create_graph):
    x = floats([large, large]).requires_grad_()
    check(mg.autograd.grad(x.logsumexp(0), x, create_graph=create_graph)[0], [0.5, 0.5])


def test_the_gradient_of_prod_does_not_divide():
    check(gradient(mg.prod, [2, 0, 3]), [0, 6, 0])
    check(gradient(mg.prod, [0, 0, 3]), [0, 0, 0])
    check(gradient(mg.prod, [2, inf, 3]), [inf, 6, inf])
    check(gradient(lambda x: x.prod(0), [[2, 0], [0, 0], [3, 3]]), [[0, 0], [6, 0], [0, 0]])


def test_the_gradient_of_prod_survives_underflow_and_overflow():
    check(gradient(mg.prod, [1e-30, 1e-30, 1e30]), [1, 1, 0])
    check(gradient(mg.prod, [1e30, 1e30, 1e-30]), [1, 1, inf])
    check(gradient(mg.prod, [1e-30, 1e-30, 1e30, 1e30]), [1e30, 1e30, 1e-30, 1e-30])


def test_the_second_derivative_of_prod_at_zeros():
    hessian = mg.autograd.functional.hessian(mg.prod, floats([0, 0, 3]))
    check(hessian, [[0, 3, 0], [3, 0, 0], [0, 0, 0]])


def test_editing_the_indices_does_not_change_the_gradient():
    def largest(x):
        values, indices = x.max(0)
        indices.zero_()
        return values

    check(gradient(largest, [1, 3, 2]), [0, 1, 0])


def test_values_and_indices_print_and_pickle_with_their_op():
    pair = pickle.loads(pickle.dumps(floats([1, 3]).max(0)))
    assert repr(pair) == "minigrad.return_types.max(\nvalues=tensor(3.),\nindices=tensor(1))"
