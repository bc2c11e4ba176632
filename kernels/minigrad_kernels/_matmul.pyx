"""The matrix product. matmul.py says what it computes, and tile.pxd holds its inner loop.

What is left to do here is to keep that loop fed: cut the result into blocks for the threads, and
copy a and b, a cache-sized part at a time, into the order in which the tile reads them.
"""

from cython.parallel cimport prange, threadid

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *
from minigrad_kernels.tile cimport Product, count_by, dot_rows, multiply

from minigrad_kernels import threads
from minigrad_kernels.memory import empty, scratch, zeros


cdef enum:
    PANEL = TILE_VECTORS * LANES  # the columns of b that a tile takes
    DEPTH = 256
    MOST_COLUMNS = 192  # so many columns of b, DEPTH deep, stay in the second-level cache
    MOST_ROWS = 512  # while so many rows of a go by
    DOT_DEPTH = 1024  # a tile's rows of a, this long, stay in the first-level cache
    MOST_DOTS = 48  # while so many columns of b go by


cdef struct Matrix:  # [i, j] is at i * row + j * column
    const real* data
    Py_ssize_t row, column


cdef struct Block:
    Matrix a, b, c
    Py_ssize_t rows, columns, depth


def matmul(const real[:, :] a not None, const real[:, :] b not None):
    return product(a[None], b[None], a.base.dtype).reshape(a.shape[0], b.shape[1])


def batched_matmul(const real[:, :, :] a not None, const real[:, :, :] b not None):
    return product(a, b, a.base.dtype)


cdef product(const real[:, :, :] a, const real[:, :, :] b, dtype):
    cdef Py_ssize_t batch = a.shape[0], rows = a.shape[1], depth = a.shape[2], columns = b.shape[2]
    if b.shape[0] != batch or b.shape[1] != depth:
        raise ValueError(
            f"cannot multiply {batch} matrices of {rows}x{depth} by {b.shape[0]} of "
            f"{b.shape[1]}x{columns}"
        )
    if not (batch and rows and columns and depth):
        return zeros((batch, rows, columns), dtype)
    cdef real[:, :, ::1] c = empty((batch, rows, columns), dtype)

    # Transposing b pays only if many rows then use it. If not, take dot products where they lie.
    cdef bint dots = (
        a.strides[2] == b.strides[1] == sizeof(real)
        and (depth >= 4 * rows or (columns < LANES and depth >= 2 * LANES))
    )
    cdef double work = <double>batch * rows * columns * depth
    cdef int team = threads.for_work(work / 16 + c.base.size)
    cdef Py_ssize_t height = part_size(rows, MOST_ROWS, TILE_ROWS)
    cdef Py_ssize_t unit = TILE_VECTORS if dots else PANEL
    cdef Py_ssize_t width = part_size(columns, MOST_DOTS if dots else MOST_COLUMNS, unit)
    # No sum is split between blocks, so their sizes may depend on the team without changing a bit.
    while team > 1 and batch * ceil_div(rows, height) * ceil_div(columns, width) < 4 * team:
        if width > unit and (2 * width > height or height <= TILE_ROWS):
            width = part_size(columns, width // 2, unit)
        elif height > TILE_ROWS:
            height = part_size(rows, height // 2, TILE_ROWS)
        else:
            break

    cdef real[:, ::1] packed = scratch(team, DEPTH * (MOST_COLUMNS + height + 2 * LANES), dtype)
    cdef Py_ssize_t down = ceil_div(rows, height), across = ceil_div(columns, width)
    cdef Py_ssize_t number, n, i, j
    cdef Block block
    # Each piece computes one block of c, from start to finish.
    for number in prange(batch * down * across, nogil=True, num_threads=team, schedule="dynamic"):
        n = number // (down * across)
        i, j = number // across % down * height, number % across * width
        block = Block(
            matrix(&a[n, i, 0], a.strides[1], a.strides[2]),
            matrix(&b[n, 0, j], b.strides[1], b.strides[2]),
            Matrix(&c[n, i, j], columns, 1),
            min(height, rows - i), min(width, columns - j), depth,
        )
        if dots:
            by_dots(block)
        else:
            by_panels(block, &packed[threadid(), 0])
    return c.base


cdef Py_ssize_t part_size(Py_ssize_t total, Py_ssize_t most, Py_ssize_t unit) noexcept:
    """The size that cuts `total` into near-equal parts of whole units, none larger than `most`."""
    cdef Py_ssize_t units = ceil_div(total, unit)
    return unit * ceil_div(units, ceil_div(units, max(1, most // unit)))


cdef inline Matrix matrix(const real* data, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    return Matrix(data, row // <Py_ssize_t>sizeof(real), column // <Py_ssize_t>sizeof(real))


cdef void by_dots(Block block) noexcept nogil:
    cdef Py_ssize_t b_at[MOST_DOTS]
    cdef Py_ssize_t c_at[MOST_ROWS]
    cdef Py_ssize_t k
    count_by(b_at, block.columns, block.b.column)
    count_by(c_at, block.rows, block.c.row)
    cdef Product p
    for k from 0 <= k < block.depth by DOT_DEPTH:
        p = Product(
            rows=block.rows, columns=block.columns, depth=min(DOT_DEPTH, block.depth - k),
            a=block.a.data + k, a_row=block.a.row, a_step=1, b=block.b.data + k, b_at=&b_at[0],
            c=<real*>block.c.data, c_at=&c_at[0], add=k > 0, bias=NULL,
        )
        dot_rows(&p)


cdef void by_panels(Block block, real* panels) noexcept nogil:
    cdef Py_ssize_t b_at[DEPTH]
    cdef Py_ssize_t c_at[TILE_ROWS]
    cdef Py_ssize_t k, i, j, depth
    count_by(b_at, min(DEPTH, block.depth), PANEL)
    count_by(c_at, TILE_ROWS, block.c.row)
    cdef Matrix a
    cdef Product p
    for k from 0 <= k < block.depth by DEPTH:
        depth = min(DEPTH, block.depth - k)
        pack(moved(block.b, k, 0), depth, block.columns, panels)
        a = moved(block.a, 0, k)
        if a.row == 1 and block.rows >= LANES:  # a transpose, whose columns lie far apart
            a = compact(a, block.rows, depth, panels + DEPTH * MOST_COLUMNS)
        for i from 0 <= i < block.rows by TILE_ROWS:
            for j from 0 <= j < block.columns by PANEL:
                p = Product(
                    rows=min(TILE_ROWS, block.rows - i), columns=min(PANEL, block.columns - j),
                    depth=depth, a=moved(a, i, 0).data, a_row=a.row, a_step=a.column,
                    b=panels + j * depth, b_at=&b_at[0],
                    c=<real*>moved(block.c, i, j).data, c_at=&c_at[0], add=k > 0, bias=NULL,
                )
                multiply(&p)


cdef inline Matrix moved(Matrix m, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    return Matrix(m.data + i * m.row + j * m.column, m.row, m.column)


cdef void pack(Matrix b, Py_ssize_t depth, Py_ssize_t columns, real* panels) noexcept nogil:
    """Copy b into panels, one after another, each (depth, PANEL)."""
    cdef vec square[LANES]
    cdef Py_ssize_t k = 0, j, i
    while b.row == 1 and b.column != 1 and k + LANES <= depth:  # a transpose goes square by square
        for j from 0 <= j < columns by LANES:
            for i in range(LANES):
                square[i] = load(moved(b, k, min(j + i, columns - 1)).data)
            transpose(square)
            for i in range(LANES):
                store(panels + j // PANEL * PANEL * depth + (k + i) * PANEL + j % PANEL, square[i])
        k += LANES
    while k < depth:
        if b.column == 1:
            prefetch(moved(b, k + 4, 0).data, columns)
        for j from 0 <= j < columns by LANES:
            store(
                panels + j // PANEL * PANEL * depth + k * PANEL + j % PANEL,
                load_every(moved(b, k, j).data, b.column, min(LANES, columns - j)),
            )
        k += 1


cdef inline Matrix compact(Matrix a, Py_ssize_t rows, Py_ssize_t depth, real* to) noexcept nogil:
    """A copy of `a`, whose columns are contiguous, with those close together."""
    cdef Py_ssize_t k, i, pitch = (ceil_div(rows, LANES) | 1) * LANES
    for k in range(depth):
        for i from 0 <= i < rows by LANES:
            store(to + k * pitch + i, load_part(moved(a, i, k).data, rows - i))
    return Matrix(to, 1, pitch)
