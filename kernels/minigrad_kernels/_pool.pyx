"""The pooling kernels. pool.py says what they compute, and sheet.pxd how they see the input.

Every plane of (N, C) is pooled alike, so the kernels take them all as channels of one image.
"""

from cython.parallel cimport prange, threadid
from libc.stdint cimport int32_t, uint8_t
from libc.string cimport memset

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.sheet cimport *
from minigrad_kernels.simd cimport *

import numpy as np

from minigrad_kernels import threads
from minigrad_kernels.checks import checked_winner, expect_shape, pooled_shape
from minigrad_kernels.elements import winner_type
from minigrad_kernels.memory import empty, scratch
from minigrad_kernels.plan import first_real_taps, plan_for


cdef enum Op:
    MAX, AVERAGE, MAX_BACKWARD, AVERAGE_BACKWARD


cdef struct Pool:
    Op op
    Py_ssize_t planes
    real* x  # or, going backward, dx
    real* y  # or, going backward, its gradient
    uint8_t* winner
    int winner_size  # in bytes
    const int32_t* first_tap
    const real* divisor


def max_pool2d(const real[:, :, :, ::1] x not None, window):
    y = empty(pooled_shape("x", x.base, window, forward=True), x.base.dtype)
    winner = empty(y.shape, winner_type(window.taps))
    if not y.size:
        return y, winner
    cdef uint8_t[::1] raw = winner.reshape(-1).view(np.uint8)
    cdef const int32_t[:, ::1] first_tap = first_real_taps(window)
    pool(Pool(MAX, 0, NULL, NULL, &raw[0], winner.itemsize, &first_tap[0, 0], NULL), x, y, window)
    return y, winner


def max_pool2d_backward(const real[:, :, :, ::1] grad not None, winner, window):
    dx = empty(pooled_shape("grad", grad.base, window, forward=False), grad.base.dtype)
    winner = checked_winner(winner, grad.base.shape)
    cdef const uint8_t[::1] raw = winner.view(np.uint8)
    cdef Pool p = Pool(MAX_BACKWARD, 0, NULL, NULL, <uint8_t*>&raw[0], winner.itemsize, NULL, NULL)
    pool(p, dx, grad, window)
    return dx


def avg_pool2d(const real[:, :, :, ::1] x not None, window, const real[:, ::1] divisor not None):
    y = empty(pooled_shape("x", x.base, window, forward=True), x.base.dtype)
    expect_shape("divisor", divisor.base, window.output_shape)
    pool(Pool(AVERAGE, 0, NULL, NULL, NULL, 0, NULL, &divisor[0, 0]), x, y, window)
    return y


def avg_pool2d_backward(
    const real[:, :, :, ::1] grad not None, window, const real[:, ::1] divisor not None
):
    dx = empty(pooled_shape("grad", grad.base, window, forward=False), grad.base.dtype)
    expect_shape("divisor", divisor.base, window.output_shape)
    pool(Pool(AVERAGE_BACKWARD, 0, NULL, NULL, NULL, 0, NULL, &divisor[0, 0]), dx, grad, window)
    return dx


cdef pool(Pool p, const real[:, :, :, ::1] x, const real[:, :, :, ::1] y, window):
    p.planes, p.x, p.y = x.shape[0] * x.shape[1], <real*>&x[0, 0, 0, 0], <real*>&y[0, 0, 0, 0]
    if not p.planes:
        return
    # So few planes at a time that the sheet fits the first-level cache.
    plane = window.output_shape[0] * window.output_shape[1]
    plan = plan_for(window, 1, p.planes, 1, 1024, 4096 // plane)
    cdef Layout s
    read_plan(plan, &s)
    cdef int team = threads.for_work(x.base.size + y.base.size * window.taps)
    cdef real[:, ::1] cells = scratch(team, plan.channels * window.size[1] * plan.plane, x.base.dtype)
    cdef Py_ssize_t[:, ::1] tap_at = scratch(team, s.taps, np.intp)
    cdef bint forward = p.op == MAX or p.op == AVERAGE
    cdef Py_ssize_t number, blocks = s.blocks_per_image if forward else 1
    # Going forward, a piece writes one block of y. Going backward, neighbouring blocks add to the
    # same cells of dx, so a piece takes whole planes.
    for number in prange(
        ceil_div(p.planes, s.channels) * blocks, nogil=True, num_threads=team, schedule="guided"
    ):
        if forward:
            forward_piece(
                &p, &s, number // blocks * s.channels, block_of(&s, number % blocks),
                &cells[threadid(), 0], &tap_at[threadid(), 0],
            )
        else:
            backward_piece(
                &p, &s, number * s.channels, &cells[threadid(), 0], &tap_at[threadid(), 0]
            )


cdef struct Taps:  # tap t at position i is cells[at[t] + i]
    real* cells
    const Py_ssize_t* at
    Py_ssize_t count


cdef void forward_piece(
    const Pool* p, const Layout* s, Py_ssize_t first, Block b, real* cells, Py_ssize_t* tap_at
) noexcept nogil:
    cdef Images x = Images(p.x + first * s.height * s.width, min(s.channels, p.planes - first), 0)
    unfold(s, &b, x, cells, LOWEST if p.op == MAX else 0)
    find_taps(s, &b, 1, tap_at)
    cdef Taps taps
    cdef Py_ssize_t c, at
    for c in range(x.channels):
        taps = Taps(cells + c * s.kw * s.plane, tap_at, s.taps)
        at = (first + c) * s.out_height * s.out_width + b.start
        if p.op == MAX:
            largest(
                taps, b.positions, p.first_tap + b.start, p.y + at,
                p.winner + at * p.winner_size, p.winner_size,
            )
        else:
            average(taps, b.positions, p.divisor + b.start, p.y + at)


cdef inline void largest(
    Taps taps, Py_ssize_t n, const int32_t* first_tap, real* y, uint8_t* winners, int size
) noexcept nogil:
    cdef vec value, best
    cdef ints wins, winner, tap
    cdef Py_ssize_t i, t
    for i from 0 <= i < n by LANES:
        best, winner, tap = splat(LOWEST), load_ints(first_tap + i, 4, n - i), splat_int(0)
        for t in range(taps.count):
            value = load(taps.cells + taps.at[t] + i)
            wins = beats(value, best, True, False)
            best, winner = where(wins, value, best), where_int(wins, tap, winner)
            tap = tap + splat_int(1)
        store_part(y + i, best, n - i)
        store_ints(winners + i * size, size, winner, n - i)


cdef inline void average(Taps taps, Py_ssize_t n, const real* divisor, real* y) noexcept nogil:
    cdef wide total
    cdef vec some
    cdef Py_ssize_t i, start, t
    for i from 0 <= i < n by LANES:
        total = wide_splat(0)
        for start in range(0, taps.count, 16):  # a few taps lose nothing in single precision
            some = splat(0)
            for t in range(start, min(start + 16, taps.count)):
                some = some + load(taps.cells + taps.at[t] + i)
            total = plus(total, widen(some))
        store_part(y + i, narrow(total) / load_or(divisor + i, n - i, 1), n - i)


cdef void backward_piece(
    const Pool* p, const Layout* s, Py_ssize_t first, real* cells, Py_ssize_t* tap_at
) noexcept nogil:
    cdef Images dx = Images(p.x + first * s.height * s.width, min(s.channels, p.planes - first), 0)
    memset(dx.data, 0, dx.channels * s.height * s.width * sizeof(real))
    cdef Block b
    cdef Taps taps
    cdef Py_ssize_t number, c, at
    for number in range(s.blocks_per_image):
        b = block_of(s, number)
        find_taps(s, &b, 1, tap_at)
        memset(cells, 0, dx.channels * s.kw * s.plane * sizeof(real))
        for c in range(dx.channels):
            taps = Taps(cells + c * s.kw * s.plane, tap_at, s.taps)
            at = (first + c) * s.out_height * s.out_width + b.start
            if p.op == MAX_BACKWARD:
                to_winners(taps, b.positions, p.y + at, p.winner + at * p.winner_size, p.winner_size)
            else:
                to_all(taps, b.positions, p.y + at, p.divisor + b.start)
        fold(s, &b, dx, cells)


cdef inline void to_winners(
    Taps taps, Py_ssize_t n, const real* grad, const uint8_t* winners, int size
) noexcept nogil:
    cdef vec g
    cdef ints winner, tap
    cdef Py_ssize_t i, t
    for i from 0 <= i < n by LANES:
        g, winner = load_part(grad + i, n - i), load_ints(winners + i * size, size, n - i)
        tap = splat_int(0)
        for t in range(taps.count):
            add_part(taps.cells + taps.at[t] + i, where(equal_ints(winner, tap), g, splat(0)), LANES)
            tap = tap + splat_int(1)


cdef inline void to_all(
    Taps taps, Py_ssize_t n, const real* grad, const real* divisor
) noexcept nogil:
    cdef vec share
    cdef Py_ssize_t i, t
    for i from 0 <= i < n by LANES:
        share = load_part(grad + i, n - i) / load_or(divisor + i, n - i, 1)
        for t in range(taps.count):
            add_part(taps.cells + taps.at[t] + i, share, LANES)
