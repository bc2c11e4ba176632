import copy

import pytest

import minigrad as mg
from minigrad import nn, optim
from tests.optim.cases import OPTIMIZERS, make_optimizer


def descend(optimizer, param, steps, sign=1):
    for _ in range(steps):
        optimizer.zero_grad()
        (sign * (param - 3) ** 2).sum().backward()
        optimizer.step()
    return param.tolist()


def start(dtype=mg.float32):
    return nn.Parameter(mg.arange(6).reshape(2, 3).to(dtype) / 4)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("SGD(params, 0.1)", -0.4),
        ("SGD(params, 0.1, momentum=0.5)", -0.5),
        ("SGD(params, 0.1, momentum=0.5, dampening=0.5)", -0.4),
        ("SGD(params, 0.1, momentum=0.5, nesterov=True)", -0.65),
        ("SGD(params, 0.1, weight_decay=1)", -0.38),
        ("Adam(params, 0.1)", -0.2),
        ("AdamW(params, 0.1, weight_decay=1)", -0.19),
        ("Adagrad(params, 0.1)", -0.1 - 0.1 / 2**0.5),
        ("RMSprop(params, 0.1, alpha=0.75)", -0.2 - 0.2 / 1.75**0.5),
        ("Adadelta(params, rho=0, eps=5)", -2 * (5 / 9) ** 0.5 - 2 * (65 / 81) ** 0.5),
    ],
)
def test_two_steps_on_a_gradient_of_two(text, expected):
    param = nn.Parameter(mg.zeros(()))
    optimizer = make_optimizer(text, mg, [param])
    param.grad = mg.tensor(2.0)
    optimizer.step()
    optimizer.step()
    assert param.item() == pytest.approx(expected, rel=1e-5) and param.grad.item() == 2


@pytest.mark.parametrize("text", OPTIMIZERS)
class TestEveryOptimizer:
    def test_resuming_from_a_file_gives_the_same_bits(self, text, tmp_path):
        param = start()
        optimizer = make_optimizer(text, mg, [param])
        descend(optimizer, param, 3)
        mg.save(optimizer.state_dict(), tmp_path / "state")
        other = copy.deepcopy(param)
        resumed = make_optimizer(text, mg, [other])
        resumed.param_groups[0]["lr"] = 9
        resumed.load_state_dict(mg.load(tmp_path / "state"))
        assert descend(resumed, other, 3) == descend(optimizer, param, 3) != start().tolist()

    def test_a_strided_parameter_moves_like_a_dense_one(self, text):
        dense, strided = start(), nn.Parameter(start().T.contiguous().T)
        results = [descend(make_optimizer(text, mg, [p]), p, 3) for p in (dense, strided)]
        assert results[0] == results[1]

    @pytest.mark.parametrize("dtype", [mg.float64, mg.float16, mg.bfloat16])
    def test_other_dtypes(self, text, dtype):
        params = start(), start(dtype)
        for param in params:
            descend(make_optimizer(text, mg, [param]), param, 2)
        assert params[1].dtype is dtype and not mg.equal(params[1], start(dtype))
        assert mg.allclose(params[1].float(), params[0], atol=1e-6 if dtype is mg.float64 else 0.02)

    def test_maximize_climbs(self, text):
        a, b = start(), start()
        down = make_optimizer(text, mg, [a])
        up = make_optimizer(text[:-1] + ", maximize=True)", mg, [b])
        assert descend(down, a, 3) == descend(up, b, 3, sign=-1)

    def test_a_step_between_forward_and_backward_is_noticed(self, text):
        param = start()
        stale = (param * param).sum()
        descend(make_optimizer(text, mg, [param]), param, 1)
        with pytest.raises(RuntimeError, match="in-?place"):
            stale.backward()


def test_groups_have_their_own_settings_and_no_gradient_means_no_step():
    a, b, idle = (nn.Parameter(mg.ones(1)) for _ in range(3))
    optimizer = optim.SGD([{"params": [a, idle]}], lr=0.5, weight_decay=1)
    optimizer.add_param_group({"params": b, "lr": 0.25})
    (a + b).backward()
    optimizer.step()
    assert (a.item(), b.item(), idle.item()) == (0, 0.5, 1)
    optimizer.zero_grad(set_to_none=False)
    assert a.grad.item() == 0 and idle.grad is None


def test_a_closure_runs_with_gradients_on():
    param = nn.Parameter(mg.ones(1))

    def closure():
        loss = param * 3
        loss.backward()
        return loss

    with mg.no_grad():
        assert optim.SGD([param], lr=1).step(closure).item() == 3
    assert param.item() == -2


def test_a_loaded_state_is_a_copy_in_the_parameters_dtype():
    a, b = start(), start(mg.float64)
    source, target = optim.Adam([a]), optim.Adam([b])
    descend(source, a, 1)
    target.load_state_dict(source.state_dict())
    descend(target, b, 1)
    assert target.state[b]["exp_avg"].dtype is mg.float64
    assert (source.state[a]["step"].item(), target.state[b]["step"].item()) == (1, 2)


def test_a_state_for_another_model_is_refused():
    a, b = start(), nn.Parameter(mg.ones(6))
    source, target = optim.Adam([a]), optim.Adam([b])
    descend(source, a, 1)
    with pytest.raises(ValueError, match=r"sizes \[1\], the optimizer \[2\]"):
        optim.Adam([a, b]).load_state_dict(source.state_dict())
    target.load_state_dict(source.state_dict())
    with pytest.raises(RuntimeError, match="another model"):
        descend(target, b, 1)
    assert b.tolist() == [1] * 6


def test_a_users_optimizer():
    class SignDescent(optim.Optimizer):
        def __init__(self, params, lr):
            super().__init__(params, {"lr": lr})

        @mg.no_grad()
        def step(self):
            for group in self.param_groups:
                for param in group["params"]:
                    param -= group["lr"] * param.grad.sign()

    param = nn.Parameter(mg.zeros(1))
    assert descend(SignDescent([param], 0.5), param, 3) == [1.5]


def test_a_parameter_listed_twice_gets_a_warning():
    with pytest.warns(UserWarning, match="twice"):
        optim.SGD([start()] * 2)
