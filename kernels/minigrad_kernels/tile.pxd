"""The register tile: the inner loop of every matrix product and convolution.

A multiply-add is quicker than a load. So a tile keeps TILE_ROWS x TILE_VECTORS running sums in
registers, and uses each number that it loads several times before it loads the next.

Rows of b and c are found through tables of offsets. For a convolution, a row of b is "the image as
one tap sees it", which is how it gets by without building a matrix of patches.
"""

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *


cdef struct Product:
    Py_ssize_t rows, columns, depth
    const real* a
    Py_ssize_t a_row, a_step  # a[i, k] is at i * a_row + k * a_step
    const real* b
    const Py_ssize_t* b_at  # where each row of b starts
    real* c
    const Py_ssize_t* c_at  # where each row of c starts
    bint add  # add to what c holds, or else replace it
    const real* bias  # a number to add to each row of c, or NULL


cdef inline void count_by(Py_ssize_t* table, Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    """The offsets of rows that are evenly spaced."""
    cdef Py_ssize_t i
    for i in range(count):
        table[i] = i * step


cdef inline void multiply(const Product* p) noexcept nogil:
    """c[i, j] = the sum over k of a[i, k] * b[k, j]. Reads b's rows up to a whole vector."""
    cdef Py_ssize_t j = 0, left = ceil_div(p.columns, LANES)
    # The sizes are spelled out so that the compiler unrolls a tile for each.
    while left:
        if left == 1:
            multiply_columns(p, j, 1)
            left = 0
        elif left == 2 or left == 4:  # 2 + 2 keeps more sums in flight than 3 + 1
            multiply_columns(p, j, 2)
            j, left = j + 2 * LANES, left - 2
        else:
            multiply_columns(p, j, TILE_VECTORS)
            j, left = j + TILE_VECTORS * LANES, left - TILE_VECTORS


cdef inline void multiply_columns(const Product* p, Py_ssize_t j, int vectors) noexcept nogil:
    """These columns of b stay in the fastest cache while every row of a goes by."""
    cdef Py_ssize_t i = 0
    while i + TILE_ROWS <= p.rows:
        tile(p, i, TILE_ROWS, j, vectors)
        i += TILE_ROWS
    if TILE_ROWS > 4 and i + 4 <= p.rows:
        tile(p, i, 4, j, vectors)
        i += 4
    if i + 2 <= p.rows:
        tile(p, i, 2, j, vectors)
        i += 2
    if i < p.rows:
        tile(p, i, 1, j, vectors)


cdef inline void tile(
    const Product* p, Py_ssize_t i, int rows, Py_ssize_t j, int vectors
) noexcept nogil:
    cdef vec sums[TILE_ROWS][TILE_VECTORS]
    cdef vec b[TILE_VECTORS]
    cdef vec a
    cdef const real* a_k = p.a + i * p.a_row
    cdef const real* b_j = p.b + j
    cdef Py_ssize_t k, a_row = p.a_row, a_step = p.a_step
    cdef int r, v
    for r in range(rows):
        prefetch(p.c + p.c_at[i + r] + j, vectors * LANES)
        for v in range(vectors):
            sums[r][v] = splat(p.bias[i + r] if p.bias else 0)

    for k in range(p.depth):
        for v in range(vectors):
            b[v] = load(b_j + p.b_at[k] + v * LANES)
        for r in range(rows):
            a = splat(a_k[r * a_row])
            for v in range(vectors):
                sums[r][v] = sums[r][v] + a * b[v]
        a_k += a_step

    cdef real* c
    cdef Py_ssize_t lanes, last_lanes = p.columns - j - (vectors - 1) * LANES
    cdef bint add = p.add
    for r in range(rows):
        c = p.c + p.c_at[i + r] + j
        for v in range(vectors):
            lanes = LANES if v + 1 < vectors else last_lanes
            if add:
                sums[r][v] = sums[r][v] + load_part(c + v * LANES, lanes)
            store_part(c + v * LANES, sums[r][v], lanes)


cdef inline void dot_rows(const Product* p) noexcept nogil:
    """c[i, j] = row i of a · row j of b: the product with b transposed, where k is contiguous in
    both. Here the lanes run along k, and are summed at the end. There is no bias."""
    cdef Py_ssize_t i = 0
    while i + TILE_ROWS <= p.rows:
        dot_some_rows(p, i, TILE_ROWS)
        i += TILE_ROWS
    if TILE_ROWS > 4 and i + 4 <= p.rows:
        dot_some_rows(p, i, 4)
        i += 4
    if i + 2 <= p.rows:
        dot_some_rows(p, i, 2)
        i += 2
    if i < p.rows:
        dot_some_rows(p, i, 1)


cdef inline void dot_some_rows(const Product* p, Py_ssize_t i, int rows) noexcept nogil:
    cdef Py_ssize_t j = 0
    while j + TILE_VECTORS <= p.columns:
        dot_tile(p, i, rows, j, TILE_VECTORS)
        j += TILE_VECTORS
    while j < p.columns:
        dot_tile(p, i, rows, j, 1)
        j += 1


cdef inline void dot_tile(
    const Product* p, Py_ssize_t i, int rows, Py_ssize_t j, int columns
) noexcept nogil:
    cdef vec sums[TILE_ROWS][TILE_VECTORS]
    cdef Py_ssize_t k = 0
    cdef int r, v
    for r in range(rows):
        for v in range(columns):
            sums[r][v] = splat(0)
    while k + LANES <= p.depth:
        dot_step(p, i, rows, j, columns, k, LANES, sums)
        k += LANES
    if k < p.depth:
        dot_step(p, i, rows, j, columns, k, p.depth - k, sums)

    cdef real* c
    for r in range(rows):
        c = p.c + p.c_at[i + r] + j
        for v in range(columns):
            c[v] = sum_lanes(sums[r][v]) + (c[v] if p.add else 0)


cdef inline void dot_step(
    const Product* p, Py_ssize_t i, int rows, Py_ssize_t j, int columns, Py_ssize_t k,
    Py_ssize_t lanes, vec[TILE_VECTORS]* sums,
) noexcept nogil:
    cdef vec b[TILE_VECTORS]
    cdef vec a
    cdef int r, v
    for v in range(columns):
        b[v] = in_register(load_part(p.b + p.b_at[j + v] + k, lanes))
    for r in range(rows):
        a = in_register(load_part(p.a + (i + r) * p.a_row + k, lanes))
        for v in range(columns):
            sums[r][v] = sums[r][v] + a * b[v]
