"""The softmax kernels. softmax.py says what they compute, and lines.pxd how the work is cut."""

from cython.parallel cimport prange
from libc.math cimport log1p

from minigrad_kernels.lines cimport *
from minigrad_kernels.simd cimport *

from minigrad_kernels import threads
from minigrad_kernels.checks import expect_shape
from minigrad_kernels.memory import empty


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
    cdef int team = threads.for_work(4 * x.base.size)
    cdef Py_ssize_t number, pieces = cut.pieces if result.size else 0
    # A piece is whole lines, and writes only to those lines.
    for number in prange(
        pieces, nogil=True, num_threads=team, schedule="dynamic", chunksize=cut.handful
    ):
        one_piece(op, piece_of(&cut, number), &x[0, 0, 0], grad, &out[0, 0, 0])
    return result


cdef inline void one_piece(
    Op op, Piece piece, const real* x, const real* grad, real* out
) noexcept nogil:
    cdef const Piece* p = &piece
    if op == SOFTMAX:
        scaled_softmax(p, x, splat(1), out)
    elif op == SOFTMAX_BACKWARD:
        softmax_gradient(p, grad, x, out)
    elif op == LOG_SOFTMAX:
        log_softmax_of(p, x, out)
    elif op == LOG_SOFTMAX_BACKWARD:
        log_softmax_gradient(p, grad, x, out)
    elif op == LOGSUMEXP:
        logsumexp_of(p, x, out)
    elif p.along:
        scaled_softmax(p, x, splat(grad[p.line]), out)
    else:
        scaled_softmax(p, x, load_part(grad + p.line, p.lanes), out)


cdef inline vec maximum(const Piece* p, const real* x) noexcept nogil:
    cdef vec top = splat(LOWEST)
    cdef Py_ssize_t i
    for i in range(p.steps):
        top = larger(read(x, p, i, LOWEST), top)
    return splat(max_lanes(top)) if p.along else top


cdef inline void scaled_softmax(const Piece* p, const real* x, vec scale, real* y) noexcept nogil:
    cdef vec e, top = maximum(p, x)
    cdef wide total = wide_splat(0)
    cdef Py_ssize_t i
    for i in range(p.steps):
        e = vexp(read(x, p, i, LOWEST) - top)  # an unused lane gives exp(-inf), which is 0
        total = plus(total, widen(e))
        write(y, p, i, e)
    scale = scale / narrow(line_sums(p, total))
    for i in range(p.steps):
        write(y, p, i, read(y, p, i, 0) * scale)


cdef inline void softmax_gradient(
    const Piece* p, const real* grad, const real* y, real* dx
) noexcept nogil:
    cdef wide total = wide_splat(0)
    cdef Py_ssize_t i
    for i in range(p.steps):
        total = plus(total, widen(read(grad, p, i, 0) * read(y, p, i, 0)))
    cdef vec mean = narrow(line_sums(p, total))
    for i in range(p.steps):
        write(dx, p, i, read(y, p, i, 0) * (read(grad, p, i, 0) - mean))


cdef inline vec log_total(const Piece* p, const real* x, vec top) noexcept nogil:
    """log(the sum of exp(x - top)). The maximum's own 1 would swamp tiny terms: add it last."""
    cdef wide rest = wide_splat(0)
    cdef ints is_top, ones = splat_int(0)
    cdef vec shifted
    cdef Py_ssize_t i
    for i in range(p.steps):
        shifted = read(x, p, i, LOWEST) - top
        is_top = equal(shifted, splat(0))
        ones = ones - is_top  # a true mask is -1
        rest = plus(rest, widen(where(is_top, splat(0), vexp(shifted))))

    cdef real logs[LANES]
    cdef Py_ssize_t count = 0
    if p.along:
        for i in range(LANES):
            count += int_lane(ones, i)
        return splat(log1p(count - 1 + wide_sum_lanes(rest)))
    for i in range(p.lanes):
        logs[i] = log1p(int_lane(ones, i) - 1 + wide_lane(rest, i))
    return load_part(logs, p.lanes)


cdef inline void log_softmax_of(const Piece* p, const real* x, real* y) noexcept nogil:
    cdef vec top = maximum(p, x)
    cdef vec log_sum = log_total(p, x, top)
    cdef Py_ssize_t i
    for i in range(p.steps):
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
        write(dx, p, i, read(grad, p, i, 0) - vexp(read(y, p, i, 0)) * total)


cdef inline void logsumexp_of(const Piece* p, const real* x, real* y) noexcept nogil:
    cdef vec top = maximum(p, x)
    # inf - inf would be NaN, where the answer is that infinity.
    top = where(equal(top, splat(HIGHEST)) | equal(top, splat(LOWEST)), splat(0), top)
    store_part(y + p.line, top + log_total(p, x, top), lines_in(p))
