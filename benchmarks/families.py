"""The single ops that are timed, forward plus backward, as each peer's user would write them."""

import numpy as np

IMAGES, LONG, SHORT = (64, 32, 28, 28), (1600, 1024), (160_000, 10)

# name: (op, the input's shape, its arguments)
OPS = {
    "max pool 2/2": ("max_pool", IMAGES, (2, 2, 0)),
    "max pool 3/2, padded": ("max_pool", IMAGES, (3, 2, 1)),
    "avg pool 2/2": ("avg_pool", IMAGES, (2, 2, 0)),
    "avg pool 3/2, padded": ("avg_pool", IMAGES, (3, 2, 1)),
    "softmax, long rows": ("softmax", LONG, (1,)),
    "softmax, rows of 10": ("softmax", SHORT, (1,)),
    "softmax, middle axis": ("softmax", (64, 32, 784), (1,)),
    "var, per channel": ("var", IMAGES, ((0, 2, 3),)),
    "var, per row": ("var", LONG, (1,)),
    "logsumexp": ("logsumexp", LONG, (1,)),
    "cumsum": ("cumsum", LONG, (1,)),
}


def in_torch(torch, op, x, args):
    """For minigrad too."""
    if op.endswith("pool"):
        return getattr(torch.nn.functional, f"{op}2d")(x, *args)
    return getattr(x, op)(*args)


def in_jax(jax, op, x, args):
    if op.endswith("pool"):
        size, stride, pad = args
        where = (1, 1, size, size), (1, 1, stride, stride), [(0, 0)] * 2 + [(pad, pad)] * 2
        if op == "max_pool":
            return jax.lax.reduce_window(x, -np.inf, jax.lax.max, *where)
        return jax.lax.reduce_window(x, 0.0, jax.lax.add, *where) / size**2
    if op == "var":
        return x.var(*args, ddof=1)
    return x.cumsum(*args) if op == "cumsum" else getattr(jax.nn, op)(x, *args)


def in_numpy(op, x, args):
    """The result, and a function from its gradient to the input's."""
    if op.endswith("pool"):
        return numpy_pool(op == "max_pool", x, *args)
    (axis,) = args
    if op == "cumsum":
        return x.cumsum(axis), lambda g: np.flip(np.flip(g, axis).cumsum(axis), axis)
    if op == "var":
        deviation = x - x.mean(axis, keepdims=True)
        squares = (deviation * deviation).sum(axis)
        divisor = x.size // squares.size - 1
        return squares / divisor, lambda g: np.expand_dims(g * 2 / divisor, axis) * deviation
    top = x.max(axis, keepdims=True)
    e = np.exp(x - top)
    total = e.sum(axis, keepdims=True)
    if op == "logsumexp":
        return (top + np.log(total)).squeeze(axis), lambda g: np.expand_dims(g, axis) / total * e
    y = e / total
    return y, lambda g: y * (g - (g * y).sum(axis, keepdims=True))


def numpy_pool(is_max, x, size, stride, pad):
    padded = np.pad(x, [(0, 0)] * 2 + [(pad, pad)] * 2, constant_values=-np.inf if is_max else 0)
    height, width = (n - size + 1 for n in padded.shape[2:])
    taps = [
        np.s_[..., i : i + height : stride, j : j + width : stride]
        for i, j in np.ndindex(size, size)
    ]
    y = padded[taps[0]].copy()
    for tap in taps[1:]:
        (np.maximum if is_max else np.add)(y, padded[tap], out=y)

    def backward(g):
        dx, share = np.zeros_like(padded), g / size**2
        for tap in taps:
            dx[tap] += g * (padded[tap] == y) if is_max else share
        return dx[..., pad : pad + x.shape[2], pad : pad + x.shape[3]]

    return y if is_max else y / size**2, backward
