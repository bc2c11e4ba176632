"""Functions that users write."""

import pytest

import minigrad as mg
from minigrad.autograd import Function, gradcheck, gradgradcheck


def leaf(*values):
    return mg.tensor(values, dtype=mg.float64, requires_grad=True)


def op(forward, backward):
    return type("Mine", (Function,), {"forward": forward, "backward": backward}).apply


class Power(Function):
    @staticmethod
    def forward(ctx, x, n):
        assert not mg.is_grad_enabled() and ctx.needs_input_grad == (True, False)
        ctx.save_for_backward(x)
        ctx.n = n
        return x**n

    @staticmethod
    def backward(ctx, grad):
        (x,) = ctx.saved_tensors
        return grad * ctx.n * x ** (ctx.n - 1), None


def test_a_function_has_a_name_and_two_derivatives():
    x = leaf(1, 2)
    assert repr(Power.apply(x, 3)).endswith("grad_fn=<PowerBackward>)")
    assert gradcheck(Power.apply, (x, 3)) and gradgradcheck(Power.apply, (x, 3))


def test_setup_context_and_a_saved_result():
    class Exp(Function):
        @staticmethod
        def forward(x):
            return x.exp()

        @staticmethod
        def setup_context(ctx, inputs, output):
            ctx.save_for_backward(output)

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.saved_tensors[0]

    assert gradcheck(Exp.apply, leaf(0, 1)) and gradgradcheck(Exp.apply, leaf(0, 1))


@pytest.mark.parametrize("materialize", [True, False])
def test_an_unused_result_gets_zeros_or_none(materialize):
    seen = []

    def forward(ctx, x):
        constant = x * 4
        ctx.set_materialize_grads(materialize)
        ctx.mark_non_differentiable(constant)
        return x * 2, x * 3, constant

    def backward(ctx, first, second, third):
        seen.append(second if second is None else second.tolist())
        return first * 2

    x = leaf(1)
    results = op(forward, backward)(x)
    assert [y.requires_grad for y in results] == [True, True, False]
    results[0].backward()
    assert (seen, x.grad.item()) == ([[0] if materialize else None], 2)


def test_returning_the_input_leaves_its_history_alone():
    x = leaf(1)
    y = op(lambda ctx, x: x, lambda ctx, grad: -grad)(x)
    y.backward()
    assert x.is_leaf and x.grad.item() == -1


def test_an_in_place_function_works_through_a_view():
    def forward(ctx, x):
        ctx.mark_dirty(x)
        return x.mul_(2)

    x = leaf(1, 1)
    h = x * 1
    op(forward, lambda ctx, grad: grad * 2)(h[1:])
    h.sum().backward()
    assert h.tolist() == x.grad.tolist() == [1, 2]


def test_backward_may_run_a_backward_of_its_own():
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.sin()

    def backward(ctx, grad):
        x = ctx.saved_tensors[0].detach().requires_grad_()
        with mg.enable_grad():
            return mg.autograd.grad(x.sin(), x, grad)

    assert gradcheck(op(forward, backward), leaf(1, 2))


@pytest.mark.parametrize(
    ("backward", "error", "message"),
    [
        (lambda ctx, grad: (grad, grad), RuntimeError, "MineBackward returned 2 gradients"),
        (lambda ctx, grad: mg.ones(3), RuntimeError, r"shape \[3\] for an input of shape \[2\]"),
        (lambda ctx, grad: 1.0, TypeError, "Tensor or None"),
        (lambda ctx, grad: 1 / 0, ZeroDivisionError, "zero"),
    ],
)
def test_a_faulty_backward_is_reported_and_recording_goes_on(backward, error, message):
    with pytest.raises(error, match=message):
        op(lambda ctx, x: x * 1, backward)(leaf(1, 2)).sum().backward()
    assert mg.is_grad_enabled()
