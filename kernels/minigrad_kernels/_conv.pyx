"""The convolution kernels. conv.py says what they compute.

Once a block of the input is a sheet (sheet.pxd), tap t at position p is cells[tap_at[t] + p], and
each kernel is a small matrix product for the register tile (tile.pxd):

    y[o, p]               += the sum over t of  weight[o, t] * cells[tap_at[t] + p]
    cells[tap_at[t] + p]  += the sum over o of  weight[o, t] * grad[o, p]     and fold it into dx
    dweight[o, t]         += the sum over p of  grad[o, p] * cells[tap_at[t] + p]
"""

from cython.parallel cimport prange, threadid
from libc.string cimport memset

from minigrad_kernels.lines cimport ceil_div
from minigrad_kernels.sheet cimport *
from minigrad_kernels.simd cimport *
from minigrad_kernels.tile cimport Product, count_by, dot_rows, multiply

import numpy as np

from minigrad_kernels import threads
from minigrad_kernels.checks import conv_shapes, expect_shape
from minigrad_kernels.memory import empty, scratch, zeros
from minigrad_kernels.plan import mirror, part_size, plan_for


cdef enum Op:
    OUTPUT, INPUT_GRADIENT, WEIGHT_GRADIENT


cdef enum:
    OUTPUTS = 128  # the most output channels that are worked on together
    PIECES = 16  # enough for the threads of a laptop to share


cdef struct Conv:
    Op op
    real* x  # these three are the tensors, or their gradients, whichever the op calls for
    real* weight
    real* y
    const real* bias
    const real* x_end
    Py_ssize_t groups, inputs, outputs  # channels in each group
    Py_ssize_t some_inputs  # going backward, how many input channels a piece takes
    Py_ssize_t some_outputs  # how many output channels are worked on together
    Py_ssize_t chunks, spans  # a piece is a chunk of the blocks, and a span of a group's channels
    Py_ssize_t pitch  # of Work.rows


cdef struct Work:  # one thread's own memory
    Sheet sheet
    real* rows  # some channels of a block of y, in the sheet's order of positions


def conv2d(
    const real[:, :, :, ::1] x not None,
    const real[:, :, :, ::1] weight not None,
    const real[::1] bias,
    window,
    Py_ssize_t groups,
):
    shapes = conv_shapes(
        x.shape[0], x.shape[1], weight.shape[0], window, groups, x=x.base, weight=weight.base
    )
    cdef const real* biases = NULL
    if bias is not None:
        expect_shape("bias", bias.base, (weight.shape[0],))
        biases = &bias[0]
    y = empty(shapes["grad"], x.base.dtype)
    convolve(OUTPUT, x, weight, y, biases, window, groups)
    return y


def conv2d_backward_input(
    const real[:, :, :, ::1] grad not None,
    const real[:, :, :, ::1] weight not None,
    window,
    Py_ssize_t groups,
):
    channels = weight.base.shape[1] * int(groups)
    shapes = conv_shapes(
        grad.shape[0], channels, weight.shape[0], window, groups, grad=grad.base, weight=weight.base
    )
    mirrored = mirror(weight.base, window, groups, grad.shape[0])
    if mirrored:
        return conv2d(grad.base, mirrored[0], None, mirrored[1], groups)
    dx = empty(shapes["x"], grad.base.dtype)
    if dx.size:
        convolve(INPUT_GRADIENT, dx, weight, grad, NULL, window, groups)
    return dx


def conv2d_backward_weight(
    const real[:, :, :, ::1] grad not None,
    const real[:, :, :, ::1] x not None,
    window,
    Py_ssize_t groups,
):
    shapes = conv_shapes(
        x.shape[0], x.shape[1], grad.shape[1], window, groups, x=x.base, grad=grad.base
    )
    outputs, inputs, height, width = shapes["weight"]
    # Every image adds to every weight. So a few fixed chunks of the batch each get their own copy
    # of the gradient, and the copies are added in order. A large weight has enough pieces as it is.
    affordable = 2**18 // max(1, outputs * inputs * height * width)
    chunks = max(1, min(PIECES, x.shape[0] // 4, affordable))
    parts = zeros((chunks * outputs, inputs, height, width), x.base.dtype)
    if parts.size:
        convolve(WEIGHT_GRADIENT, x, parts, grad, NULL, window, groups)
    with np.errstate(all="ignore"):
        return parts if chunks == 1 else parts.reshape(chunks, *shapes["weight"]).sum(0)


cdef convolve(
    Op op, const real[:, :, :, ::1] x, const real[:, :, :, ::1] weight, const real[:, :, :, ::1] y,
    const real* bias, window, Py_ssize_t groups,
):
    if op != INPUT_GRADIENT and not y.base.size:
        return
    cdef Conv k
    k.op, k.bias, k.groups = op, bias, groups
    k.x, k.weight, k.y = <real*>&x[0, 0, 0, 0], <real*>&weight[0, 0, 0, 0], <real*>&y[0, 0, 0, 0]
    k.x_end = k.x + x.shape[0] * x.shape[1] * x.shape[2] * x.shape[3]
    k.inputs, k.outputs = x.shape[1] // groups, y.shape[1] // groups
    plan = plan_for(window, x.shape[0], k.inputs, op == WEIGHT_GRADIENT)
    cdef Layout s
    read_plan(plan, &s)
    k.pitch = (s.images * s.rows * s.columns // 16 + 1 | 1) * 16
    k.some_outputs = ceil_div(part_size(k.outputs, min(OUTPUTS, 65536 // k.pitch)), 8) * 8
    if op == OUTPUT:  # a piece writes some channels of one block of y
        k.chunks = s.image_blocks * s.blocks_per_image
        k.spans = ceil_div(k.outputs, k.some_outputs)
        while k.chunks * groups * k.spans < PIECES // 2 and k.some_outputs > 16:
            k.some_outputs = ceil_div(k.some_outputs, 16) * 8
            k.spans = ceil_div(k.outputs, k.some_outputs)
    else:
        # Blocks overlap in dx, so there a piece writes whole planes: some channels of some images.
        # In dweight, it writes some input channels of its chunk's own copy.
        k.chunks = s.image_blocks if op == INPUT_GRADIENT else weight.shape[0] // y.shape[1]
        sheets = ceil_div(k.inputs, s.channels)
        k.some_inputs = part_size(sheets, sheets * k.chunks * groups // PIECES) * s.channels
        k.spans = ceil_div(k.inputs, k.some_inputs)

    cdef int team = threads.for_work(y.base.size * (1 + k.inputs * window.taps / 8))
    cdef real[:, ::1] numbers, rows = scratch(team, k.some_outputs * k.pitch, x.base.dtype)
    cdef Py_ssize_t[:, ::1] offsets
    numbers, offsets = plan.scratch(team, x.base.dtype)
    cdef Py_ssize_t number, me, chunk, group, span
    cdef Work work
    # No two pieces write the same number: see above for what each one owns.
    for number in prange(
        k.chunks * groups * k.spans, nogil=True, num_threads=team, schedule="dynamic",
        chunksize=max(1, k.chunks * groups * k.spans // 256),
    ):
        me = threadid()
        work = Work(sheet_in(&s, &numbers[me, 0], &offsets[me, 0]), &rows[me, 0])
        chunk = number // (groups * k.spans)
        group, span = number // k.spans % groups, number % k.spans
        if op == OUTPUT:
            output_piece(&k, &s, work, chunk, group, span * k.some_outputs)
        elif op == INPUT_GRADIENT:
            input_piece(&k, &s, work, chunk, group, span * k.some_inputs)
        else:
            weight_piece(&k, &s, work, chunk, group, span * k.some_inputs)


cdef void output_piece(
    const Conv* k, const Layout* s, Work w, Py_ssize_t block, Py_ssize_t group, Py_ssize_t o
) noexcept nogil:
    cdef Block b = block_of(s, block)
    cdef Images x, y = outputs_of(k, s, &b, group, o)
    cdef bint direct = b.images == 1  # then the positions are in y's own order already
    cdef Py_ssize_t row_at[OUTPUTS]
    count_by(row_at, y.channels, s.out_height * s.out_width if direct else k.pitch)
    find_taps(s, &b, w.sheet)
    cdef real* out = y.data if direct else w.rows
    cdef const real* bias = k.bias + group * k.outputs + o if k.bias else NULL
    cdef Product p
    cdef Py_ssize_t c = 0
    while c == 0 or c < k.inputs:  # at least once, for the bias
        x = inputs_of(k, s, &b, group, c)
        unfold(s, &b, x, k.x_end, w.sheet)
        p = Product(
            rows=y.channels, columns=b.positions, depth=x.channels * s.taps,
            a=weights_of(k, s, group, o, c), a_row=k.inputs * s.taps, a_step=1,
            b=w.sheet.cells, b_at=w.sheet.tap_at, c=out, c_at=&row_at[0], add=c > 0, bias=bias,
        )
        product(&p)
        c, bias = c + s.channels, NULL
    if not direct:
        move_rows(s, &b, y, w.rows, k.pitch, to_rows=False)


cdef void input_piece(
    const Conv* k, const Layout* s, Work w, Py_ssize_t images, Py_ssize_t group, Py_ssize_t first
) noexcept nogil:
    cdef Block b = block_of(s, images * s.blocks_per_image)
    cdef Images grad, dx = inputs_of(k, s, &b, group, first)
    cdef Py_ssize_t n, number, o, c, end = min(k.inputs, first + k.some_inputs)
    for n in range(b.images):
        memset(dx.data + n * dx.apart, 0, (end - first) * s.height * s.width * sizeof(real))
    cdef Py_ssize_t row_at[OUTPUTS]
    count_by(row_at, k.some_outputs, k.pitch)
    cdef Product p
    for number in range(images * s.blocks_per_image, (images + 1) * s.blocks_per_image):
        b = block_of(s, number)
        find_taps(s, &b, w.sheet)
        for o from 0 <= o < k.outputs by k.some_outputs:
            grad = outputs_of(k, s, &b, group, o)
            move_rows(s, &b, grad, w.rows, k.pitch, to_rows=True)
            for c from first <= c < end by s.channels:
                dx = inputs_of(k, s, &b, group, c)
                memset(w.sheet.cells, 0, dx.channels * s.kw * s.plane * sizeof(real))
                p = Product(
                    rows=dx.channels * s.taps, columns=b.positions, depth=grad.channels,
                    a=weights_of(k, s, group, o, c), a_row=1, a_step=k.inputs * s.taps,
                    b=w.rows, b_at=&row_at[0], c=w.sheet.cells, c_at=w.sheet.tap_at,
                    add=True, bias=NULL,
                )
                product(&p)
                fold(s, &b, dx, w.sheet)


cdef void weight_piece(
    const Conv* k, const Layout* s, Work w, Py_ssize_t chunk, Py_ssize_t group, Py_ssize_t first
) noexcept nogil:
    cdef Py_ssize_t number, o, c, pitch, blocks = s.image_blocks * s.blocks_per_image
    cdef Py_ssize_t copy = chunk * k.groups * k.outputs * k.inputs * s.taps
    cdef Py_ssize_t row_at[OUTPUTS]
    count_by(row_at, k.some_outputs, k.inputs * s.taps)
    cdef Block b
    cdef Images x, grad
    cdef Product p
    for number in range(blocks * chunk // k.chunks, blocks * (chunk + 1) // k.chunks):
        b = block_of(s, number)
        find_taps(s, &b, w.sheet)
        for o from 0 <= o < k.outputs by k.some_outputs:
            grad, pitch = outputs_of(k, s, &b, group, o), s.out_height * s.out_width
            if b.images > 1:
                move_rows(s, &b, grad, w.rows, k.pitch, to_rows=True)
                grad.data, pitch = w.rows, k.pitch
            for c from first <= c < min(k.inputs, first + k.some_inputs) by s.channels:
                x = inputs_of(k, s, &b, group, c)
                unfold(s, &b, x, k.x_end, w.sheet)
                p = Product(
                    rows=grad.channels, columns=x.channels * s.taps, depth=b.positions,
                    a=grad.data, a_row=pitch, a_step=1, b=w.sheet.cells, b_at=w.sheet.tap_at,
                    c=weights_of(k, s, group, o, c) + copy, c_at=&row_at[0], add=True, bias=NULL,
                )
                dot_rows(&p)


cdef void product(const Product* p) noexcept nogil:
    multiply(p)  # one copy of the unrolled tiles, for both of its callers


cdef inline Images inputs_of(
    const Conv* k, const Layout* s, const Block* b, Py_ssize_t group, Py_ssize_t c
) noexcept nogil:
    cdef Py_ssize_t plane = s.height * s.width, apart = k.groups * k.inputs * plane
    cdef real* first = k.x + b.image * apart + (group * k.inputs + c) * plane
    return Images(first, min(s.channels, k.inputs - c), apart)


cdef inline Images outputs_of(
    const Conv* k, const Layout* s, const Block* b, Py_ssize_t group, Py_ssize_t o
) noexcept nogil:
    cdef Py_ssize_t plane = s.out_height * s.out_width, apart = k.groups * k.outputs * plane
    cdef real* first = k.y + b.image * apart + (group * k.outputs + o) * plane + b.start
    return Images(first, min(k.some_outputs, k.outputs - o), apart)


cdef inline real* weights_of(
    const Conv* k, const Layout* s, Py_ssize_t group, Py_ssize_t o, Py_ssize_t c
) noexcept nogil:
    return k.weight + ((group * k.outputs + o) * k.inputs + c) * s.taps


cdef void move_rows(
    const Layout* s, const Block* b, Images y, real* rows, Py_ssize_t pitch, bint to_rows
) noexcept nogil:
    """Copy between y and `rows`, where the rows of the block's images are interleaved."""
    cdef Py_ssize_t runs = 1 if b.images == 1 else b.rows, length = b.rows * b.columns // runs
    cdef Py_ssize_t o, r, n, i, images = b.images, plane = s.out_height * s.out_width
    cdef real* there
    cdef real* here
    for o in range(y.channels):
        here = rows + o * pitch
        for r in range(runs):
            for n in range(images):
                there = y.data + n * y.apart + o * plane + r * length
                for i from 0 <= i < length by LANES:
                    if to_rows:  # what spills over is overwritten by the next run
                        store(here + i, load_part(there + i, length - i))
                    else:
                        store_part(there + i, load(here + i), length - i)
                here += length
