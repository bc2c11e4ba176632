"""Cutting an (outer, n, inner) array into pieces, so that one loop serves every layout.

    inner == 1: a line is contiguous, and the vectors run *along* it.   [a a a a][a a a a][a a]
                The lanes hold parts of one answer, combined at the end.

    inner > 1:  neighbouring lines are contiguous, and the vectors      [a b c d]
                run *across* them. Each lane has a line to itself.      [a b c d]
                                                                        [a b c d]

    short lines: along them, most of the time would go on combining lanes. So LANES of them are
                *turned* on their side, into a small buffer, and the vectors run across that.

The cuts depend on the shape alone, so every thread count gives the same bits.
"""

from minigrad_kernels.simd cimport *


cdef enum:
    SHORT = 4 * LANES  # the longest line that is turned
    AHEAD = 48  # across lines, the processor cannot guess what the next pieces will need: tell it


ctypedef real Buffer[SHORT * LANES]


cdef struct Cut:
    bint turned
    Py_ssize_t outer
    Py_ssize_t n, inner
    Py_ssize_t strips  # groups of LANES lines, side by side along inner
    Py_ssize_t chunks, length  # a long line is cut into chunks of this length
    Py_ssize_t pieces
    Py_ssize_t handful  # how many pieces a thread takes at a time


cdef struct Piece:
    bint along, turned
    Py_ssize_t start, step, steps  # vector i is at i * step from the start
    Py_ssize_t lanes, last_lanes  # how many lanes are real, in most vectors and in the last
    Py_ssize_t first, length  # which cells of its lines it covers
    Py_ssize_t line  # its place in an (outer, inner) result
    Py_ssize_t part  # its place in an (outer, chunks, inner) one


cdef inline Py_ssize_t ceil_div(Py_ssize_t a, Py_ssize_t b) noexcept nogil:
    return (a + b - 1) // b


cdef inline Cut cut_of(const real[:, :, ::1] x, bint whole_lines) noexcept:
    cdef Cut cut
    cut.outer, cut.n, cut.inner = x.shape[0], x.shape[1], x.shape[2]
    cut.turned = cut.inner == 1 and 0 < cut.n <= SHORT
    cut.strips = ceil_div(cut.inner, LANES)
    # Short enough that a second pass over a chunk finds it still in the cache.
    cut.length = max(1, cut.n if whole_lines else min(cut.n, 4096 if cut.inner == 1 else 128))
    cut.chunks = max(1, ceil_div(cut.n, cut.length))
    cut.pieces = ceil_div(cut.outer, LANES) if cut.turned else cut.outer * cut.chunks * cut.strips
    cdef bint along = cut.inner == 1 and not cut.turned
    cut.handful = max(1, 16384 // (cut.length * (1 if along else LANES)))
    return cut


cdef inline Piece piece_of(const Cut* cut, Py_ssize_t number) noexcept nogil:
    cdef Piece piece
    cdef Py_ssize_t outer = number, chunk = 0, column = 0
    if cut.turned:
        outer = number * LANES
    if cut.strips > 1:  # division is slow next to a short line, so skip it where we can
        outer, column = outer // cut.strips, outer % cut.strips * LANES
    if cut.chunks > 1:
        outer, chunk = outer // cut.chunks, outer % cut.chunks
    piece.turned, piece.along = cut.turned, cut.inner == 1 and not cut.turned
    piece.first = chunk * cut.length
    piece.length = min(cut.length, cut.n - piece.first)
    piece.start = (outer * cut.n + piece.first) * cut.inner + column
    piece.line = outer * cut.inner + column
    piece.part = (outer * cut.chunks + chunk) * cut.inner + column
    if piece.along:
        piece.step, piece.steps, piece.lanes = LANES, ceil_div(piece.length, LANES), LANES
        piece.last_lanes = piece.length - (piece.steps - 1) * LANES
    elif piece.turned:
        piece.step, piece.steps = LANES, piece.length
        piece.lanes = piece.last_lanes = min(LANES, cut.outer - outer)
    else:
        piece.step, piece.steps = cut.inner, piece.length
        piece.lanes = piece.last_lanes = min(LANES, cut.inner - column)
    return piece


cdef inline const real* source(const Piece* piece, const real* x, real* buffer) noexcept nogil:
    """Where to `read` the piece's part of x."""
    if not piece.turned:
        return x + piece.start
    cdef vec rows[LANES]
    cdef Py_ssize_t i, k, n = piece.length
    for k from 0 <= k < n by LANES:
        for i in range(LANES):
            rows[i] = load_part(x + piece.start + min(i, piece.lanes - 1) * n + k, n - k)
        transpose(rows)
        for i in range(LANES):
            store(buffer + (k + i) * LANES, rows[i])
    return buffer


cdef inline real* target(const Piece* piece, real* y, real* buffer) noexcept nogil:
    """Where to `write` the piece's part of y. Call `finish` afterwards."""
    return buffer if piece.turned else y + piece.start


cdef inline void finish(const Piece* piece, real* y, const real* buffer) noexcept nogil:
    if not piece.turned:
        return
    cdef vec rows[LANES]
    cdef Py_ssize_t i, n = piece.length, k = (n - 1) // LANES * LANES
    while k >= 0:  # from the right, since a ragged end spills into the start of the next line
        for i in range(LANES):
            rows[i] = load(buffer + min(k + i, n - 1) * LANES)
        transpose(rows)
        for i in range(LANES):
            if i < piece.lanes:
                store_part(y + piece.start + i * n + k, rows[i], (piece.lanes - i) * n - k)
        k -= LANES


cdef inline Py_ssize_t lanes_at(const Piece* piece, Py_ssize_t i) noexcept nogil:
    return piece.lanes if i + 1 < piece.steps else piece.last_lanes


cdef inline vec read(const real* x, const Piece* piece, Py_ssize_t i, real fill) noexcept nogil:
    """Vector i of the piece, with `fill` in the lanes that are not real."""
    prefetch(x + i * piece.step + AHEAD, 1)
    return load_or(x + i * piece.step, lanes_at(piece, i), fill)


cdef inline void write(real* y, const Piece* piece, Py_ssize_t i, vec v) noexcept nogil:
    prefetch(y + i * piece.step + AHEAD, 1)
    store_part(y + i * piece.step, v, lanes_at(piece, i))


cdef inline Py_ssize_t lines_in(const Piece* piece) noexcept nogil:
    return 1 if piece.along else piece.lanes


cdef inline wide line_sums(const Piece* piece, wide sums) noexcept nogil:
    """In each lane, the sum of the whole line that the lane belongs to."""
    return wide_splat(wide_sum_lanes(sums)) if piece.along else sums


cdef inline wide line_values(const Piece* piece, const wide_real* values) noexcept nogil:
    """In each lane, its line's entry in an (outer, inner) array."""
    if piece.along:
        return wide_splat(values[piece.line])
    return load_wide(values + piece.line, piece.lanes)
