"""The kernels that slide a window along one axis. window.py says what they compute.

The lanes of a vector take neighbouring lines. If the lines are contiguous themselves, the lanes
take neighbouring windows instead, as many as are alike and evenly spaced.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport INT32_MAX, int64_t

from minigrad_kernels.deal cimport *
from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *

import numpy as np

from minigrad_kernels import threads
from minigrad_kernels.checks import expect_shape
from minigrad_kernels.memory import empty, zeros


cdef enum Op:
    SUM, PRODUCT, SPREAD, LARGEST, SMALLEST


cdef struct Slide:
    Op op
    bint last
    Py_ssize_t n, m, inner, step
    const int64_t* first
    const int64_t* count
    real* x  # only SPREAD writes to x, and only it reads y
    real* y
    int64_t* index


def window_sum(const real[:, :, ::1] x not None, first, count, Py_ssize_t step):
    y = empty((x.shape[0], len(first), x.shape[2]), x.base.dtype)
    slide(SUM, x, y, first, count, step, False, NULL)
    return y


def window_sum_backward(
    const real[:, :, ::1] grad not None, first, count, Py_ssize_t step, Py_ssize_t n
):
    dx = zeros((grad.shape[0], n, grad.shape[2]), grad.base.dtype)
    slide(SPREAD, dx, grad, first, count, step, False, NULL)
    return dx


def window_prod(const real[:, :, ::1] x not None, first, count, Py_ssize_t step):
    y = empty((x.shape[0], len(first), x.shape[2]), x.base.dtype)
    slide(PRODUCT, x, y, first, count, step, False, NULL)
    return y


def window_extreme(
    const real[:, :, ::1] x not None, first, count, Py_ssize_t step, bint largest, bint last
):
    y = empty((x.shape[0], len(first), x.shape[2]), x.base.dtype)
    cdef int64_t[:, :, ::1] index = empty(y.shape, np.int64)
    slide(LARGEST if largest else SMALLEST, x, y, first, count, step, last, &index[0, 0, 0])
    return y, index.base


cdef slide(
    Op op, const real[:, :, ::1] x, const real[:, :, ::1] y, firsts, counts, Py_ssize_t step,
    bint last, int64_t* index,
):
    expect_shape("first", firsts, (y.shape[1],))
    expect_shape("count", counts, (y.shape[1],))
    cdef const int64_t[::1] first = firsts, count = counts
    cdef Slide s = Slide(
        op, last, x.shape[1], y.shape[1], x.shape[2], step, &first[0], &count[0],
        <real*>&x[0, 0, 0], <real*>&y[0, 0, 0], index,
    )
    cdef double taps = checked_taps(&s)
    if not s.m or not s.inner:
        return
    # A piece is up to 256 lines, and a run of windows. Windows overlap, so in SPREAD, where they
    # are written to, a piece takes all of them. Otherwise it writes only its own windows' results.
    cdef Py_ssize_t width = min(s.inner, 256), strips = ceil_div(s.inner, width)
    cdef Py_ssize_t length = s.m if op == SPREAD else min(s.m, 4096 // width)
    cdef Py_ssize_t number, runs = ceil_div(s.m, length), handful = max(1, 4096 // (width * length))
    cdef Deal deal
    cdef Hand hand
    cdef int team = threads.for_work(taps * x.shape[0] * s.inner)
    deal_out(&deal, x.shape[0] * runs * strips, handful, team)
    for _ in prange(deal.hands, nogil=True, num_threads=deal.team, schedule="dynamic"):
        hand = take(&deal, threadid())
        for number in range(hand.first, hand.end):
            one_piece(
                &s, number // (runs * strips), number // strips % runs * length, length,
                number % strips * width, width,
            )


cdef double checked_taps(const Slide* s) except -1:
    """How many cells the windows read in all, having made sure that each lies in the line."""
    cdef double taps = 0
    cdef Py_ssize_t j
    if not 1 <= s.step <= INT32_MAX:
        raise ValueError(f"step must be from 1 to {INT32_MAX}, not {s.step}")
    for j in range(s.m):
        if s.count[j] and not (
            0 < s.count[j] <= INT32_MAX and 0 <= s.first[j] < s.n - (s.count[j] - 1) * s.step
        ):
            raise ValueError(
                f"window {j} has {s.count[j]} cells, {s.step} apart from {s.first[j]}, which do "
                f"not fit a line of {s.n}"
            )
        taps += s.count[j]
    return taps


cdef inline void one_piece(
    const Slide* s, Py_ssize_t outer, Py_ssize_t j, Py_ssize_t length, Py_ssize_t column,
    Py_ssize_t width,
) noexcept nogil:
    cdef Py_ssize_t end = min(s.m, j + length), lanes, gap, i
    width = min(width, s.inner - column)
    while j < end:
        if s.inner > 1:
            for i from column <= i < column + width by LANES:
                one_vector(s, outer, j, i, 1, min(LANES, column + width - i))
            j += 1
            continue
        lanes, gap = 1, s.first[j + 1] - s.first[j] if j + 1 < end else 0
        while (
            gap > 0 and lanes < LANES and j + lanes < end and s.count[j + lanes] == s.count[j]
            and s.first[j + lanes] == s.first[j] + lanes * gap
        ):
            lanes += 1
        one_vector(s, outer, j, 0, gap if lanes > 1 else 1, lanes)
        j += lanes


cdef inline void one_vector(
    const Slide* s, Py_ssize_t outer, Py_ssize_t j, Py_ssize_t column, Py_ssize_t gap,
    Py_ssize_t lanes,
) noexcept nogil:
    """Window j of `lanes` lines, or `lanes` windows of one line, which start `gap` apart."""
    cdef Py_ssize_t tap, i, taps = s.count[j], step = s.step * s.inner
    cdef Py_ssize_t at = (outer * s.m + j) * s.inner + column
    cdef real* x = s.x + (outer * s.n + (s.first[j] if taps else 0)) * s.inner + column
    cdef wide total = wide_splat(1 if s.op == PRODUCT else 0)
    cdef vec value, best = splat(LOWEST if s.op == LARGEST else HIGHEST)
    cdef ints wins, winner = splat_int(0)
    if s.op == SPREAD:
        value = load_part(s.y + at, lanes)
        for tap in range(taps):
            add_every(x + tap * step, gap, value, lanes)
    elif s.op == SUM or s.op == PRODUCT:
        for tap in range(taps):
            value = load_every(x + tap * step, gap, lanes)
            total = plus(total, widen(value)) if s.op == SUM else times(total, widen(value))
        store_part(s.y + at, narrow(total), lanes)
    else:
        for tap in range(taps):
            value = load_every(x + tap * step, gap, lanes)
            wins = beats(value, best, s.op == LARGEST, s.last)
            best, winner = where(wins, value, best), where_int(wins, splat_int(tap), winner)
        store_part(s.y + at, best, lanes)
        for i in range(lanes):
            tap = int_lane(winner, i)
            s.index[at + i] = s.first[j + i if s.inner == 1 else j] + tap * s.step if taps else -1
