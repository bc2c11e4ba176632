"""What programs do around the arithmetic, run in both libraries: they must print the same.

Each idiom takes the library, and returns what it would print.
"""

import copy
import inspect
import io
import pickle
import re
from functools import partial

import pytest
import torch

import minigrad as mg
from tests.parity.test_tensor import assert_same
from tests.tensor_cases import lines, run

IDIOMS = []


def idiom(function):
    IDIOMS.append(function)
    return function


def text(*values):
    return re.sub("torch|minigrad", "library", " ".join(map(repr, values)))


def raised(function, *args):
    with pytest.raises(Exception) as caught:
        function(*args)
    return caught.type.__name__


def each(library, names, *args):
    return [getattr(library, name)(*args) for name in names.split()]


@idiom
def methods_of_one_tensor(m):
    x = m.rand(2, 3) * 0.8 + 0.1
    return each(
        x,
        "acos all amax amin any argmax argmin asin atan bernoulli ceil cos cosh count_nonzero diag "
        "erf expm1 floor is_floating_point isinf log10 log1p log2 logical_not max mean min neg "
        "numel prod reciprocal relu rsqrt sinh square std tan trace trunc unbind var relu_",
    )


@idiom
def methods_of_two_tensors(m):
    x, y, i = m.randn(3, 3), m.rand(3, 3) + 1, m.tensor([5, 3, 6])
    return (
        each(x, "add div eq floor_divide ge gt le lt matmul minimum mm mul ne remainder sub", y),
        each(x > 0, "logical_and logical_or logical_xor", y > 1.5),
        each(i, "bitwise_and bitwise_or bitwise_xor dot outer", i.flip(0)),
        [
            i.bitwise_not(),
            x.mv(y[0]),
            x[None].bmm(y[None]),
            x.addcdiv(x, y),
            x.masked_select(x > 0),
        ],
    )


@idiom
def methods_along_an_axis(m):
    x, i = m.randn(3, 3), m.tensor([2, 0, 2])
    return (
        each(
            x, "cummax cummin cumprod cumsum log_softmax logsumexp softmax clamp_min clamp_max", 1
        ),
        each(x, "select swapaxes clip", 0, 1) + each(x, "tile broadcast_to", (2, 3, 3)),
        [x.gather(1, i[None]), x.scatter_add(0, i[None], x), x.index_add(0, i, x)],
        [x.index_select(1, i), m.softmax(x, 0), m.log_softmax(x, 0), m.relu(x), m.relu_(x * 2)],
        [m.nn.functional.relu_(x * 3), *each(m.nn.functional, "sigmoid tanh", x)],
    )


@idiom
def rare_operators(m):
    i = m.tensor([9, 20, 3])
    results = [6 & i, 6 | i, i ^ 5, 2**21 >> i]
    i //= 2
    i <<= 3
    i >>= 1
    return results, i


@idiom
def convolutions_and_pools_at_the_top_level(m):
    results = []
    for rank in (1, 2, 3):
        x, w = m.randn(1, 2, *[4] * rank).double(), m.randn(2, 2, *[2] * rank).double()
        results += each(m, f"conv{rank}d conv_transpose{rank}d", x, w.round())
        # Of the average pools, PyTorch has only the 1-D one here.
        results += each(m if m is mg else m.nn.functional, f"max_pool{rank}d avg_pool{rank}d", x, 2)
    return [y.float() for y in results]


@idiom
def copies(m):
    x = m.randn(2, 2, requires_grad=True)
    twins = copy.copy(x), copy.deepcopy(x), pickle.loads(pickle.dumps(x)), x.data
    return twins, [(y.requires_grad, y.data_ptr() == x.data_ptr()) for y in twins]


@idiom
def printing(m):
    values = [m.randn(2, 3), m.arange(2000.0), m.tensor([1e-6, 1e5]), m.empty(0, 3), m.rand(()) > 0]
    values += [m.ones(2, dtype=m.int16), m.ones(1, dtype=m.double), m.Size([2, 3])]
    usual = text(*values, isinstance(m.float, m.dtype), m.__version__[0].isdigit())
    m.set_printoptions(precision=2, sci_mode=False, linewidth=30)
    try:
        return usual, text(*values)
    finally:
        m.set_printoptions(profile="default")


@idiom
def default_dtype(m):
    m.set_default_dtype(m.float64)
    try:
        return m.tensor([0.1]), m.rand(2), m.nn.Linear(1, 1).bias, m.arange(2) / 3
    finally:
        m.set_default_dtype(m.float32)


@idiom
def generators(m):
    generator = m.Generator()
    fresh = generator.seed() == generator.initial_seed(), m.seed() == m.initial_seed()
    state = generator.manual_seed(3).get_state()
    first = m.rand(3, generator=generator)
    m.default_generator.set_state(state)
    return fresh, first, m.rand(3)


@idiom
def the_module_random(m):
    seeded = m.random.seed() == m.random.initial_seed()
    m.random.manual_seed(8)
    state, first = m.random.get_rng_state(), m.rand(2)
    m.random.set_rng_state(state)
    return seeded, first, m.rand(2)


@idiom
def a_machine_without_a_gpu(m):
    m.set_default_device("cpu")
    x = m.ones(2, device=m.device("cpu"))
    places = text(x.device, m.get_default_device(), m.device("cuda:1"))
    m.set_default_device(None)
    for function in (x.cuda, m.nn.Linear(1, 1).cuda):
        with pytest.raises((AssertionError, RuntimeError)):
            function()
    return (
        places,
        x.pin_memory() if m is mg else x,  # without a GPU, PyTorch refuses to pin
        each(m.cuda, "is_available device_count empty_cache"),
        each(m.cuda, "manual_seed manual_seed_all", 1),
        each(m.accelerator, "is_available device_count current_accelerator"),
        each(m.backends.mps, "is_available is_built") + [m.backends.cudnn.is_available()],
    )


@idiom
def switches(m):
    cudnn, before = m.backends.cudnn, m.get_num_threads()
    m.set_num_threads(1)
    threads = m.get_num_threads()
    m.set_num_threads(before)
    return (
        [threads, m.use_deterministic_algorithms(False), m.set_float32_matmul_precision("highest")],
        [cudnn.allow_tf32, cudnn.benchmark, cudnn.deterministic, cudnn.enabled],
        [m.backends.cuda.matmul.allow_tf32, "fused" in inspect.signature(m.optim.AdamW).parameters],
    )


@idiom
def grad_modes(m):
    x, seen = m.ones(1, requires_grad=True), []
    for home in (m, m.autograd):
        for outer in (home.no_grad, home.inference_mode, partial(home.set_grad_enabled, False)):
            with outer():
                seen += [(x * 2).requires_grad, m.is_grad_enabled()]
        with home.no_grad(), home.enable_grad():
            seen.append((x * 2).requires_grad)
    return seen, (m.autograd if m is mg else m).is_grad_enabled()


@idiom
def hooks_on_tensors(m):
    x = m.autograd.Variable(m.randn(3), requires_grad=True)
    h = x.sin()
    h.retain_grad()
    handle = h.register_hook(lambda grad: grad * 10)
    m.autograd.backward(h.square(), m.ones(3), retain_graph=True)
    handle.remove()
    h.sum().backward()
    return x.grad, h.grad, h.grad_fn.name(), m.autograd.Variable(h).requires_grad


@idiom
def an_op_of_your_own(m):
    class Cube(m.autograd.Function):
        @staticmethod
        def forward(ctx, x, slope):
            ctx.save_for_backward(x)
            ctx.slope = slope
            return x**3

        @staticmethod
        def backward(ctx, grad):
            return grad * ctx.slope * ctx.saved_tensors[0] ** 2, None

    x, cube = m.randn(3, dtype=m.float64, requires_grad=True), Cube.apply
    checks = each(m.autograd, "gradcheck gradgradcheck", cube, (x, 3))
    return text(cube(x, 3)), checks, raised(m.autograd.gradcheck, cube, (x, 2))


@idiom
def matrices_of_derivatives(m):
    x, functional = m.randn(3), m.autograd.functional
    return functional.jacobian(m.sin, x), functional.hessian(lambda v: v.exp().prod(), x)


@idiom
def anomalies(m):
    def nan_gradient():
        (m.zeros(1, requires_grad=True).sqrt() * 0).backward()

    with m.autograd.detect_anomaly():
        first = raised(nan_gradient)
    with m.autograd.set_detect_anomaly(True):
        return first, raised(nan_gradient)


def small_model(nn):
    return nn.Sequential(nn.Linear(3, 2), nn.BatchNorm1d(2), nn.Sequential(nn.Tanh()))


@idiom
def walking_a_model(m):
    model, seen = small_model(m.nn), []
    model.add_module("a", m.nn.ReLU())
    model.register_module("b", m.nn.Identity())
    model.register_parameter("c", m.nn.Parameter(m.ones(1)))
    model.apply(lambda module: seen.append(type(module).__name__))
    found = model.get_submodule("2.0"), model.get_parameter("0.bias")
    parts = *model.children(), *model.modules(), *model.buffers()
    return seen, text(*found, *parts, m.nn.Module().extra_repr())


@idiom
def converting_a_model(m):
    model, seen = small_model(m.nn), []
    for name in ("double", "half", "bfloat16", "float", "cpu"):
        seen.append(text(*(t.dtype for t in getattr(model, name)().state_dict().values())))
    model.to(m.float64)(m.randn(4, 3).double()).sum().backward()
    model.zero_grad()
    weight = model.requires_grad_(False)[0].weight
    modes = model.train(False)[1].training, model.train()[1].training
    return seen, weight, weight.grad, weight.requires_grad, modes, raised(m.nn.Module().forward)


@idiom
def hooks_on_modules(m):
    layer, seen = m.nn.Linear(3, 2), []
    layer.register_forward_pre_hook(lambda module, args: (args[0] * 2,))
    layer.register_forward_hook(lambda module, args, output: output + 1)
    layer.register_full_backward_hook(lambda module, into, out: seen.extend([into, out]))
    y = layer(m.randn(2, 3, requires_grad=True))
    y.square().sum().backward()
    return y, seen


@idiom
def editing_containers(m):
    nn, results = m.nn, []
    for layers in (nn.Sequential(), nn.ModuleList()):
        layers.append(nn.ReLU())
        layers.extend([nn.Tanh(), nn.Sigmoid()])
        layers.insert(1, nn.Flatten())
        results.append(text(layers.pop(2), layers))
    weights = nn.ParameterList()
    weights.append(m.ones(1))
    weights.extend([m.zeros(2)])
    return results, text(*weights.named_parameters())


@idiom
def embeddings_and_lazy_weights(m):
    table = m.nn.Embedding.from_pretrained(m.randn(3, 2))
    before = table(m.tensor([2, 0]))
    table.reset_parameters()
    lazy = isinstance(m.nn.LazyLinear(2).weight, m.nn.UninitializedParameter)
    return before, table.weight, table.weight.requires_grad, lazy


@idiom
def an_optimizer_and_a_scheduler_of_your_own(m):
    class SignDescent(m.optim.Optimizer):
        def step(self):
            for group in self.param_groups:
                for p in group["params"]:
                    p.data -= group["lr"] * p.grad.sign()

    class Harmonic(m.optim.lr_scheduler.LRScheduler):
        def get_lr(self):
            return [lr / (1 + self.last_epoch) for lr in self.base_lrs]

    a, b = (m.randn(2, requires_grad=True) for _ in range(2))
    optimizer = SignDescent([a], {"lr": 0.5})
    optimizer.add_param_group({"params": [b], "lr": 0.25})
    scheduler = Harmonic(optimizer)
    for _ in range(3):
        optimizer.zero_grad()
        (a * b).sum().backward()
        optimizer.step()
        scheduler.step()
    bare = m.optim.lr_scheduler.LRScheduler
    return a, b, scheduler.get_last_lr(), raised(bare.get_lr, scheduler)


@idiom
def a_checkpoint_in_memory(m):
    file = io.BytesIO()
    m.save({"epoch": 3, "model": small_model(m.nn).state_dict()}, file)
    file.seek(0)
    return text(m.load(file, weights_only=True, map_location="cpu"))


@pytest.mark.filterwarnings("ignore:Anomaly Detection", "ignore:Error detected in")
@pytest.mark.parametrize("program", IDIOMS)
def test_idioms(program):
    def outcome(m):
        m.manual_seed(0)
        return program(m)

    assert_same(outcome(mg), outcome(torch))


@pytest.mark.parametrize(
    "case",
    lines("""
    x.sum(), x.sum(1), x.mean(), x.mean(0), x.max(), x.min(), x.max(1)[0], x.std(), x.norm()
    1 - x, x - 1, x / 2, x**2, -x, x.exp(), x.tanh(), x.relu(), x.clone(), x.softmax(1)
    x.view(6), x.flatten(), x.T, x[0], x[:1], x[i], m.cat([x, y]), m.stack([x, y])
    x @ w, x @ v, v @ w, m.dot(v, q), b @ x, m.bmm(b, b.mT)
    F.linear(x, a, v), F.linear(x, a), F.embedding(i, x), F.dropout(x), F.pad(x, (1, 1))
    F.gelu(x), F.silu(x), F.elu(x), F.leaky_relu(x), F.softplus(x)
    F.mse_loss(x, y), F.l1_loss(x, y), F.smooth_l1_loss(x, y), F.huber_loss(x, y)
    F.cross_entropy(w, i), F.nll_loss(w, i), F.binary_cross_entropy_with_logits(x, y)
    F.binary_cross_entropy(x.sigmoid(), y.sigmoid())
    h = b[None]; F.max_pool2d(h, 2), F.avg_pool2d(h, 2), F.conv2d(h, h)
    h = b[None]; F.conv_transpose2d(h, b[:, None], s[None])
    m.nn.BatchNorm1d(3)(x), m.nn.LayerNorm(3)(x), m.nn.GroupNorm(1, 3)(x), *m.nn.RNN(2, 2)(b)
    """),
)
def test_the_names_that_a_printed_tensor_ends_with(case):
    def names(m):
        return re.findall("grad_fn=<(.*?)>", repr(run(case, m, "float32", requires_grad=True)[0]))

    assert names(mg) == names(torch) != []


@pytest.mark.parametrize("method", ["forward", "backward"])
def test_a_function_must_define_both_directions(method):
    for library in (torch, mg):
        with pytest.raises(NotImplementedError, match=method):
            getattr(library.autograd.Function, method)(None)
