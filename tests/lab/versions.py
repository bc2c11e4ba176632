"""Kernels as students write them. Each is right, unless `bug` plants one mistake in it.

None of them shares code with the twins or with the lab's own mistaken variants.
"""

import math

import numpy as np


def tap_slices(window):
    """(kh, kw, the index of the cells of the padded input that this tap reads)."""
    (oh, ow), (sh, sw), (dh, dw) = window.output_shape, window.stride, window.dilation
    for kh, kw in np.ndindex(window.size):
        rows = slice(kh * dh, kh * dh + (oh - 1) * sh + 1, sh)
        yield kh, kw, np.s_[:, :, rows, kw * dw : kw * dw + (ow - 1) * sw + 1 : sw]


def padded(x, window, fill=0, mode=None):
    options = {"mode": mode} if mode else {"constant_values": fill}
    return np.pad(x, ((0, 0), (0, 0), *window.padding), **options)


def cropped(dx, window):
    ((top, _), (left, _)), (height, width) = window.padding, window.input_shape
    return dx[:, :, top : top + height, left : left + width]


def max_pool_numpy(x, window, bug=None, winner_dtype=np.int64):
    cells = padded(x, window, 0 if bug == "zeros" else -np.inf, "edge" if bug == "edge" else None)
    taps = np.stack([cells[at] for _, _, at in tap_slices(window)])
    winner = len(taps) - 1 - taps[::-1].argmax(0) if bug == "last" else taps.argmax(0)
    if bug == "nanmax":
        taps = np.where(np.isnan(taps), -np.inf, taps)
        winner = taps.argmax(0)
    return taps.max(0), winner.astype(winner_dtype)


def max_pool_loops(x, window, bug=None):
    (KH, KW), (sh, sw), (dh, dw) = window.size, window.stride, window.dilation
    (top, _), (left, _) = window.padding
    H, W = x.shape[2:]
    OH, OW = window.output_shape
    sh, sw = {"strides": (sw, sh), "one stride": (sh, sh)}.get(bug, (sh, sw))
    H, W = (W, H) if bug == "bounds" else (H, W)
    OH, OW = (OW, OH) if bug == "shape" else (OH, OW)
    dh, dw = (1, 1) if bug == "dilation" else (dh, dw)
    y = np.zeros((*x.shape[:2], OH, OW), x.dtype)
    winner = np.zeros(y.shape, np.int32)
    for n, c, i, j in np.ndindex(y.shape):
        best = 0 if bug == "zero" else -math.inf
        for kh, kw in np.ndindex(KH, KW):
            h, w = i * sh + kh * dh - top, j * sw + kw * dw - left
            if h >= H or w >= W or (bug != "wraps" and (h < 0 or w < 0)):
                continue
            value = x[n, c, h, w]
            if value > best or math.isnan(value) or (bug == ">=" and value == best):
                best = value
                numbers = {"columns": kw * KH + kh, "KH": kh * KH + kw, "plane": h * W + w}
                winner[n, c, i, j] = numbers.get(bug, kh * KW + kw)
        y[n, c, i, j] = best
    return y, winner


def max_pool_backward(grad, winner, window, bug=None):
    dx = np.zeros(grad.shape[:2] + window.input_shape, grad.dtype)
    kh, kw = np.divmod(winner.astype(int), window.size[0 if bug == "KH" else 1])
    n, c, i, j = np.indices(grad.shape)
    cells = n, c, window.cell(0, i, kh), window.cell(1, j, kw)
    if bug == "=":
        dx[cells] = grad
    elif bug == "fancy +=":
        dx[cells] += grad
    else:
        np.add.at(dx, cells, 1 if bug == "ones" else grad)
    return dx


def max_pool_backward_by_masks(grad, winner, window, bug=None):
    dx = padded(np.zeros(grad.shape[:2] + window.input_shape, grad.dtype), window)
    for kh, kw, at in tap_slices(window):
        won = winner == kh * window.size[1] + kw
        dx[at] = np.where(won, grad, dx[at]) if bug == "=" else dx[at] + grad * won
    return cropped(dx, window)


def avg_pool(x, window, divisor, bug=None):
    cells = padded(x, window, mode="edge" if bug == "edge" else None)
    total = sum(cells[at] for _, _, at in reversed(list(tap_slices(window))))
    return total / window.taps if bug == "taps" else total * (1 / divisor)


def avg_pool_backward(grad, window, divisor, bug=None):
    dx = padded(np.zeros(grad.shape[:2] + window.input_shape, grad.dtype), window)
    if bug == "in place":
        grad /= divisor
    share = {"in place": grad, "ones": 1 / divisor}.get(bug, grad / divisor)
    for _, _, at in tap_slices(window):
        dx[at] = share if bug == "=" else dx[at] + share
    return cropped(dx, window)


def grouped(array, groups, axis):
    return array.reshape(*array.shape[:axis], groups, -1, *array.shape[axis + 1 :])


def conv(x, weight, bias, window, groups, bug=None):
    cells = padded(x, window, mode="wrap" if bug == "wraps" else None)
    weight = weight[:, :, ::-1, ::-1] if bug == "flipped" else weight
    y = 0
    for kh, kw, at in tap_slices(window):
        taps = grouped(weight[:, :, kh, kw], groups, 0)
        term = np.einsum("ngcij,goc->ngoij", grouped(cells[at], groups, 1), taps)
        y = term if bug == "=" else y + term
    y = y.reshape(len(x), -1, *window.output_shape)
    return y if bias is None or bug == "bias" else y + bias[:, None, None]


def conv_backward_input(grad, weight, window, groups, bug=None):
    shape = (len(grad), weight.shape[1] * groups, *window.input_shape)
    dx = padded(np.zeros(shape, grad.dtype), window)
    for kh, kw, at in tap_slices(window):
        taps = grouped(weight[:, :, kw, kh] if bug == "hw" else weight[:, :, kh, kw], groups, 0)
        term = np.einsum("ngoij,goc->ngcij", grouped(grad, groups, 1), taps).reshape(dx[at].shape)
        dx[at] = term if bug == "=" else dx[at] + term
    return cropped(dx, window)


def conv_backward_weight(grad, x, window, groups, bug=None):
    dweight = np.zeros((grad.shape[1], x.shape[1] // groups, *window.size), x.dtype)
    grad = grouped(np.ones_like(grad) if bug == "ones" else grad, groups, 1)
    cells = padded(x, window)
    for kh, kw, at in tap_slices(window):
        terms = np.einsum("ngoij,ngcij->ngoc", grad, grouped(cells[at], groups, 1))
        total = terms[-1] if bug == "last image" else terms.sum(0)
        dweight[:, :, kh, kw] = total.reshape(dweight.shape[:2])
    return dweight


def matmul(a, b, bug=None):
    c = (np.empty if bug == "empty" else np.zeros)((len(a), b.shape[1]), a.dtype)
    for k in reversed(range(len(b) - (len(b) % 16 if bug == "tail" and len(b) > 16 else 0))):
        c[:] = np.outer(a[:, k], b[k]) + (0 if bug == "=" else c)
    return c


def softmax(x, bug=None):
    axis = -1 if bug == "axis" else 1
    tops = {"naive": 0, "global": x.max(), "zero": np.maximum(x.max(1, keepdims=True), 0)}
    top = tops.get(bug, x.max(axis, keepdims=True))
    if bug == "in place":
        x -= top
        top = 0
    e = np.exp(np.clip(x, -60, 60) if bug == "clip" else x - top)
    y = e / e.sum(axis, keepdims=True)
    return y.astype(np.float32).astype(x.dtype) if bug == "single" else y


def softmax_with_math(x):
    y = np.zeros_like(x)
    for o, i in np.ndindex(x.shape[::2]):
        e = [math.exp(value) for value in x[o, :, i]]
        y[o, :, i] = [value / sum(e) for value in e]
    return y


def softmax_online(x):
    top, total = np.full_like(x[:, 0], -np.inf), np.zeros_like(x[:, 0])
    for k in range(x.shape[1]):
        old, top = top, np.maximum(top, x[:, k])
        total = total * np.exp(old - top) + np.exp(x[:, k] - top)
    return np.exp(x - top[:, None]) * (1 / total[:, None])


def softmax_backward_by_jacobian(grad, y):
    eye = np.eye(y.shape[1], dtype=y.dtype)[:, :, None]
    return np.einsum("ojki,oji->oki", y[:, :, None] * (eye - y[:, None]), grad)


def logsumexp(x):
    return np.logaddexp.reduce(x, axis=1)


def var_welford(x, correction):
    mean, squares = np.zeros_like(x[:, 0]), np.zeros_like(x[:, 0])
    for k in range(x.shape[1]):
        step = x[:, k] - mean
        mean = mean + step / (k + 1)
        squares = squares + step * (x[:, k] - mean)
    return squares / (x.shape[1] - correction), mean


def var_one_pass(x, correction):
    x, n = x.astype(np.float64), x.shape[1]
    return ((x * x).sum(1) - x.sum(1) ** 2 / n) / (n - correction), x.mean(1)


def var_backward(grad, x, mean, correction, bug=None):
    n = x.shape[1] - (0 if bug == "N" else correction)
    local = (1 if bug == "two" else 2) * (x - mean[:, None].astype(x.dtype)) / n
    return local if bug == "ones" else local * grad[:, None].astype(x.dtype)


def cumsum(x, reverse, inclusive, bug=None):
    walk = np.s_[:, :: -1 if reverse and bug != "forwards" else 1]
    y = x[walk].cumsum(1)[walk]
    return y if inclusive else y - x


def extreme(x, largest, bug=None):
    lines = x[:, ::-1] if bug == "last" else x
    index = lines.argmax(1) if largest else lines.argmin(1)
    index = x.shape[1] - 1 - index if bug == "last" else index
    return x.max(1) if largest else x.min(1), index.astype(np.int32)


def add_along(values, index, n, bug=None):
    y = np.zeros((len(values), n + 1, values.shape[2]), values.dtype)
    o, _, i = np.indices(index.shape)
    cells = o, np.where((index >= 0) & (index < n), index, n), i
    if bug == "=":
        y[cells] = values
    else:
        np.add.at(y, cells, values)
    return y[:, :n]


def window_sum(x, first, count, step):
    sums = [x[:, f::step][:, :c].sum(1) for f, c in zip(first, count, strict=True)]
    return np.stack(sums, 1)


def sgd(param, grad, velocity, lr, momentum, dampening, weight_decay, nesterov, bug=None):
    grad = grad + (0 if bug == "decay" else weight_decay) * param
    if velocity is not None:
        velocity *= momentum
        velocity += (1 - dampening) * grad
        grad = grad + momentum * velocity if nesterov else velocity
    param -= lr * grad


def adam(param, grad, mean, square, peak, step, lr, b1, b2, eps, decay, decoupled, bug=None):
    if decoupled:
        param -= lr * decay * param
    else:
        grad = grad + decay * param
    mean[:] = b1 * mean + (1 - b1) * grad
    square[:] = b2 * square + (1 - b2) * grad**2
    used = square if peak is None else np.maximum(peak, square, out=peak)
    first, second = (1, 1) if bug == "biased" else (1 - b1**step, 1 - b2**step)
    param -= lr * (mean / first) / (np.sqrt(used / second) + eps)
