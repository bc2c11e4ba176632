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


cdef struct Line:  # a row of real cells: where it is in a channel of the input, and in a plane
    Py_ssize_t source, target


cdef struct Sheet:  # each thread has its own
    real* cells
    Py_ssize_t* tap_at
    Line* lines


cdef inline Sheet sheet_in(const Layout* s, real* numbers, Py_ssize_t* offsets) noexcept nogil:
    """A sheet on a thread's scratch memory, which has the sizes that the Plan gives."""
    return Sheet(numbers, offsets, <Line*>(offsets + s.channels * s.taps))


cdef inline void find_taps(const Layout* s, const Block* b, Sheet sheet) noexcept nogil:
    """Where each tap's run starts in the sheet, in the order of a weight: channel, kh, kw."""
    cdef Py_ssize_t* tap_at = sheet.tap_at
    cdef Py_ssize_t c, kh, kw
    for c in range(s.channels):
        for kh in range(s.kh):
            for kw in range(s.kw):
                tap_at[0] = (c * s.kw + kw) * s.plane + s.first_row[kh] * b.images * b.columns
                tap_at += 1


cdef struct Images:  # some channels of a block's images
    real* data
    Py_ssize_t channels
    Py_ssize_t apart  # from one image to the next


cdef inline void unfold(
    const Layout* s, const Block* b, Images x, const real* end, Sheet sheet
) noexcept nogil:
    """Fill a sheet from the input, an array that stops at `end`."""
    transfer(s, b, x, end, sheet, False)


cdef inline void fold(const Layout* s, const Block* b, Images dx, Sheet sheet) noexcept nogil:
    """The reverse, for gradients: add each cell of a sheet to the input cell that it stands for."""
    transfer(s, b, dx, dx.data + dx.channels * s.height * s.width, sheet, True)


cdef inline void transfer(
    const Layout* s, const Block* b, Images x, const real* end, Sheet sheet, bint folding
) noexcept nogil:
    cdef Py_ssize_t r, n, c, h, count = 0, furthest = 0, size = s.height * s.width
    for r in range(s.plane_rows):
        h = b.row * s.stride_h - s.top + s.row_of[r]
        for n in range(b.images if 0 <= h < s.height else 0):
            sheet.lines[count] = Line(n * x.apart + h * s.width, (r * b.images + n) * b.columns)
            furthest = max(furthest, (0 if folding else n * x.apart) + (h + 1) * s.width)
            count += 1

    cdef real* image
    cdef real* planes
    cdef bint roomy
    for c in range(x.channels):
        image, planes = x.data + c * size, sheet.cells + c * s.kw * s.plane
        for r in range(count if b.columns == s.out_width else 0):  # the next channel's rows
            prefetch(image + size + sheet.lines[r].source, min(s.width, 256))
        # Whole vectors are quickest, and overrun a row. That is fine while the memory is ours.
        roomy = furthest + s.stride_w * LANES <= end - image
        if folding and s.stride_h * s.width < s.stride_w * LANES:
            roomy = False  # each store would overlap the next load, and stall it
        if s.stride_w == 1:  # spelled out, so that the compiler makes a loop for each usual stride
            strips(s, b, image, planes, sheet.lines, count, 1, roomy, folding)
        elif s.stride_w == 2:
            strips(s, b, image, planes, sheet.lines, count, 2, roomy, folding)
        else:
            strips(s, b, image, planes, sheet.lines, count, s.stride_w, False, folding)
    if not folding and count < s.plane_rows * b.images:
        pad_rows(s, b, x.channels * s.kw, sheet.cells)


cdef inline void strips(
    const Layout* s, const Block* b, real* image, real* planes, const Line* lines, Py_ssize_t count,
    Py_ssize_t gap, bint roomy, bint folding,
) noexcept nogil:
    """One channel's planes, in strips that are a vector wide and go all the way down."""
    cdef Py_ssize_t kw, shift, first, end, j
    cdef real* source
    cdef real* target
    for kw in range(s.kw):
        # Column j of this plane is input column j * gap + shift, and real from `first` to `end`.
        shift = b.column * gap + kw * s.dilation_w - s.left
        first = min(b.columns, ceil_div(max(0, -shift), gap))
        end = max(first, min(b.columns, ceil_div(max(0, s.width - shift), gap)))
        # A strip's stores may spill into the start of the next row, so go from right to left.
        j = first + (ceil_div(end - first, LANES) - 1) * LANES
        while j >= first:
            source, target = image + j * gap + shift, planes + kw * s.plane + j
            if roomy:  # twice, so that the choice is made outside the strip's loop
                strip(source, target, lines, count, gap, min(LANES, end - j), True, folding)
            else:
                strip(source, target, lines, count, gap, min(LANES, end - j), False, folding)
            j -= LANES
        if not folding:
            pad_columns(planes + kw * s.plane, lines, count, 0, first)
            pad_columns(planes + kw * s.plane, lines, count, end, b.columns)


cdef inline void strip(
    real* source, real* target, const Line* lines, Py_ssize_t count, Py_ssize_t gap,
    Py_ssize_t lanes, bint roomy, bint folding,
) noexcept nogil:
    cdef Py_ssize_t i, touched = WHOLE if roomy else lanes
    cdef vec v
    for i in range(count):
        if folding:
            v = where(first_lanes(lanes), load(target + lines[i].target), splat(0))
            add_every(source + lines[i].source, gap, v, touched)
        else:
            store(target + lines[i].target, load_every(source + lines[i].source, gap, touched))


cdef inline void pad_columns(
    real* plane, const Line* lines, Py_ssize_t count, Py_ssize_t first, Py_ssize_t end
) noexcept nogil:
    cdef Py_ssize_t i, j
    for j in range(first, end):
        for i in range(count):
            plane[lines[i].target + j] = 0


cdef inline void pad_rows(
    const Layout* s, const Block* b, Py_ssize_t planes, real* cells
) noexcept nogil:
    cdef Py_ssize_t r, plane, j, pitch = b.images * b.columns
    for r in range(s.plane_rows):
        if not 0 <= b.row * s.stride_h - s.top + s.row_of[r] < s.height:
            for plane in range(planes):
                for j from 0 <= j < pitch by LANES:
                    store_part(cells + plane * s.plane + r * pitch + j, splat(0), pitch - j)
