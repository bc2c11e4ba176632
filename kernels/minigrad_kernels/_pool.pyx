"""The pooling kernels. pool.py says what they compute.

The lanes of a vector are neighbouring columns of the result, and each number of the result is
written once. So the backward kernels work the other way round from their twins: instead of sending
each gradient to its cells, each cell collects from the windows that cover it.

Rows are short, so a vector often hangs over the end of one. It is loaded whole all the same, and a
mask says which lanes count. Only at the two ends of the array does that need care.

Working out where a tap reads costs more than reading it, and is the same for every plane of (N, C).
So the planes are dealt into four piles, and the kernels go through all four in step.
"""

from cython.parallel cimport prange
from libc.stdint cimport uint8_t

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *

import numpy as np

from minigrad_kernels import threads
from minigrad_kernels.checks import checked_winner, expect_shape, pooled_shape
from minigrad_kernels.elements import winner_type
from minigrad_kernels.memory import empty
from minigrad_kernels.plan import taps_by_phase


cdef enum Op:
    MAX, AVERAGE, MAX_BACKWARD, AVERAGE_BACKWARD


cdef enum:
    PILES = 4


cdef struct Tap:  # this tap reads cell q * stride + phase at output position q + shift
    Py_ssize_t number, shift


cdef struct Axis:
    Py_ssize_t cells, positions, size, stride, dilation, low
    const Tap* taps  # those of phase p are taps[first[p]:first[p + 1]]
    const Py_ssize_t* first


cdef struct Pool:
    Axis h, w
    Py_ssize_t planes, pile  # how many in all, and in a pile
    const real* source  # x, or the gradient of y
    Py_ssize_t source_size
    real* result
    uint8_t* winner
    int winner_size  # in bytes
    const real* divisor


def max_pool2d(const real[:, :, :, ::1] x not None, window):
    y = empty(pooled_shape("x", x.base, window, forward=True), x.base.dtype)
    winner = empty(y.shape, winner_type(window.taps))
    pool(MAX, x, y, window, winner.ravel(), NULL)
    return y, winner


def max_pool2d_backward(const real[:, :, :, ::1] grad not None, winner, window):
    dx = empty(pooled_shape("grad", grad.base, window, forward=False), grad.base.dtype)
    pool(MAX_BACKWARD, grad, dx, window, checked_winner(winner, grad.base.shape), NULL)
    return dx


def avg_pool2d(const real[:, :, :, ::1] x not None, window, const real[:, ::1] divisor not None):
    y = empty(pooled_shape("x", x.base, window, forward=True), x.base.dtype)
    expect_shape("divisor", divisor.base, window.output_shape)
    pool(AVERAGE, x, y, window, None, &divisor[0, 0])
    return y


def avg_pool2d_backward(
    const real[:, :, :, ::1] grad not None, window, const real[:, ::1] divisor not None
):
    dx = empty(pooled_shape("grad", grad.base, window, forward=False), grad.base.dtype)
    expect_shape("divisor", divisor.base, window.output_shape)
    pool(AVERAGE_BACKWARD, grad, dx, window, None, &divisor[0, 0])
    return dx


cdef pool(
    Op op, const real[:, :, :, ::1] source, real[:, :, :, ::1] result, window, winner,
    const real* divisor,
):
    if not result.base.size:
        return
    cdef Pool p
    p.source, p.source_size = &source[0, 0, 0, 0], source.base.size
    p.result, p.divisor, p.winner, p.winner_size = &result[0, 0, 0, 0], divisor, NULL, 0
    p.planes = result.shape[0] * result.shape[1]
    p.pile = ceil_div(p.planes, PILES)
    cdef const uint8_t[::1] raw
    if winner is not None:
        raw = winner.view(np.uint8)
        p.winner, p.winner_size = <uint8_t*>&raw[0], winner.itemsize
    # Held until we return, since the axes point into them.
    tables = (None, None) if op == MAX or op == AVERAGE else taps_by_phase(window)
    read_axis(&p.h, window, 0, tables[0])
    read_axis(&p.w, window, 1, tables[1])

    # A piece is some rows of each pile or, if they are long, a stretch of one. It writes no other.
    cdef Py_ssize_t rows = p.pile * result.shape[2]
    cdef Py_ssize_t width = result.shape[3], stretch = min(width, 4096 * p.w.stride)
    cdef Py_ssize_t stretches = ceil_div(width, stretch), some_rows = max(1, 4096 // width)
    if stretches > 1:
        some_rows = 1
    cdef Py_ssize_t number, row, column
    cdef int team = threads.for_work(source.base.size + result.base.size)
    for number in prange(
        ceil_div(rows, some_rows) * stretches, nogil=True, num_threads=team, schedule="dynamic"
    ):
        row, column = number // stretches * some_rows, number % stretches * stretch
        one_piece(op, p, row, min(rows, row + some_rows), column, min(width, column + stretch))


cdef read_axis(Axis* axis, window, int i, tables):
    cdef const Py_ssize_t[::1] taps, first
    axis.cells, axis.positions = window.input_shape[i], window.output_shape[i]
    axis.size, axis.stride, axis.dilation = window.size[i], window.stride[i], window.dilation[i]
    axis.low = window.padding[i][0]
    if tables is not None:
        taps, first = tables
        axis.taps, axis.first = <const Tap*>&taps[0], &first[0]


cdef struct Piece:
    Py_ssize_t row, end_row, column, end_column


cdef void one_piece(
    Op op, Pool p, Py_ssize_t row, Py_ssize_t end_row, Py_ssize_t column, Py_ssize_t end_column
) noexcept nogil:
    cdef Piece piece = Piece(row, end_row, column, end_column)
    # Spelled out, so that the compiler makes tight loops for each op at the usual strides.
    if op == MAX and p.w.stride == 2:
        forward(&p, piece, True, 2)
    elif op == AVERAGE and p.w.stride == 2:
        forward(&p, piece, False, 2)
    elif op == MAX or op == AVERAGE:
        forward(&p, piece, op == MAX, p.w.stride)
    elif op == MAX_BACKWARD and p.w.stride == 2:
        backward(&p, piece, True, 2)
    elif op == AVERAGE_BACKWARD and p.w.stride == 2:
        backward(&p, piece, False, 2)
    else:
        backward(&p, piece, op == MAX_BACKWARD, p.w.stride)


cdef struct Planes:  # one from each pile
    int count  # the last piles may have run out, and then they repeat the first
    Py_ssize_t source[PILES]  # where each starts
    Py_ssize_t result[PILES]
    Py_ssize_t furthest


cdef inline Planes planes_at(
    const Pool* p, Py_ssize_t number, Py_ssize_t source_area, Py_ssize_t result_area
) noexcept nogil:
    cdef Planes planes
    cdef Py_ssize_t plane
    cdef int k
    planes.count = 0
    for k in range(PILES):
        plane = number
        if number + k * p.pile < p.planes:
            plane, planes.count = number + k * p.pile, k + 1
            planes.furthest = plane * source_area
        planes.source[k], planes.result[k] = plane * source_area, plane * result_area
    return planes


cdef inline void forward(const Pool* p, Piece piece, bint is_max, Py_ssize_t gap) noexcept nogil:
    cdef Py_ssize_t j, at, room, top, width = p.w.positions, area = p.h.positions * width
    cdef Py_ssize_t row, plane = piece.row // p.h.positions, i = piece.row % p.h.positions
    cdef Planes planes = planes_at(p, plane, p.h.cells * p.w.cells, area)
    cdef vec y[PILES]
    cdef ints winner[PILES]
    cdef vec divisor = splat(1)
    cdef int k
    for row in range(piece.row, piece.end_row):
        top = i * p.h.stride - p.h.low
        for j from piece.column <= j < piece.end_column by LANES:
            # A vector may spill into the next row, if that is ours and so is written after it.
            at = i * width + j
            room = min(area - at, (piece.end_row - 1 - row) * width + piece.end_column - j)
            if is_max:
                largest(p, &planes, top, j * gap - p.w.low, gap, y, winner)
            else:
                total(p, &planes, top, j * gap - p.w.low, gap, y)
                divisor = load_or(p.divisor + at, area - at, 1)
            for k in range(PILES):
                if k < planes.count and is_max:
                    store_part(p.result + planes.result[k] + at, y[k], room)
                    store_ints(
                        p.winner + (planes.result[k] + at) * p.winner_size, p.winner_size,
                        winner[k], room,
                    )
                elif k < planes.count:
                    store_part(p.result + planes.result[k] + at, y[k] / divisor, room)
        i += 1
        if i == p.h.positions:
            plane, i = plane + 1, 0
            planes = planes_at(p, plane, p.h.cells * p.w.cells, area)


cdef inline void largest(
    const Pool* p, const Planes* planes, Py_ssize_t top, Py_ssize_t left, Py_ssize_t gap,
    vec* best, ints* winner,
) noexcept nogil:
    """The taps go backward, so that `>=` leaves the first of equal cells, even if all are -inf."""
    cdef vec value[PILES]
    cdef ints padding, stays
    cdef Py_ssize_t kh, kw, h, w
    cdef int k
    for k in range(PILES):
        best[k], winner[k] = splat(LOWEST), splat_int(0)
    for kh in reversed(range(p.h.size)):
        h = top + kh * p.h.dilation
        for kw in reversed(range(p.w.size if 0 <= h < p.h.cells else 0)):
            w = left + kw * p.w.dilation
            read(p, planes, h * p.w.cells + w, gap, value)
            padding = ~within(w, gap, p.w.cells)
            for k in range(PILES):
                stays = padding | greater(best[k], value[k]) | is_nan(best[k])
                best[k] = where(stays, best[k], value[k])
                winner[k] = where_int(stays, winner[k], splat_int(kh * p.w.size + kw))


cdef inline void total(
    const Pool* p, const Planes* planes, Py_ssize_t top, Py_ssize_t left, Py_ssize_t gap, vec* sums
) noexcept nogil:
    """A few taps lose nothing in single precision. More are moved to a double, 16 at a time."""
    cdef vec value[PILES]
    cdef wide moved[PILES]
    cdef ints real_cells
    cdef Py_ssize_t kh, kw, h, w, taps = 0
    cdef int k
    for k in range(PILES):
        sums[k] = splat(0)
    for kh in range(p.h.size):
        h = top + kh * p.h.dilation
        for kw in range(p.w.size if 0 <= h < p.h.cells else 0):
            w = left + kw * p.w.dilation
            read(p, planes, h * p.w.cells + w, gap, value)
            real_cells, taps = within(w, gap, p.w.cells), taps + 1
            for k in range(PILES):
                sums[k] = sums[k] + where(real_cells, value[k], splat(0))
            if taps % 16 == 0:
                for k in range(PILES):
                    moved[k] = plus(moved[k], widen(sums[k])) if taps > 16 else widen(sums[k])
                    sums[k] = splat(0)
    if taps >= 16:
        for k in range(PILES):
            sums[k] = narrow(plus(moved[k], widen(sums[k])))


cdef inline void backward(const Pool* p, Piece piece, bint is_max, Py_ssize_t gap) noexcept nogil:
    """Columns `gap` apart, of one phase, are read by the same taps: they share a vector."""
    cdef Py_ssize_t j, at, room, phase, width = p.w.cells, area = p.h.cells * width
    cdef Py_ssize_t row, plane = piece.row // p.h.cells, h = piece.row % p.h.cells
    cdef Py_ssize_t q = h // p.h.stride, row_phase = h % p.h.stride
    cdef Py_ssize_t first = piece.column // gap, last = ceil_div(piece.end_column, gap)
    cdef Planes planes = planes_at(p, plane, p.h.positions * p.w.positions, area)
    cdef vec dx[PILES]
    cdef vec odd[PILES]
    cdef int k
    for row in range(piece.row, piece.end_row):
        for j from first <= j < last by LANES:
            at, room = h * width + j * gap, piece.end_column - j * gap
            if gap == 2:  # as going forward, these may spill into the next row
                room = min(area - at, (piece.end_row - 1 - row) * width + room)
                collect(p, &planes, is_max, q, row_phase, j, 0, dx)
                collect(p, &planes, is_max, q, row_phase, j, 1, odd)
                for k in range(PILES):
                    if k < planes.count:
                        store_pairs(p.result + planes.result[k] + at, dx[k], odd[k], room)
                continue
            for phase in range(min(gap, room)):
                collect(p, &planes, is_max, q, row_phase, j, phase, dx)
                for k in range(planes.count):
                    store_every(
                        p.result + planes.result[k] + at + phase, gap, dx[k],
                        min(LANES, ceil_div(room - phase, gap)),
                    )
        h, row_phase = h + 1, row_phase + 1
        if h == p.h.cells:
            plane, h, q, row_phase = plane + 1, 0, 0, 0
            planes = planes_at(p, plane, p.h.positions * p.w.positions, area)
        elif row_phase == p.h.stride:
            q, row_phase = q + 1, 0


cdef inline void collect(
    const Pool* p, const Planes* planes, bint is_max, Py_ssize_t q, Py_ssize_t row_phase,
    Py_ssize_t j, Py_ssize_t phase, vec* dx,
) noexcept nogil:
    """The gradient of some cells of one row: what each tap that reads them sends back."""
    cdef vec grad[PILES]
    cdef ints winner[PILES]
    cdef ints sent, tap
    cdef vec share
    cdef Py_ssize_t a, b, i, column, at
    cdef int k
    for k in range(PILES):
        dx[k] = splat(0)
    for a in range(p.h.first[row_phase], p.h.first[row_phase + 1]):
        i = q + p.h.taps[a].shift
        for b in range(p.w.first[phase], p.w.first[phase + 1] if 0 <= i < p.h.positions else 0):
            column = j + p.w.taps[b].shift
            at, sent = i * p.w.positions + column, within(column, 1, p.w.positions)
            read(p, planes, at, 1, grad)
            if is_max:
                read_winners(p, planes, at, winner)
                tap = splat_int(p.h.taps[a].number * p.w.size + p.w.taps[b].number)
                for k in range(PILES):
                    dx[k] = dx[k] + where(sent & equal_ints(winner[k], tap), grad[k], splat(0))
            else:
                share = splat(1) / load_near(p.divisor, p.h.positions * p.w.positions, at, 1)
                for k in range(PILES):
                    dx[k] = dx[k] + where(sent, grad[k] * share, splat(0))


cdef inline void read(
    const Pool* p, const Planes* planes, Py_ssize_t at, Py_ssize_t gap, vec* values
) noexcept nogil:
    """A whole vector from each plane, starting at `at`."""
    cdef int k
    if planes.source[0] + at >= 0 and planes.furthest + at + gap * LANES <= p.source_size:
        for k in range(PILES):
            values[k] = load_every(p.source + planes.source[k] + at, gap, WHOLE)
    else:
        for k in range(PILES):
            values[k] = load_near(p.source, p.source_size, planes.source[k] + at, gap)


cdef inline void read_winners(
    const Pool* p, const Planes* planes, Py_ssize_t at, ints* values
) noexcept nogil:
    cdef int k, size = p.winner_size
    if size == 1 and planes.source[0] + at >= 0 and planes.furthest + at + LANES <= p.source_size:
        for k in range(PILES):
            values[k] = load_bytes(p.winner + planes.source[k] + at)
    else:
        for k in range(PILES):
            values[k] = load_ints_near(p.winner, size, p.source_size, planes.source[k] + at)
