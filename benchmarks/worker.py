"""One side of a comparison, in a process of its own. It obeys JSON lines on its standard input.

Each job below returns the function to time, and some arrays on which the sides must agree.
"""

import importlib
import json
import resource
import statistics
import sys
import time

import numpy as np

from benchmarks import families, networks

SIDE = sys.argv[1]
TUNED = SIDE == "PyTorch tuned"


def framework():
    return importlib.import_module("minigrad" if SIDE == "minigrad" else "torch")


def numbers(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, dtype=np.float32)


def tensor(array):
    torch = framework()
    x = torch.tensor(array)
    return x.contiguous(memory_format=torch.channels_last) if TUNED and x.ndim == 4 else x


def training_step(name):
    torch = framework()
    layers, shape = (networks.MAIN | networks.OTHERS)[name]
    torch.manual_seed(0)
    model = torch.nn.Sequential(*layers(torch.nn))
    if TUNED:
        model = model.to(memory_format=torch.channels_last)
    optimiser = torch.optim.Adam(model.parameters(), lr=1e-4, **{"fused": True} if TUNED else {})
    # Several batches, so that the network does not learn one by heart and its gradients vanish.
    rng = np.random.default_rng(0)
    batches = [
        (tensor(numbers(*shape, seed=seed)), torch.tensor(rng.integers(0, 10, shape[0])))
        for seed in range(8)
    ]

    def step():
        batches.append(batches.pop(0))
        images, labels = batches[0]
        optimiser.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimiser.step()
        return loss.item()

    for layer in model:  # channels-last draws its dropout mask in another order
        layer.train(not isinstance(layer, torch.nn.Dropout))
    losses = [step() for _ in range(3)]
    model.train()
    return step, [np.array(losses)]


def single_op(name, times=1):
    op, (rows, *rest), args = families.OPS[name]
    array = numbers(rows * times, *rest)
    if SIDE == "NumPy":
        grad = numbers(*families.in_numpy(op, array, args)[0].shape, seed=1)

        def both():
            y, backward = families.in_numpy(op, array, args)
            return y, backward(grad)

    elif SIDE == "JAX":
        import jax

        @jax.jit
        def compiled(x, grad):
            y, backward = jax.vjp(lambda x: families.in_jax(jax, op, x, args), x)
            return y, backward(grad)[0]

        x = jax.numpy.asarray(array)
        grad = jax.numpy.asarray(numbers(*families.in_jax(jax, op, x, args).shape, seed=1))

        def both():
            return jax.block_until_ready(compiled(x, grad))

    else:
        torch, x = framework(), tensor(array).requires_grad_()
        grad = tensor(numbers(*families.in_torch(torch, op, x, args).shape, seed=1))

        def both():
            x.grad = None
            y = families.in_torch(torch, op, x, args)
            y.backward(grad)
            return y.detach(), x.grad

    return both, both()


def matmul(rows, depth, columns, layout):
    """`layout` says which operands are transposed views, as they are in a linear layer."""
    make = np.asarray if SIDE == "NumPy" else tensor
    a = make(numbers(depth, rows)).T if layout[0] == "T" else make(numbers(rows, depth))
    b = make(numbers(columns, depth)).T if layout[1] == "T" else make(numbers(depth, columns))
    return lambda: a @ b, [a @ b]


def convolution(inputs, outputs, size, stride, part):
    torch = framework()
    x = tensor(numbers(64, inputs, size, size)).requires_grad_(part == "input gradient")
    weight = tensor(numbers(outputs, inputs, 3, 3)).requires_grad_(part == "weight gradient")
    y = torch.conv2d(x, weight, None, stride, 1)
    grad = tensor(numbers(*y.shape, seed=1))

    def run():
        if part == "forward":
            return torch.conv2d(x, weight, None, stride, 1)
        return torch.autograd.grad(y, x if x.requires_grad else weight, grad, retain_graph=True)[0]

    return run, [run()]


def tiny_ops(count, activation="tanh"):
    x, w, b = (tensor(numbers(4, seed=seed)).requires_grad_() for seed in range(3))

    def chain():
        x.grad = w.grad = b.grad = None
        y = x
        for _ in range(count // 4):
            y = getattr(y * w + b, activation)() * 0.5
        y.sum().backward()
        return w.grad

    return chain, [chain()]


def median_seconds(function, duration):
    function()  # wakes the threads, and fills the caches
    times, end = [], time.perf_counter() + duration
    while len(times) < 3 or time.perf_counter() < end:
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def peak_megabytes():
    if sys.platform != "linux":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    with open("/proc/self/status") as file:  # here, getrusage starts from the parent's peak
        return next(int(line.split()[1]) for line in file if line.startswith("VmHWM")) / 2**10


def main():
    function = None
    for line in sys.stdin:
        order, *args = json.loads(line)
        if order == "time":
            answer = median_seconds(function, *args)
        elif order == "repeat":
            for _ in range(args[0]):
                function()
            answer = peak_megabytes()
        else:
            function, results = globals()[order](*args)
            flat = [np.asarray(result).ravel() for result in results]
            answer = [values[:: values.size // 997 + 1].tolist() for values in flat]
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    main()
