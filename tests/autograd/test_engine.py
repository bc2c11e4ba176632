"""The backward pass: order, accumulation, retained graphs, higher derivatives and its errors."""

import gc
import sys
import threading
import weakref

import pytest

import minigrad as mg
from minigrad.autograd import backward, grad


def leaf(values):
    return mg.tensor(values, dtype=mg.float32, requires_grad=True)


def test_a_reused_result_is_differentiated_once_with_its_whole_gradient():
    x, seen = leaf(1), []
    h = x + x
    h.register_hook(lambda g: seen.append(g.item()))
    (h + h * 3).backward()
    assert (seen, x.grad.item()) == ([4], 8)


def test_a_ladder_of_diamonds_takes_linear_time():
    y = x = leaf(1)
    for _ in range(100):  # 2**100 paths
        y = y * 0.5 + y * 0.5
    y.backward()
    assert x.grad.item() == 1


def test_gradients_add_up_in_the_same_tensor():
    x = leaf([1, 2])
    (x * 2).sum().backward()
    first = x.grad
    (x * x).sum().backward()
    assert x.grad is first and first.tolist() == [4, 6]


def test_gradients_share_no_memory():
    a, b, upstream = leaf([1, 2]), leaf([3, 4]), mg.ones(2)
    (a + b).backward(upstream)
    a.grad.zero_()
    assert b.grad.tolist() == upstream.tolist() == [1, 1]


def test_a_gradient_has_the_shape_and_dtype_of_its_tensor():
    column, row = leaf([[1], [2]]), mg.tensor([1, 2, 3], dtype=mg.float64, requires_grad=True)
    (column * row).sum().backward()
    assert (column.grad.tolist(), column.grad.dtype) == ([[6], [6]], mg.float32)
    assert (row.grad.tolist(), row.grad.dtype) == ([3, 3, 3], mg.float64)


def test_backward_from_several_outputs_into_chosen_inputs():
    a, b = leaf(2), leaf(3)
    backward([a * b, a + b], [None, mg.tensor(10.0)], inputs=[a])
    assert (a.grad.item(), b.grad) == (13, None)


def test_grad_reaches_a_non_leaf_and_leaves_dot_grad_alone():
    x = leaf(2)
    h = x * 3
    assert [g.item() for g in grad(h * h, [h, x])] == [12, 36]
    assert x.grad is None


def test_an_unused_input():
    x, unused = leaf(2), leaf([1, 1])
    with pytest.raises(RuntimeError, match="allow_unused"):
        grad(x * 2, [x, unused])
    assert grad(x * 2, [x, unused], allow_unused=True)[1] is None
    assert grad(x * 2, [x, unused], materialize_grads=True)[1].tolist() == [0, 0]


def test_a_second_backward_needs_retain_graph():
    x = leaf(3)
    y = x * x
    y.backward(retain_graph=True)
    y.backward()
    assert x.grad.item() == 12
    with pytest.raises(RuntimeError, match="second time.*retain_graph=True"):
        y.backward()
    assert x.grad.item() == 12


def test_derivatives_of_any_order():
    x = leaf(2)
    y, found = x**4, []
    for _ in range(4):
        (y,) = grad(y, x, create_graph=True)
        found.append(y.item())
    assert found == [32, 48, 48, 24]


@pytest.mark.parametrize(
    ("mistake", "error", "advice"),
    [
        (lambda: mg.ones(1).backward(), RuntimeError, "requires_grad=True"),
        (lambda: leaf([1, 2]).argmax().backward(), RuntimeError, "argmax"),
        (lambda: leaf([1, 2]).backward(), RuntimeError, r"\.sum\(\)"),
        (lambda: leaf([1, 2]).backward(mg.ones(3)), RuntimeError, r"\[3\].*\[2\]"),
        (lambda: leaf(1).backward(1.0), TypeError, "Tensor or None"),
        (lambda: (leaf(1) * 2).requires_grad_(False), RuntimeError, "detach"),
        (lambda: mg.arange(2).requires_grad_(), RuntimeError, "float"),
        (lambda: leaf(1).numpy(), RuntimeError, "detach"),
        (lambda: setattr(leaf(1), "grad", mg.ones(2)), RuntimeError, "shape"),
        (lambda: mg.ones(1).register_hook(print), RuntimeError, "requires_grad=True"),
    ],
)
def test_errors_say_what_to_do(mistake, error, advice):
    with pytest.raises(error, match=advice):
        mistake()


def test_hooks_run_in_order_and_can_change_the_gradient():
    x = leaf(1)
    h = x * 2
    h.retain_grad()
    h.register_hook(lambda g: g + 1)
    h.register_hook(lambda g: g * 10)
    h.register_hook(lambda g: g * 0).remove()
    x.register_hook(lambda g: -g)
    h.backward()
    assert (h.grad.item(), x.grad.item()) == (20, -40)


def test_a_hook_outlives_its_tensor_and_may_not_change_the_shape():
    h = leaf([1, 2]) * 2
    h.register_hook(lambda g: g[:1])
    loss = h.sum()
    del h
    with pytest.raises(RuntimeError, match="hook"):
        loss.backward()


def test_dot_grad_of_a_non_leaf_warns():
    with pytest.warns(UserWarning, match="retain_grad"):
        assert (leaf(1) * 2).grad is None


def test_modes_nest_and_survive_an_error():
    x = leaf(1)
    with pytest.raises(KeyError), mg.no_grad():
        with mg.enable_grad():
            assert (x * 2).requires_grad
        assert not (x * 2).requires_grad
        raise KeyError
    assert mg.is_grad_enabled()
    for mode in (mg.no_grad(), mg.no_grad, mg.inference_mode(), mg.set_grad_enabled(False)):
        assert not mode(lambda: x * 2)().requires_grad
    assert mg.is_grad_enabled()


def test_a_decorated_generator_leaves_its_caller_recording():
    @mg.no_grad()
    def modes():
        yield mg.is_grad_enabled()
        yield mg.is_grad_enabled()

    assert [(inside, mg.is_grad_enabled()) for inside in modes()] == [(False, True)] * 2


def test_threads_have_their_own_mode_and_graphs():
    shared, results = leaf([1, 2]), {}

    def work(k):
        results[k] = [grad((shared * shared * k).sum(), shared)[0].tolist() for _ in range(100)]

    threads, interval = (
        [threading.Thread(target=work, args=[k]) for k in range(4)],
        sys.getswitchinterval(),
    )
    sys.setswitchinterval(1e-5)
    try:
        with mg.no_grad():
            for thread in threads:
                thread.start()
            for thread in threads:
                thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert results == {k: [[2 * k, 4 * k]] * 100 for k in range(4)}


@pytest.fixture
def no_collector():
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@pytest.mark.parametrize("passes", [0, 1, 2])
def test_a_graph_dies_with_its_last_tensor(no_collector, passes):
    x = leaf([[1, 2], [3, 4]])
    h = x.exp().clone()
    h.retain_grad()
    h[0].mul_(x[1])
    loss = mg.stack(h.tanh().unbind()).softmax(0)[0].sum()
    for _ in range(passes):
        (loss,) = grad(loss.sum(), x, create_graph=True)
    watched = [weakref.ref(thing) for thing in (x, h, h.grad_fn, loss, loss.grad_fn)]
    del x, h, loss
    assert [ref() for ref in watched] == [None] * 5


def test_backward_frees_what_was_saved(no_collector):
    h = leaf([1, 2]).exp()
    saved, loss = weakref.ref(h.detach().numpy()), h.sum()
    del h
    assert saved() is not None
    loss.backward()
    assert saved() is None


@pytest.mark.parametrize("length", [5_000, pytest.param(200_000, marks=pytest.mark.slow)])
@pytest.mark.parametrize("used", [True, False])
def test_a_long_chain_needs_no_recursion(no_collector, length, used):
    y = x = leaf(1)
    for _ in range(length // 2):
        y = y * x + 0
    if used:
        y.backward()
        assert x.grad.item() == length // 2 + 1
    oldest = weakref.ref(x)
    del x, y
    assert oldest() is None


def test_a_leaf_that_was_frozen_after_the_forward_pass_gets_no_gradient():
    a, b = mg.ones(2, requires_grad=True), mg.ones(2, requires_grad=True)
    loss = (a * b).sum()
    a.requires_grad_(False)
    loss.backward()
    assert a.grad is None and b.grad.tolist() == [1, 1]


def test_a_retained_gradient_that_is_also_asked_for_is_counted_once():
    h = mg.ones(2, requires_grad=True) * 2
    h.retain_grad()
    (h * h).sum().backward(inputs=[h])
    assert h.grad.tolist() == [4, 4]


def test_a_function_that_is_incomplete_or_saves_a_number_is_told_so():
    class Half(mg.autograd.Function):
        @staticmethod
        def forward(ctx, x, *extra):
            ctx.name = "an attribute of my own"
            ctx.save_for_backward(*extra)
            return x / 2

    x = mg.ones((), requires_grad=True)
    assert "HalfBackward" in repr(Half.apply(x))
    with pytest.raises(NotImplementedError, match="needs a @staticmethod backward"):
        Half.apply(x).backward()
    with pytest.raises(TypeError, match="can only save tensors, but got int"):
        Half.apply(x, 3)


def test_once_differentiable_refuses_a_second_derivative():
    class Square(mg.autograd.Function):
        @staticmethod
        def forward(ctx, x):
            ctx.x = x.numpy()
            return ctx.x**2

        @staticmethod
        @mg.autograd.function.once_differentiable
        def backward(ctx, grad):
            return 2 * ctx.x * grad.numpy()

    x = mg.tensor(3.0, requires_grad=True)
    assert mg.autograd.grad(Square.apply(x), x)[0].item() == 6
    with pytest.raises(RuntimeError, match="once_differentiable"):
        mg.autograd.grad(Square.apply(x), x, create_graph=True)
