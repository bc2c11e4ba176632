"""Gather and scatter along an axis. gather.py says what they compute."""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int64_t

from minigrad_kernels.deal cimport *
from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *

from minigrad_kernels import threads
from minigrad_kernels.checks import expect_shape
from minigrad_kernels.memory import empty, zeros


def take_along(const real[:, :, ::1] x not None, const int64_t[:, :, :] index not None):
    expect_shape("index", index.base, (x.shape[0], index.shape[1], x.shape[2]))
    y = empty(index.base.shape, x.base.dtype)
    move(x, y, index, scatter=False)
    return y


def add_along(
    const real[:, :, ::1] values not None, const int64_t[:, :, :] index not None, Py_ssize_t n
):
    expect_shape("index", index.base, values.base.shape)
    x = zeros((values.shape[0], n, values.shape[2]), values.base.dtype)
    move(x, values, index, scatter=True)
    return x


cdef move(
    const real[:, :, ::1] x, const real[:, :, ::1] y, const int64_t[:, :, :] index, bint scatter
):
    """Between the cells of y and the cells of x that `index` names, in either direction."""
    if not y.base.size:
        return
    cdef Py_ssize_t inner = x.shape[2], width = min(inner, 256), strips = ceil_div(inner, width)
    cdef Py_ssize_t number, outer, column, j, handful = max(1, 4096 // (y.shape[1] * width))
    cdef Deal deal
    cdef Hand hand
    deal_out(&deal, x.shape[0] * strips, handful, threads.for_work(2 * y.base.size))
    # An index may repeat within a line, so a piece takes whole lines, and only it touches them.
    for _ in prange(deal.hands, nogil=True, num_threads=deal.team, schedule="dynamic"):
        hand = take(&deal, threadid())
        for number in range(hand.first, hand.end):
            outer, column = number // strips, number % strips * width
            for j in range(y.shape[1]):
                move_row(
                    <real*>&x[outer, 0, column], x.shape[1], inner, <real*>&y[outer, j, column],
                    &index[outer, j, column], index.strides[2] // 8, min(width, inner - column),
                    scatter,
                )


cdef inline void move_row(
    real* x, Py_ssize_t n, Py_ssize_t inner, real* y, const int64_t* index, Py_ssize_t gap,
    Py_ssize_t width, bint scatter,
) noexcept nogil:
    cdef Py_ssize_t i, k = index[0]
    if gap == 0 and width > 1 and 0 <= k < n:  # one index for the whole row: move it in vectors
        for i from 0 <= i < width by LANES:
            if scatter:
                add_part(x + k * inner + i, load_part(y + i, width - i), width - i)
            else:
                store_part(y + i, load_part(x + k * inner + i, width - i), width - i)
        return
    for i in range(width):
        k = index[i * gap]
        if 0 <= k < n:
            if scatter:
                x[k * inner + i] += y[i]
            else:
                y[i] = x[k * inner + i]
        elif not scatter:
            y[i] = 0
