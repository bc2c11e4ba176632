"""The sheet: a block of an image, laid out so that every tap of a window is one contiguous run.

For each channel and each column kw of the window, a *plane* holds the cells that kw reads: shifted,
strided and padded already, and exactly as wide as the output. With a 3-wide window and padding 1:

    input          kw = 0        kw = 1        kw = 2
    a b c          . . .         . . .         . . .       <- tap kh = 0 starts here
    d e f          . a b         a b c         b c .       <- tap kh = 1 starts here
                   . d e         d e f         e f .       <- tap kh = 2 starts here
                   . . .         . . .         . . .

The taps of one column share a plane, each starting a row lower. So tap t of output position p is
simply `cells[tap_at[t] + p]`, and a kernel can go through the positions in whole vectors, with no
thought of rows, edges or strides. A sheet is small enough to stay in the cache.

Small images go several to a block, their rows interleaved. Large ones are cut into several blocks.
"""

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.simd cimport *


cdef struct Layout:  # a Plan (plan.py) and its Window, as C sees them
    Py_ssize_t batch, height, width, out_height, out_width
    Py_ssize_t kh, kw, taps, stride_h, stride_w, dilation_w, top, left
    Py_ssize_t images, rows, columns, channels, plane, plane_rows
    const Py_ssize_t* row_of
    const Py_ssize_t* first_row
    Py_ssize_t across, blocks_per_image, image_blocks


cdef struct Block:
    Py_ssize_t image, images, row, rows, column, columns
    Py_ssize_t positions  # images * rows * columns
    Py_ssize_t start  # where it starts in an output plane


cdef inline int read_plan(plan, Layout* s) except -1:
    """The Layout points into the plan's tables, so the caller must hold on to the plan."""
    cdef const Py_ssize_t[::1] row_of = plan.row_of, first_row = plan.first_row
    window = plan.window
    s.height, s.width = window.input_shape
    s.out_height, s.out_width = window.output_shape
    s.kh, s.kw = window.size
    s.stride_h, s.stride_w = window.stride
    s.dilation_w, s.top, s.left = window.dilation[1], window.padding[0][0], window.padding[1][0]
    s.batch, s.images, s.rows, s.columns, s.channels = plan[1:6]
    s.taps, s.plane, s.plane_rows = s.kh * s.kw, plan.plane, row_of.shape[0]
    s.row_of, s.first_row = &row_of[0], &first_row[0]
    s.across = ceil_div(s.out_width, s.columns)
    s.blocks_per_image = ceil_div(s.out_height, s.rows) * s.across
    s.image_blocks = ceil_div(s.batch, s.images)
    return 0


cdef inline Block block_of(const Layout* s, Py_ssize_t number) noexcept nogil:
    cdef Block b
    cdef Py_ssize_t within = number % s.blocks_per_image
    b.image = number // s.blocks_per_image * s.images
    b.row, b.column = within // s.across * s.rows, within % s.across * s.columns
    b.images = min(s.images, s.batch - b.image)
    b.rows, b.columns = min(s.rows, s.out_height - b.row), min(s.columns, s.out_width - b.column)
    b.positions = b.images * b.rows * b.columns
    b.start = b.row * s.out_width + b.column
    return b


cdef inline void find_taps(
    const Layout* s, const Block* b, Py_ssize_t channels, Py_ssize_t* tap_at
) noexcept nogil:
    """Where each tap's run starts in the sheet, in the order of a weight: channel, kh, kw."""
    cdef Py_ssize_t c, kh, kw
    for c in range(channels):
        for kh in range(s.kh):
            for kw in range(s.kw):
                tap_at[0] = (c * s.kw + kw) * s.plane + s.first_row[kh] * b.images * b.columns
                tap_at += 1


cdef struct Images:  # some channels of a block's images
    real* data
    Py_ssize_t channels
    Py_ssize_t apart  # from one image to the next


cdef inline void unfold(
    const Layout* s, const Block* b, Images x, real* cells, real padding
) noexcept nogil:
    """Fill a sheet from the input."""
    transfer(s, b, x, cells, padding, False)


cdef inline void fold(const Layout* s, const Block* b, Images dx, real* cells) noexcept nogil:
    """The reverse, for gradients: add each cell of a sheet to the input cell that it stands for."""
    transfer(s, b, dx, cells, 0, True)


cdef inline void transfer(
    const Layout* s, const Block* b, Images x, real* cells, real padding, bint folding
) noexcept nogil:
    cdef Py_ssize_t kw, shift, first, end, j, count, gap = s.stride_w
    cdef real* planes
    for kw in range(s.kw):
        # Column j of these planes is input column j * gap + shift, and real from `first` to `end`.
        shift = b.column * gap + kw * s.dilation_w - s.left
        first = min(b.columns, ceil_div(max(0, -shift), gap))
        end = max(first, min(b.columns, ceil_div(max(0, s.width - shift), gap)))
        planes = cells + kw * s.plane
        # A strip's stores may spill into the start of the next row, so go from right to left.
        j = first + (ceil_div(end - first, LANES) - 1) * LANES
        while j >= first:
            count = min(LANES, end - j)
            if gap == 1:  # spelled out, so that the compiler makes a loop for each usual stride
                strip(s, b, x, j + shift, 1, count, planes + j, padding, folding)
            elif gap == 2:
                strip(s, b, x, 2 * j + shift, 2, count, planes + j, padding, folding)
            else:
                strip(s, b, x, j * gap + shift, gap, count, planes + j, padding, folding)
            j -= LANES
        if not folding:
            pad_columns(s, b, x.channels, planes, 0, first, padding)
            pad_columns(s, b, x.channels, planes, end, b.columns, padding)


cdef inline void strip(
    const Layout* s, const Block* b, Images x, Py_ssize_t column, Py_ssize_t gap, Py_ssize_t count,
    real* planes, real padding, bint folding,
) noexcept nogil:
    """One vector's width, all the way down each channel's plane."""
    cdef Py_ssize_t c, n, r, h, top = b.row * s.stride_h - s.top, pitch = b.images * b.columns
    cdef Py_ssize_t height = s.height, width = s.width, plane_rows = s.plane_rows
    cdef Py_ssize_t stored = LANES if b.images == 1 else count  # never spill into another image
    cdef const Py_ssize_t* row_of = s.row_of
    cdef real* image
    cdef real* cell
    for c in range(x.channels):
        for n in range(b.images):
            image = x.data + n * x.apart + c * height * width + column
            cell = planes + c * s.kw * s.plane + n * b.columns
            for r in range(plane_rows):
                h = top + row_of[r]
                if <size_t>h >= <size_t>height:  # unsigned, so a negative row is too large too
                    if not folding:
                        store_part(cell, splat(padding), stored)
                elif folding:
                    add_every(image + h * width, gap, load(cell), count)
                else:
                    store_part(cell, load_every(image + h * width, gap, count), stored)
                cell += pitch


cdef inline void pad_columns(
    const Layout* s, const Block* b, Py_ssize_t channels, real* planes, Py_ssize_t first,
    Py_ssize_t end, real padding,
) noexcept nogil:
    cdef Py_ssize_t c, j, line, lines = s.plane_rows * b.images, columns = b.columns
    cdef real* cell
    for j in range(first, end):
        for c in range(channels):
            cell = planes + c * s.kw * s.plane + j
            for line in range(lines):
                cell[line * columns] = padding
