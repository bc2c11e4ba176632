"""Mistakes that small autograd engines are known to make."""

import gc
import weakref

import pytest

import minigrad as mg
import minigrad.nn.functional as F
from tests.ops.cases import CASES
from tests.ops.shorthand import check, floats, gradient


def test_a_reused_result_is_differentiated_once():
    def doubled(x, times):
        for _ in range(times):
            x = x + x
        return x

    check(gradient(lambda x: doubled(x, 2), 1), 4)
    check(gradient(lambda x: doubled(x, 60), 1), 2.0**60)  # 2⁶⁰ paths, if each were walked


def test_a_deep_graph_needs_no_recursion():
    check(gradient(lambda x: sum([x] * 5000), 1), 5000)


def test_a_repeated_index_adds_up_its_gradients():
    check(gradient(lambda x: x[[0, 0, -2, 1]], [1, 2]), [3, 1])
    check(gradient(lambda x: x[[0, 0], [1, -1]], [[1, 2]]), [[0, 2]])
    index = mg.tensor([0, 0, 0, 1])
    check(gradient(lambda x: x.gather(0, index), [1, 2]), [3, 1])
    check(gradient(lambda x: x.index_select(0, index), [1, 2]), [3, 1])
    check(gradient(lambda x: F.embedding(index, x), [[1], [2]]), [[3], [1]])


def assigned(values):
    x = mg.zeros(2)
    x[[1, 0, -1]] = values
    return x


def scattered(values):
    return mg.zeros(2).scatter_(0, mg.tensor([1, 0, 1]), values)


@pytest.mark.parametrize("write", [assigned, scattered])
def test_of_repeated_writes_only_the_survivor_gets_a_gradient(write):
    check(write(floats([5, 6, 7])), [6, 7])
    check(gradient(write, [5, 6, 7]), [0, 1, 1])


def test_a_broadcast_gradient_is_summed_to_the_shape_of_its_tensor():
    a, b, c = (floats(values).requires_grad_() for values in ([[1], [2]], [1, 2, 3], 0))
    (a * b + c).sum().backward()
    check(a.grad, [[6], [6]])
    check(b.grad, [3, 3, 3])
    check(c.grad, 6)


@pytest.mark.parametrize(
    "op",
    [mg.relu, mg.exp, lambda x: x.softmax(1), lambda x: x.log_softmax(1), lambda x: x.amax(1)],
    ids=["relu", "exp", "softmax", "log_softmax", "amax"],
)
def test_editing_a_saved_result_through_a_view_is_refused(op):
    y = op(floats([[1, 2]]).requires_grad_())
    y[:1].div_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        y.sum().backward()


ONE_OF_EACH = {case.op: case for case in reversed(CASES) if not case.large}.values()


@pytest.mark.parametrize("case", ONE_OF_EACH, ids=repr)
@pytest.mark.parametrize("edited", ["inputs", "results"])
def test_an_edit_after_any_op_gives_the_old_gradient_or_an_error(case, edited):
    def gradients(edit):
        leaves = case.tensors(mg)
        tensors = {"inputs": [x.clone() for x in leaves]}
        tensors["results"] = case(mg, tensors["inputs"])
        loss = sum((y * 2).sum() for y in tensors["results"]) + 0 * leaves[0].sum()
        for tensor in tensors.get(edit, ()):
            tensor.detach().zero_()
        found = mg.autograd.grad(loss, [x for x in leaves if x.requires_grad], allow_unused=True)
        return [g.tolist() for g in found if g is not None]

    expected = gradients(None)
    try:
        assert gradients(edited) == expected
    except RuntimeError as error:
        assert "modified by an inplace operation" in str(error)


@pytest.fixture
def no_garbage_collector():
    gc.disable()
    yield
    gc.enable()


@pytest.mark.usefixtures("no_garbage_collector")
def test_a_result_and_its_node_die_without_the_garbage_collector():
    results = [floats([1]).requires_grad_().exp()]
    results += [case(mg, case.tensors(mg))[0] for case in ONE_OF_EACH]
    alive = [weakref.ref(each) for y in results for each in (y, y.grad_fn) if each is not None]
    del results
    assert [ref() for ref in alive if ref() is not None] == []


@pytest.mark.parametrize("integer", [mg.int64, mg.int32, mg.uint8, mg.bool])
@pytest.mark.parametrize("floating", [mg.float32, mg.float16])
def test_an_integer_does_not_widen_a_float(integer, floating):
    a, b = mg.ones(1, dtype=integer), mg.ones(1, dtype=floating)
    assert {(a * b).dtype, (b + a).dtype, (a / b).dtype, mg.max(a, b).dtype} == {floating}


@pytest.mark.parametrize("op", [mg.add, mg.sub])
def test_a_float_alpha_on_integers_is_refused(op):
    with pytest.raises(RuntimeError, match="alpha"):
        op(mg.tensor([1]), mg.tensor([1]), alpha=0.5)
