"""The softmax kernels. softmax.py says what they compute, and lines.pxd how the work is cut."""

from cython.parallel cimport prange, threadid

from minigrad_kernels.deal cimport *
from minigrad_kernels.lines cimport *
from minigrad_kernels.simd cimport *

from minigrad_kernels import threads
from minigrad_kernels.checks import expect_shape
from minigrad_kernels.memory import empty


cdef enum:
    KEPT = 64 * GROUP


cdef enum Op:
    SOFTMAX, SOFTMAX_BACKWARD, LOG_SOFTMAX, LOG_SOFTMAX_BACKWARD, LOGSUMEXP, LOGSUMEXP_BACKWARD


def softmax(const real[:, :, ::1] x not None):
    return for_each_line(SOFTMAX, x, NULL)


def softmax_backward(const real[:, :, ::1] grad not None, const real[:, :, ::1] y not None):
    expect_shape("grad", grad.base, y.base.shape)
    return for_each_line(SOFTMAX_BACKWARD, y, &grad[0, 0, 0])


def log_softmax(const real[:, :, ::1] x not None):
    return for_each_line(LOG_SOFTMAX, x, NULL)


def log_softmax_backward(const real[:, :, ::1] grad not None, const real[:, :, ::1] y not None):
    expect_shape("grad", grad.base, y.base.shape)
    return for_each_line(LOG_SOFTMAX_BACKWARD, y, &grad[0, 0, 0])


def logsumexp(const real[:, :, ::1] x not None):
    return for_each_line(LOGSUMEXP, x, NULL).reshape(x.shape[0], x.shape[2])


def logsumexp_backward(const real[:, ::1] grad not None, const real[:, :, ::1] x not None):
    expect_shape("grad", grad.base, (x.shape[0], x.shape[2]))
    return for_each_line(LOGSUMEXP_BACKWARD, x, &grad[0, 0])


cdef for_each_line(Op op, const real[:, :, ::1] x, const real* grad):
    result = empty((x.shape[0], 1 if op == LOGSUMEXP else x.shape[1], x.shape[2]), x.base.dtype)
    cdef real[:, :, ::1] out = result
    cdef Cut cut = cut_of(x, whole_lines=True)
    cdef Py_ssize_t number, pieces = cut.pieces if result.size else 0
    cdef Deal deal
    cdef Hand hand
    deal_out(&deal, pieces, cut.handful, threads.for_work(4 * x.base.size))
    # A piece is whole lines, and writes only to those lines.
    for _ in prange(deal.hands, nogil=True, num_threads=deal.team, schedule="dynamic"):
        hand = take(&deal, threadid())
        for number in range(hand.first, hand.end):
            one_piece(op, piece_of(&cut, number), &x[0, 0, 0], grad, &out[0, 0, 0])
    return result


cdef inline void one_piece(
    Op op, Piece piece, const real* x, const real* grad, real* out
) noexcept nogil:
    cdef const Piece* p = &piece
    cdef Buffer x_buffer, grad_buffer, buffer
    cdef real* y = target(p, out, buffer)
    cdef vec scale = splat(1)
    x = source(p, x, x_buffer)
    if op == LOGSUMEXP:
        store_part(out + p.line, logsumexp_of(p, x), p.lines)
        return
    if op == LOGSUMEXP_BACKWARD:
        scale = splat(grad[p.line]) if p.along else load_part(grad + p.line, p.lines)
    elif grad:
        grad = source(p, grad, grad_buffer)

    if op == SOFTMAX or op == LOGSUMEXP_BACKWARD:
        scaled_softmax(p, x, scale, y)
    elif op == SOFTMAX_BACKWARD:
        softmax_gradient(p, grad, x, y)
    elif op == LOG_SOFTMAX:
        log_softmax_of(p, x, y)
    else:
        log_softmax_gradient(p, grad, x, y)
    finish(p, out, buffer)


cdef inline vec maximum(const Piece* p, const real* x) noexcept nogil:
    cdef vec group[GROUP]
    cdef vec top = splat(LOWEST)
    cdef Py_ssize_t i
    cdef int k
    for i from 0 <= i < p.steps by GROUP:
        read_group(p, x, i, group)
        for k in range(GROUP):
            top = larger(group[k], top)
    return splat(max_lanes(top)) if p.along else top


cdef inline void read_group(
    const Piece* p, const real* x, Py_ssize_t i, vec* group
) noexcept nogil:
    """GROUP vectors from i. What is past the end is -inf, whose exp is 0."""
    cdef int k
    if i + GROUP <= p.whole:
        for k in range(GROUP):
            group[k] = load(x + (i + k) * p.step)
    else:
        for k in range(GROUP):
            group[k] = read(x, p, i + k, LOWEST) if i + k < p.steps else splat(LOWEST)


cdef inline void shifted(
    const Piece* p, const real* x, Py_ssize_t i, vec top, vec* group
) noexcept nogil:
    cdef int k
    read_group(p, x, i, group)
    for k in range(GROUP):
        fetch_ahead(x, p, i + k)
        group[k] = group[k] - top


cdef inline wide sum_of(const vec* group) noexcept nogil:
    cdef vec total = group[0]  # so few terms lose nothing in single precision
    cdef int k
    for k in range(1, GROUP):
        total = total + group[k]
    return widen(total)


cdef inline void scaled_softmax(const Piece* p, const real* x, vec scale, real* y) noexcept nogil:
    cdef vec top = maximum(p, x)
    cdef wide total = wide_splat(0)
    cdef vec e[GROUP]
    cdef vec kept[KEPT]  # the first exps wait here, close at hand, and the rest in y
    cdef Py_ssize_t i, k
    for i from 0 <= i < p.steps by GROUP:
        shifted(p, x, i, top, e)
        exp_each(e, GROUP)
        total = plus(total, sum_of(e))
        for k in range(GROUP):
            fetch_ahead(y, p, i + k)
            if i < KEPT:
                kept[i + k] = e[k]
            elif i + k < p.steps:
                write(y, p, i + k, e[k])
    scale = scale / narrow(line_sums(p, total))
    for i in range(p.steps):
        write(y, p, i, (kept[i] if i < KEPT else read(y, p, i, 0)) * scale)


cdef inline void softmax_gradient(
    const Piece* p, const real* grad, const real* y, real* dx
) noexcept nogil:
    cdef wide total = wide_splat(0)
    cdef Py_ssize_t i
    for i in range(p.steps):
        fetch_ahead(grad, p, i)
        fetch_ahead(y, p, i)
        total = plus(total, widen(read(grad, p, i, 0) * read(y, p, i, 0)))
    cdef vec mean = narrow(line_sums(p, total))
    for i in range(p.steps):
        fetch_ahead(dx, p, i)
        write(dx, p, i, read(y, p, i, 0) * (read(grad, p, i, 0) - mean))


cdef inline vec log_total(const Piece* p, const real* x, vec top) noexcept nogil:
    """log(the sum of exp(x - top)). The maximum's own 1 would swamp tiny terms: add it last."""
    cdef wide rest = wide_splat(0)
    cdef ints is_top, ones = splat_int(0)
    cdef vec e[GROUP]
    cdef Py_ssize_t i, k
    for i from 0 <= i < p.steps by GROUP:
        shifted(p, x, i, top, e)
        for k in range(GROUP):
            is_top = equal(e[k], splat(0))
            ones = ones - is_top  # a true mask is -1
            e[k] = where(is_top, splat(LOWEST), e[k])
        exp_each(e, GROUP)
        rest = plus(rest, sum_of(e))
    cdef wide other_ones = minus(line_sums(p, widen(to_vec(ones))), wide_splat(1))
    return vlog1p(narrow(plus(other_ones, line_sums(p, rest))))


cdef inline void log_softmax_of(const Piece* p, const real* x, real* y) noexcept nogil:
    cdef vec top = maximum(p, x)
    cdef vec log_sum = log_total(p, x, top)
    cdef Py_ssize_t i
    for i in range(p.steps):
        fetch_ahead(y, p, i)
        write(y, p, i, (read(x, p, i, 0) - top) - log_sum)


cdef inline void log_softmax_gradient(
    const Piece* p, const real* grad, const real* y, real* dx
) noexcept nogil:
    cdef wide sums = wide_splat(0)
    cdef Py_ssize_t i
    for i in range(p.steps):
        sums = plus(sums, widen(read(grad, p, i, 0)))
    cdef vec total = narrow(line_sums(p, sums))
    for i in range(p.steps):
        fetch_ahead(grad, p, i)
        fetch_ahead(y, p, i)
        fetch_ahead(dx, p, i)
        write(dx, p, i, read(grad, p, i, 0) - vexp(read(y, p, i, 0)) * total)


cdef inline vec logsumexp_of(const Piece* p, const real* x) noexcept nogil:
    cdef vec top = maximum(p, x)
    cdef ints infinite = equal(top, splat(HIGHEST)) | equal(top, splat(LOWEST))
    # inf - inf would be NaN, where the answer is that infinity, unless the line has a NaN too.
    cdef vec result = top + log_total(p, x, top)
    return where(infinite, top + nan_in(p, x), result) if sum_lanes(to_vec(infinite)) else result


cdef inline vec nan_in(const Piece* p, const real* x) noexcept nogil:
    """NaN for the lines that have one, and 0 for the others."""
    cdef vec value, found = splat(0)
    cdef Py_ssize_t i
    for i in range(p.steps):
        value = read(x, p, i, 0)
        found = where(is_nan(value), value, found)
    return splat(sum_lanes(found)) if p.along else found
