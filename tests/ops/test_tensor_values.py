"""Results that can be worked out by hand, a line each. tests/parity checks many more."""

import numpy as np
import pytest

import minigrad as mg
from tests.tensor_cases import lines, run

# In these, `n` is [[0, 1, 2], [3, 4, 5]].
CASES = lines("""
    T([1, 2]) / 2  ->  [0.5, 1.0]
    m.sub(T([5]), T([1]), alpha=2)  ->  [3]
    T([7, -7]) // 2, T([7, -7]) % 2  ->  [3, -4], [1, 1]
    m.div(T([7, -7]), 2, rounding_mode="trunc")  ->  [3, -3]
    2 ** T([0, 3]), T([-2.0]) ** 3, T([4]) ** 0.5  ->  [1, 8], [-8.0], [2.0]
    T([2**62 + 1]) - 1 == 2**62, T([2**53 + 1]) > 2**53  ->  [True], [True]
    T([60000.0]).half() * 2 / 4, T([0.5]).half() * 1e5  ->  [inf], [49984.0]
    T([2048.0]).half().addcmul(T([1.0]).half(), T([1.0009765625]).half())  ->  [2050.0]
    T([0.0, 1]).log(), T([1.0]) / 0  ->  [-inf, 0.0], [inf]
    T([-1e4, 0, 1e4]).sigmoid()  ->  [0.0, 0.5, 1.0]
    T([0.5, 1.5, -2.5]).round(), T([nan, -3]).sign()  ->  [0.0, 2.0, -2.0], [0.0, -1.0]
    n.clamp(1, 4)[:, ::2], n[0].clamp(max=0.5)  ->  [[1, 2], [3, 4]], [0.0, 0.5, 0.5]
    m.where(mask, n, -1), n.masked_fill(~mask, 9)[0]  ->  [[0, -1, 2], [-1, -1, 5]], [0, 9, 2]
    m.arange(5, 0, -2), m.arange(0, 1, 0.25)  ->  [5, 3, 1], [0.0, 0.25, 0.5, 0.75]
    m.linspace(0, 1, 3), m.Tensor([1])  ->  [0.0, 0.5, 1.0], [1.0]
    m.eye(1, 2), m.full((2,), 7), T([True, 2])  ->  [[1.0, 0.0]], [7, 7], [1, 2]
    n[[1, 0], [0, -1]], n[mask], n[1, None, 1:]  ->  [3, 2], [0, 2, 5], [[4, 5]]
    n[None][0, :, [2]]  ->  [[2], [5]]
    n[0] += 10; n[:, 1] = 0; n[n > 11] = 7; n  ->  [[10, 0, 7], [3, 0, 5]]
    h = m.arange(4.0); h[1:] += h[:-1]; h  ->  [0.0, 1.0, 3.0, 5.0]
    n.scatter(1, T([[2, 2]]), T([[7, 8]]))[0]  ->  [0, 1, 8]
    n[0].index_put((T([1, 1]),), T([5, 5]), accumulate=True)  ->  [0, 11, 2]
    mask.nonzero()  ->  [[0, 0], [0, 2], [1, 2]]
    m.cat([n[0], T([0.5])])  ->  [0.0, 1.0, 2.0, 0.5]
    m.stack([n[0], n[1]], 1)  ->  [[0, 3], [1, 4], [2, 5]]
    n[1].split(2), n.chunk(2, 1)[1]  ->  ([3, 4], [5]), [[2], [5]]
    n.flip(1)[0], n.roll(1)[0], n[0].repeat(2)  ->  [2, 1, 0], [5, 0, 1], [0, 1, 2, 0, 1, 2]
    n.tril(), n.triu(1), n.diag()  ->  [[0, 0, 0], [3, 4, 0]], [[0, 1, 2], [0, 0, 5]], [0, 4]
    F.pad(n[1], (2, -1), value=9), F.pad(n[1], (2, 0), "reflect")  ->  [9, 9, 3, 4], [5, 4, 3, 4, 5]
    F.pad(n[1], (2, 0), "replicate")  ->  [3, 3, 3, 4, 5]
    F.pad(n[1], (2, 0), "circular")  ->  [4, 5, 3, 4, 5]
    F.one_hot(T([2, 0])), F.embedding(T([1]), n)  ->  [[0, 0, 1], [1, 0, 0]], [[3, 4, 5]]
    T([1, nan, 1, 2]).argsort(descending=True)  ->  [1, 3, 0, 2]
    T([1, 5, 3]).topk(2)  ->  ([5, 3], [1, 2])
    i.bincount(), T([0.0, 1, 2]).histogram(2)  ->  [1, 2], ([1.0, 2.0], [0.0, 1.0, 2.0])
    n[0].dot(n[1]), m.einsum("ij,kj", n, n), T([3.0, -4]).norm()  ->  14, [[5, 14], [14, 50]], 5.0
""")


def plain(result):
    return tuple(map(plain, result)) if isinstance(result, tuple) else result.tolist()


@pytest.mark.parametrize("case", CASES)
def test_value(case):
    code, expected = case.split("  ->  ")
    result, _ = run(f"n = m.arange(6).view(2, 3); {code}", mg)
    assert repr(plain(result)) == expected or repr(plain(result)) == f"({expected})"


@pytest.mark.parametrize(
    ("code", "gradient"),
    [
        ("v[[0, 0, -3, 1]]", [3, 1, 0]),
        ("h = v.new_zeros(2); h[[0, 1, 0]] = v; h", [0, 1, 1]),
        ("v.new_zeros(2).scatter(0, T([0, 1, 0]), v)", [0, 1, 1]),
        ("F.embedding(T([0, 1, 1, 2]), v[:, None], padding_idx=-1)", [1, 2, 0]),
        ("(v - v.detach()).norm() + (v - v.detach()).abs() + (v - v.detach()) ** 0", [0, 0, 0]),
        ("m.maximum(v, v.detach()) + (v - v.detach()).clamp(0, 1)", [1.5, 1.5, 1.5]),
        ("v.masked_fill(mask[0], 0) * T([inf, 1, inf])", [0, 1, 0]),
    ],
)
def test_gradients_at_repeats_ties_and_corners(code, gradient):
    result, (v,) = run(code, mg, requires_grad=True)
    result.sum().backward()
    assert v.grad.tolist() == gradient


def test_many_repeats_of_an_index_are_summed_in_a_wide_dtype():
    x = mg.ones(1, dtype=mg.float16, requires_grad=True)
    x[mg.zeros(4000, dtype=mg.long)].sum().backward()
    assert x.grad.item() == 4000  # adding ones in float16 stalls at 2048


def test_what_shares_memory_with_an_array():
    array = np.zeros(2)
    shared, copied = [mg.from_numpy(array), mg.as_tensor(array)], mg.tensor(array)
    array[0] = 1
    assert [x[0].item() for x in [*shared, copied]] == [1, 1, 0]


def test_a_refused_edit_changes_nothing():
    array = np.ones(2)
    array.flags.writeable = False
    for x in (mg.from_numpy(array), mg.ones(2, requires_grad=True)):
        for edit in (x.zero_, x.normal_, lambda x=x: x.add_(1), lambda x=x: x.__setitem__([0], 5)):
            with pytest.raises(RuntimeError):
                edit()
        assert x.tolist() == [1, 1]


def test_a_weight_update_keeps_the_tensor_and_its_memory():
    p = original = mg.ones(2, requires_grad=True)
    address = p.data_ptr()
    (p * p).sum().backward()
    with mg.no_grad():
        p -= 0.25 * p.grad
    assert p is original and p.is_leaf and (p.data_ptr(), p.tolist()) == (address, [0.5, 0.5])


@pytest.mark.parametrize(
    "make",
    [
        mg.zeros,
        mg.rand,
        mg.arange,
        mg.randperm,
        mg.eye,
        mg.ones(4).repeat,
        mg.ones(4).repeat_interleave,
    ],
)
@pytest.mark.parametrize("size", [2**62, 2**63 - 1])
def test_a_size_that_cannot_fit_is_refused(make, size):
    with pytest.raises(RuntimeError, match="cannot fit"):
        make(size)
