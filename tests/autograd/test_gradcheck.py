"""gradcheck has to catch wrong gradients, and jacobian and hessian to lay right ones out."""

import pytest

import minigrad as mg
from minigrad.autograd import Function, GradcheckError, gradcheck, gradgradcheck
from minigrad.autograd.functional import hessian, jacobian


def point():
    return mg.tensor([0.3, -1.2, 2.0], dtype=mg.float64, requires_grad=True)


def softmax_with(formula):
    class Softmax(Function):
        @staticmethod
        def forward(ctx, x):
            y = x.softmax(0)
            ctx.save_for_backward(y)
            return y

        @staticmethod
        def backward(ctx, grad):
            return formula(grad, *ctx.saved_tensors)

    return Softmax.apply


def right(g, y):
    return y * (g - (g * y).sum())


@pytest.mark.parametrize(
    "wrong",
    [
        lambda g, y: g * 0,
        lambda g, y: None,
        lambda g, y: right(g * 0 + 1, y),
        lambda g, y: g * y * (1 - y),
        lambda g, y: right(g, y) * 1.01,
        lambda g, y: right(g, y) * mg.nan,
    ],
)
def test_a_wrong_backward_fails(wrong):
    with pytest.raises(GradcheckError, match="input 0 at element"):
        gradcheck(softmax_with(wrong), point())
    assert gradcheck(softmax_with(wrong), (point(),), raise_exception=False) is False


def test_a_cut_graph_and_a_varying_backward_fail():
    assert not gradcheck(lambda x: x.detach() * 2, point(), raise_exception=False)
    noisy = softmax_with(lambda g, y: right(g, y) + mg.rand_like(y) * 1e-9)
    with pytest.raises(GradcheckError, match="different gradients"):
        gradcheck(noisy, point())
    assert gradcheck(noisy, point(), nondet_tol=1e-8)


def test_only_gradgradcheck_sees_a_backward_that_drops_its_history():
    cut = softmax_with(lambda g, y: right(g, y.detach()))
    assert gradcheck(cut, point()) and gradgradcheck(softmax_with(right), point())
    assert not gradgradcheck(cut, point(), raise_exception=False)


def test_a_check_leaves_no_trace():
    x, state = point(), mg.get_rng_state()
    with mg.no_grad():
        assert gradgradcheck(lambda _: x.sin(), x)
    assert x.grad is None and x.equal(point()) and state.equal(mg.get_rng_state())


def test_unfit_inputs():
    with pytest.raises(ValueError, match="requires_grad=True"):
        gradcheck(mg.sin, mg.ones(2))
    with pytest.warns(UserWarning, match="double"):
        gradcheck(mg.sin, mg.ones(2, requires_grad=True), raise_exception=False)
    with pytest.raises(TypeError, match="must return Tensors"):
        gradcheck(lambda x: x.sum().item(), point())


def test_jacobian_is_output_shape_then_input_shape():
    matrix = mg.arange(6.0).reshape(2, 3)
    assert jacobian(lambda x: matrix @ x, mg.ones(3)).equal(matrix)
    assert jacobian(lambda x: x.sum(0)[:0], matrix).shape == (0, 2, 3)


def test_jacobian_of_tuples_keeps_a_repeated_input_apart():
    x = mg.tensor(3.0, requires_grad=True)
    for create_graph in (False, True):
        blocks = jacobian(lambda a, b: (a * b, 2 * a), (x, x), create_graph)
        assert [[block.item() for block in row] for row in blocks] == [[3, 3], [2, 0]]
        assert blocks[0][0].requires_grad == create_graph
    with pytest.raises(RuntimeError, match="strict"):
        jacobian(lambda a, b: 2 * a, (x, x), strict=True)


def test_hessian():
    x = mg.tensor([2.0, 3.0])
    assert hessian(lambda x: x[0] ** 3 * x[1], x).tolist() == [[36, 12], [12, 0]]
    assert hessian(mg.sum, x).tolist() == [[0, 0], [0, 0]]
    assert hessian(mg.dot, (x, x))[0][1].tolist() == [[1, 0], [0, 1]]
    assert gradcheck(lambda x: hessian(lambda y: y.exp().prod(), x, create_graph=True), point())
    with pytest.raises(RuntimeError, match="single element"):
        hessian(mg.exp, x)
